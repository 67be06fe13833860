package sm

import (
	"weft/internal/congestion"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

func (m *Manager) newCongestion() *congestion.Manager {
	limits := m.Config.Limits
	limits.InFlight = congestion.MaxInFlight
	return congestion.New(congestion.Options{
		Requester: m.mux.NewRequester(limits), View: m.sweptView, Warn: m.reportCongestion, Log: m.Log,
		Rules: func() *congestion.Rules { return &m.latest.Load().Congestion },
	})
}

// sweptView is nil unless the last sweep configured the subnet, and this manager is still its master.
func (m *Manager) sweptView() *subnet.View {
	if m.State() != ib.SMMaster {
		return nil
	}
	return m.Status().Applied
}

func (m *Manager) reportCongestion(f fault.Fault) {
	fault.NewLog(m.Log).Add(fault.List{f})
	m.post(subnet.Alarm{Fault: f})
}
