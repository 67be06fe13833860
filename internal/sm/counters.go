package sm

import (
	"context"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/perf"
)

func (m *Manager) newPerf() *perf.Manager {
	limits := m.Config.Limits
	limits.InFlight = perf.MaxInFlight
	return perf.New(perf.Options{
		Requester: m.mux.NewRequester(limits), View: m.View, Alert: m.reportCounters, Log: m.Log,
		Rules: func() *perf.Rules { return &m.latest.Load().Perf },
	})
}

// Counters are the ports' totals and rates as last read, or nil while the performance manager is off.
func (m *Manager) Counters() *perf.Snapshot { return m.perf.Snapshot() }

// ReadCounters is perf.Manager.Read.
func (m *Manager) ReadCounters(ctx context.Context, scope perf.Scope, clearTotals bool) error {
	return m.perf.Read(ctx, scope, clearTotals)
}

func (m *Manager) reportCounters(alert perf.Alert) {
	fault.NewLog(m.Log).Add(fault.List{{Code: fault.PortErrors, Text: alert.Text(alert.Fabric.PortName)}})
	end := func(id fabric.PortID) api.End {
		return inspect.Names(m.Settings().NodeNames).End(alert.Fabric.NodeOf(id), alert.Fabric.Ports[id].Num)
	}
	event := api.Event{
		Kind: "errors", Warning: true, Code: string(fault.PortErrors), Text: alert.Text(func(id fabric.PortID) string { return inspect.EndName(end(id)) }),
	}
	for _, id := range alert.Ends {
		event.Ends = append(event.Ends, end(id))
	}
	m.Events().Post(event)
}
