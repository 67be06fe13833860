package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/perf"
	"weft/internal/subnet"
)

func (m *Manager) newPerf() *perf.Manager {
	limits := m.Config.Limits
	limits.InFlight = perf.MaxInFlight
	return perf.New(perf.Options{
		Requester: m.mux.NewRequester(limits), View: m.subnetView, Alert: m.reportCounters, Log: m.Log,
		Rules: func() *perf.Rules { return &m.latest.Load().Perf },
	})
}

func (m *Manager) subnetView() *subnet.View {
	if view := m.View(); view != nil {
		return &view.View
	}
	return nil
}

// Counters are the ports' totals and rates as last read, or nil while the performance manager is off.
func (m *Manager) Counters() *perf.Snapshot { return m.perf.Snapshot() }

// ReadCounters is perf.Manager.Read.
func (m *Manager) ReadCounters(ctx context.Context, scope perf.Scope, clearTotals bool) error {
	return m.perf.Read(ctx, scope, clearTotals)
}

func (m *Manager) reportCounters(alert perf.Alert) {
	fault.NewLog(m.Log).Add(fault.List{{Code: fault.PortErrors, Text: alert.Text(alert.Fabric.PortName)}})
	event := subnet.PortErrors{Text: func(name func(subnet.End) string) string {
		return alert.Text(func(id fabric.PortID) string { return name(subnet.EndAt(alert.Fabric, id)) })
	}}
	for _, id := range alert.Ends {
		event.Ends = append(event.Ends, subnet.EndAt(alert.Fabric, id))
	}
	m.post(event)
}
