package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) jobs(*http.Request) ([]api.Job, error) { return h.Backend.Jobs() }

func (h *handler) addJob(r *http.Request, body api.JobRequest) (api.JobOutcome, error) {
	return h.Backend.AddJob(r.Context(), body)
}

func (h *handler) removeJob(r *http.Request) (api.Job, error) {
	return h.Backend.RemoveJob(r.Context(), r.PathValue("name"))
}
