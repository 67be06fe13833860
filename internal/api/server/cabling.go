package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) wiring(*http.Request) (api.Wiring, error) { return h.Backend.Wiring() }

func (h *handler) cabling(*http.Request) (api.Cabling, error) { return h.Backend.Cabling() }
