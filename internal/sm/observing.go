package sm

import (
	"context"
	"slices"
	"time"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/logging"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/smp"
	"weft/internal/subnet"
	"weft/internal/transport"
	"weft/internal/watch"
)

// observing is how a watcher and a standby see the fabric. Its Observer is nil without Options.Observing.
type observing struct {
	*watch.Observer
	budget *transport.Budget
	// otherPorts serves a master too.
	otherPorts otherPorts
}

func (m *Manager) prepareToObserve() {
	if m.Observing == nil {
		m.observing.budget = transport.NewBudget(watch.DefaultBudget)
		return
	}
	m.observing.budget = transport.NewBudget(m.Observing.Budget)
	limits := m.Config.Limits
	limits.InFlight = watch.InFlight
	m.observing.Observer = watch.New(watch.Options{
		Rules: *m.Observing, Requester: m.newObserver(limits), IsManager: !m.Watching, PortGUID: m.ownGUID(),
		Settings: func() watch.Settings {
			c := m.latest.Load()
			return watch.Settings{Names: c.NodeNames, Keys: c.Keys, IgnoresVPorts: c.Virtual.Mode == config.IgnoreVPorts}
		},
	})
}

// newObserver is a requester that can send only Gets. All of them share one budget.
func (m *Manager) newObserver(limits transport.Limits) *transport.Requester {
	return m.mux.NewObserver(limits, m.observing.budget)
}

// Observed counts the requests that have gone out under that budget.
func (m *Manager) Observed() uint64 { return m.observing.budget.Spent() }

// Seen is the subnet as its master has published it, or else as this manager observes it, or nil.
func (m *Manager) Seen() *sa.View {
	if view := m.View(); view != nil {
		return view
	}
	return seenIn(m.observing.Sight())
}

func seenIn(sight *watch.Sight) *sa.View {
	if sight == nil || sight.View == nil {
		return nil
	}
	return &sa.View{View: *sight.View, Rules: new(sa.DefaultRules())}
}

// Look waits until a watcher or a standby has read everything anew. A master's view needs none.
func (m *Manager) Look(ctx context.Context) (*Status, error) {
	if !m.Watching && !m.observing.IsWanted() {
		return m.Status(), nil
	}
	ticket := m.observing.LookAnew()
	return m.awaitStatus(ctx, func(status *Status) bool {
		return status.Look.Serves(ticket) || !m.Watching && !m.observing.IsWanted()
	})
}

// Ask is watch.Observer.Ask, for a manager whose Seen is observed.
func (m *Manager) Ask(ctx context.Context, work func(context.Context, *smp.Client, *subnet.View) error) error {
	return m.observing.Ask(ctx, work)
}

// Retrace is watch.Observer.Retrace, for the same.
func (m *Manager) Retrace(ctx context.Context, from, to watch.Terminal, key ib.PKey) (*mad.PathRecord, error) {
	return m.observing.Retrace(ctx, from, to, key)
}

// sighted is nil for a manager that never observes.
func (o *observing) sighted() <-chan struct{} {
	if o.Observer == nil {
		return nil
	}
	return o.Changed
}

// watchOnly is a watcher's loop.
func (l *loop) watchOnly(ctx context.Context) error {
	l.schedule.role = watching
	l.m.Log.InfoContext(logging.Milestone(), "watching, with Gets only", "budget", l.m.Observing.Budget)
	l.m.observing.Want(true)
	l.announceStart()
	defer l.faults.Flush()
	for tick := time.Tick(watchInterval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.m.Heartbeat.Asked():
		case <-tick:
			l.faults.Tick()
		case <-l.m.pending.wake:
			l.takePending()
			l.m.observing.LookAnew()
		case <-l.m.observing.Changed:
			l.followSight()
		}
	}
}

// followSight posts what the observer has seen. A standby's own discovery has found some of the same faults.
func (l *loop) followSight() {
	sight, last := l.m.observing.Sight(), l.m.Status()
	if sight == nil {
		return
	}
	l.announced.sight = sight
	l.faults.Update(slices.Concat(last.Faults, l.copying.alarms, sight.Faults))
	defer l.m.services.perf.Notify()
	switch {
	case !l.m.Watching || sight.Look == last.Look && sight.Up == last.Up:
		l.repostStatus()
	default:
		if sight.Up && !last.Up {
			l.m.Log.Info("the subnet is up", "switches", len(sight.View.Switches), "endpoints", len(sight.View.Ends)-len(sight.View.Switches))
		}
		l.postStatus(&Report{Up: sight.Up, Took: sight.Look.Took, Requests: smp.Counts{Gets: sight.Look.Gets}}, sight.Look.Ended)
	}
}

// observedManagers are those that a watcher sees.
func observedManagers(v *sa.View) (peers []Peer) {
	for _, m := range v.OtherManagers {
		peers = append(peers, Peer{Node: *v.NodeOf(m.Port), Port: v.Port(m.Port).Num, Info: m.Info})
	}
	for _, id := range v.Observed.SilentManagers {
		peers = append(peers, Peer{Node: *v.NodeOf(id), Port: v.Port(id).Num, Silent: true})
	}
	return peers
}
