package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/perf"
	"weft/internal/subnet"
)

func (m *Manager) newPerf() *perf.Manager {
	limits := m.Config.Limits
	limits.InFlight = perf.MaxInFlight
	newRequester := m.mux.NewRequester
	if m.Watching {
		newRequester = m.newObserver
	}
	return perf.New(perf.Options{
		Requester: newRequester(limits), View: m.agentsView, Alert: m.reportCounters, Log: m.Log,
		Rules: m.counterRules, Busy: m.pending.atWork.Load,
	})
}

// counterRules halves the requests of a single look, which wants only the errors, and only when it asks.
func (m *Manager) counterRules() *perf.Rules {
	rules := &m.latest.Load().Perf
	if m.Observing != nil && m.Observing.Once || m.services.basicCounters.Load() {
		rules = new(*rules)
		rules.On, rules.AskCapabilities = false, false
	}
	return rules
}

// ProbeBasicCounters is ProbeCounters for PortCounters alone, which that leaves out where a device has wider counters.
func (m *Manager) ProbeBasicCounters(ctx context.Context) error {
	m.services.basicCounters.Store(true)
	defer m.services.basicCounters.Store(false)
	return m.services.perf.Probe(ctx)
}

// agentsView is Seen, once it has the P_Keys that it takes to reach a device by its LID.
func (m *Manager) agentsView() *subnet.View {
	if view := m.Seen(); view != nil && (view.Observed == nil || view.Observed.TablesRead && view.InUse(view.Local)) {
		return &view.View
	}
	return nil
}

// ProbeCounters reads every port now, even while the performance manager is off. With perf.ErrUnread it has the others.
func (m *Manager) ProbeCounters(ctx context.Context) (*perf.Snapshot, error) {
	err := m.services.perf.Probe(ctx)
	return m.services.perf.Latest(), err
}

// LastCounters is what was last read, for whatever reason. It has no ports if nothing was.
func (m *Manager) LastCounters() *perf.Snapshot { return m.services.perf.Latest() }

// Counters are the ports' totals and rates as last read, or nil while the performance manager is off.
func (m *Manager) Counters() *perf.Snapshot { return m.services.perf.Snapshot() }

// FollowCounters is perf.Manager.Follow.
func (m *Manager) FollowCounters(ports []ib.NodePort) (isLive bool) {
	return m.services.perf.Follow(ports)
}

// RefreshCounters is perf.Manager.Refresh.
func (m *Manager) RefreshCounters(ctx context.Context) { m.services.perf.Refresh(ctx) }

// ReadCounters is perf.Manager.Read.
func (m *Manager) ReadCounters(ctx context.Context, scope perf.Scope, clearTotals bool) error {
	return m.services.perf.Read(ctx, scope, clearTotals)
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
