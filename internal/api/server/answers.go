package server

import (
	"bytes"
	"net/http"

	"weft/internal/api"
	"weft/internal/api/share"
)

const (
	// maxQuestions are worked on at once, as each takes a core from the manager. Others wait.
	maxQuestions = 2
	// An answer over largeAnswer stays in memory for as long as its client takes, so only maxLargeAnswers may.
	largeAnswer     = 256 << 10
	maxLargeAnswers = 16
)

// draft is an answer that has not been sent.
type draft struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (d *draft) WriteHeader(status int)         { d.status = status }
func (d *draft) Write(data []byte) (int, error) { return d.body.Write(data) }

// question sends its answer after its turn, so that a slow reader holds up nobody.
func (h *handler) question(route route, w http.ResponseWriter, r *http.Request) (err error) {
	answer := &draft{ResponseWriter: w, status: http.StatusOK}
	if h.questions.Do(r.Context(), share.Client(r.Context()), func() { err = route.serve(answer, r) }) != nil {
		return api.Errorf(api.Unavailable, "the request was ended before its turn; try again")
	}
	if err != nil {
		return err
	}
	send := func(*http.Request) {
		w.WriteHeader(answer.status)
		// A client that has gone needs no answer.
		_, _ = answer.body.WriteTo(w)
	}
	if answer.body.Len() <= largeAnswer {
		send(r)
	} else if !h.largeAnswers.Serve(w, r, send) {
		return api.Errorf(api.Unavailable, "%d large answers are being sent already; try again", maxLargeAnswers)
	}
	return nil
}
