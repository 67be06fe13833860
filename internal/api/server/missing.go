package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) missing(r *http.Request) ([]api.Missing, error) {
	return h.Backend.Missing(r.URL.Query().Get("q"))
}

func (h *handler) forget(r *http.Request) (api.Forgotten, error) {
	return h.Backend.Forget(r.PathValue("name"))
}
