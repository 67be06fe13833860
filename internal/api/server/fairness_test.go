package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api"
	"weft/internal/api/share"
)

// stalled is a client that does not read. An answer fails once its deadline is near.
type stalled struct {
	*httptest.ResponseRecorder
	expired chan struct{}
	once    sync.Once
}

func (w *stalled) Write([]byte) (int, error) {
	if w.Code == http.StatusOK {
		<-w.expired
	}
	return 0, context.DeadlineExceeded
}

func (w *stalled) SetWriteDeadline(deadline time.Time) error {
	if time.Until(deadline) <= time.Second {
		w.once.Do(func() { close(w.expired) })
	}
	return nil
}

func TestOneClientCannotTakeAllOfAnything(t *testing.T) {
	for _, c := range []struct{ greedy, line string }{
		{"GET /api/v1/events/stream", "HEAD /api/v1/events/stream"},
		{"GET /api/v1/events", "GET /api/v1/events"},
		{"POST /api/v1/sweep", "POST /api/v1/priority"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, handler := newHandler()
			b.hang = true
			b.log.Post(api.Event{Text: strings.Repeat("large", 60_000)})
			ask := func(client, line string, w http.ResponseWriter) {
				method, target, _ := strings.Cut(line, " ")
				handler.ServeHTTP(w, httptest.NewRequestWithContext(share.WithClient(t.Context(), client), method, target, nil))
			}
			for range 64 {
				go ask("greedy", c.greedy, &stalled{ResponseRecorder: httptest.NewRecorder(), expired: make(chan struct{})})
			}
			synctest.Wait()
			own, other := httptest.NewRecorder(), httptest.NewRecorder()
			ask("greedy", c.line, own)
			want(t, own, http.StatusServiceUnavailable, "already")
			ask("other", c.line, other)
			if other.Code == http.StatusServiceUnavailable {
				t.Errorf("another client's %s got %s", c.line, other.Body)
			}
		})
	}
}
