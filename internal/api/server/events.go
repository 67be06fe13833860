package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"weft/internal/api"
)

// heartbeat keeps proxies from closing a quiet stream, and finds clients that have gone.
const heartbeat = 15 * time.Second

func parseEventID(given string) (uint64, error) {
	id, err := strconv.ParseUint(cmp.Or(given, "0"), 10, 64)
	if err != nil {
		return 0, api.Errorf(api.Invalid, "%.40q is not the ID of an event", given)
	}
	return id, nil
}

func (h *handler) events(r *http.Request) ([]api.Event, error) {
	after, err := parseEventID(r.URL.Query().Get("after"))
	if err != nil {
		return nil, err
	}
	events, _ := h.Backend.Events(after)
	return events, nil
}

// stream queues nothing for its client. One that falls behind sees a gap in the IDs, and one that stops reading is dropped.
func (h *handler) stream(w http.ResponseWriter, r *http.Request) error {
	after, err := parseEventID(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil {
		return err
	}
	served := h.streams.Serve(w, r, func(r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Method != http.MethodHead {
			h.follow(w, r, after)
		}
	})
	if !served {
		return api.Errorf(api.Unavailable, "%d event streams are open already", maxStreams)
	}
	return nil
}

func (h *handler) follow(w http.ResponseWriter, r *http.Request, after uint64) {
	control := http.NewResponseController(w)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		// This comes second, or the line above could undo the deadline that ends the request.
		if r.Context().Err() != nil {
			_ = control.SetWriteDeadline(time.Now().Add(time.Second))
			return
		}
		events, more := h.Backend.Events(after)
		for _, event := range events {
			data, err := json.Marshal(event)
			if err != nil {
				return
			}
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", event.ID, data)
			after = event.ID
		}
		if control.Flush() != nil {
			return
		}
		select {
		case <-more:
		case <-beat.C:
			fmt.Fprint(w, ":\n\n")
		case <-r.Context().Done():
			return
		}
	}
}
