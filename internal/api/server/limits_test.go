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
)

func TestStreamsResumeAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, handler := newHandler()
		b.log.Post(api.Event{Text: "seen"})
		b.log.Post(api.Event{Text: "missed"})
		ctx, cancel := context.WithCancel(t.Context())
		var streams sync.WaitGroup
		var w *httptest.ResponseRecorder
		for range 64 {
			r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/events/stream?after=0", nil)
			r.Header.Set("Last-Event-ID", "1")
			own := httptest.NewRecorder()
			w = own
			streams.Go(func() { handler.ServeHTTP(own, r) })
		}
		synctest.Wait()
		want(t, send(handler, "GET /api/v1/events/stream", ""), http.StatusServiceUnavailable, "64 event streams")
		b.log.Post(api.Event{Text: "new\n\nid: 99"})
		time.Sleep(20 * time.Second)
		cancel()
		streams.Wait()

		messages := strings.Split(w.Body.String(), "\n\n")
		if len(messages) != 4 || !strings.HasPrefix(messages[0], "id: 2\ndata: {") || !strings.HasPrefix(messages[1], "id: 3\ndata: {") || messages[2] != ":" {
			t.Errorf("got %q, want events 2 and 3 and a heartbeat", messages)
		}
		want(t, send(handler, "HEAD /api/v1/events/stream", ""), http.StatusOK, "")
	})
}

func TestChangesAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, handler := newHandler()
		b.hang = true
		var waiting sync.WaitGroup
		for range 64 {
			waiting.Go(func() {
				want(t, send(handler, "POST /api/v1/sweep", ""), http.StatusServiceUnavailable, "may still take effect")
			})
		}
		synctest.Wait()
		want(t, send(handler, "POST /api/v1/sweep", ""), http.StatusServiceUnavailable, "under way already")
		want(t, send(handler, "GET /api/v1/status", ""), http.StatusOK, "master")
		waiting.Wait()
		b.hang = false
		want(t, send(handler, "POST /api/v1/sweep", ""), http.StatusOK, "")
	})
}
