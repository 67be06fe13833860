package server

import (
	"net/http"

	"weft/internal/api"
)

func (h *handler) disabledPorts(*http.Request) ([]api.SwitchPort, error) {
	return h.Backend.DisabledPorts()
}

func (h *handler) setPort(r *http.Request, body api.PortRequest) (api.PortOutcome, error) {
	return h.Backend.SetPort(r.Context(), body)
}

// dryRun is a POST, and so needs the rights that the change does.
func (h *handler) dryRun(r *http.Request, change api.Change) (api.Preview, error) {
	if change.Drain != nil && change.Drain.Name == "" {
		return api.Preview{}, errNoDrain
	}
	if p := change.Partition; p != nil {
		if err := checkMembers(p.Action, p.Change.Members); err != nil {
			return api.Preview{}, err
		}
	}
	return h.Backend.DryRun(r.Context(), change)
}
