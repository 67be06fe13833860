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

// parseSince is zero if the request has no time.
func parseSince(r *http.Request) (time.Time, error) {
	if given := r.URL.Query().Get("since"); given != "" {
		return api.ParseSince(given, time.Now())
	}
	return time.Time{}, nil
}

func parseEventFilter(r *http.Request, after string) (api.EventFilter, error) {
	query := r.URL.Query()
	filter := api.EventFilter{Node: query.Get("node"), Warnings: isSet(r, "warnings")}
	var errs [3]error
	filter.After, errs[0] = parseEventID(cmp.Or(after, query.Get("after")))
	filter.Before, errs[1] = parseEventID(query.Get("before"))
	filter.Since, errs[2] = parseSince(r)
	if given := query.Get("limit"); given != "" {
		if filter.Limit, _ = strconv.Atoi(given); filter.Limit < 1 || filter.Limit > api.MaxEvents {
			return filter, api.Errorf(api.Invalid, "limit: expected a number from 1 to %d, not %.40q", api.MaxEvents, given)
		}
	}
	return filter, cmp.Or(errs[:]...)
}

func (h *handler) events(r *http.Request) ([]api.Event, error) {
	filter, err := parseEventFilter(r, "")
	if err != nil {
		return nil, err
	}
	page, err := h.Backend.Events(filter)
	return page.Events, err
}

// stream queues nothing for its client. One that falls behind is served from the history, and one that stops reading is dropped.
func (h *handler) stream(w http.ResponseWriter, r *http.Request) error {
	filter, err := parseEventFilter(r, r.Header.Get("Last-Event-ID"))
	if err != nil {
		return err
	}
	served := h.streams.Serve(w, r, func(r *http.Request) {
		var page api.EventPage
		if page, err = h.Backend.Events(filter); err != nil {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Method != http.MethodHead {
			h.follow(w, r, filter, page)
		}
	})
	if !served {
		return api.Errorf(api.Unavailable, "%d event streams are open already", maxStreams)
	}
	return err
}

func (h *handler) follow(w http.ResponseWriter, r *http.Request, filter api.EventFilter, page api.EventPage) {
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
		for _, event := range page.Events {
			data, err := json.Marshal(event)
			if err != nil {
				return
			}
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", event.ID, data)
		}
		if control.Flush() != nil {
			return
		}
		select {
		case <-page.More:
		case <-beat.C:
			fmt.Fprint(w, ":\n\n")
		case <-r.Context().Done():
			return
		}
		filter.After, filter.Limit = page.Last, 0
		var err error
		if page, err = h.Backend.Events(filter); err != nil {
			return
		}
	}
}
