package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) copies(*http.Request) ([]api.Copy, error) { return h.Backend.Copies() }

func (h *handler) accept(r *http.Request) ([]api.Copy, error) {
	return h.Backend.Accept(r.Context(), r.PathValue("name"))
}
