package sm

import (
	"weft/internal/api"
	"weft/internal/congestion"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sa"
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
func (m *Manager) sweptView() *sa.View {
	if m.State() != ib.SMMaster {
		return nil
	}
	return m.applied.Load().View
}

func (m *Manager) reportCongestion(f fault.Fault) {
	fault.NewLog(m.Log).Add(fault.List{f})
	m.Events().Post(api.Event{Kind: "alarm", Warning: true, Code: string(f.Code), Text: f.Text})
}
