package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) diagnosis(*http.Request) (api.Diagnosis, error) { return h.Backend.Diagnosis() }

func (h *handler) examine(r *http.Request, _ api.Done) (api.Diagnosis, error) {
	return h.Backend.Examine(r.Context())
}
