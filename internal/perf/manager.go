// Package perf is the performance manager: it reads the ports' counters, and keeps 64-bit totals and rates.
// It works from the published view with a window of its own, so the subnet manager's loop never waits for it.
package perf

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// absentFor is how long the totals of a hidden port are kept, which is ample for a reboot.
const absentFor = 24 * time.Hour

// The errors of Read.
var (
	ErrOff       = errors.New("the performance manager is off; start weft with --perfmgr")
	ErrNotMaster = errors.New("only the master reads counters")
	ErrUnread    = errors.New("not every port could be read")
)

// Options connect a Manager to its subnet manager.
type Options struct {
	// Requester has a window of MaxInFlight. The Manager owns it.
	Requester *transport.Requester
	// View is nil while there is nothing to read. Devices' counters are never cleared by an observer's. It and Rules are called from any goroutine.
	View  func() *subnet.View
	Rules func() *Rules
	// Alert is called on Run's goroutine, after the snapshot is published.
	Alert func(Alert)
	Log   *slog.Logger
}

// Scope chooses ports. The zero value is all of them.
type Scope struct {
	// Node is a node's GUID, or zero for all.
	Node ib.GUID
	// Port counts if OnePort is set.
	Port    ib.PortNum
	OnePort bool
}

// Has reports whether a port is chosen.
func (s Scope) Has(key ib.NodePort) bool {
	return s.Node == 0 || s.Node == key.Node && (!s.OnePort || s.Port == key.Port)
}

// order is a call of Read. Run sends its outcome on done, which has room for it.
type order struct {
	scope Scope
	clear bool
	// always reads even while the performance manager is off.
	always bool
	done   chan error
}

// Manager reads counters. Its exported methods may be called from any goroutine.
type Manager struct {
	Options
	snapshot atomic.Pointer[Snapshot]
	// changed and orders are drained by Run, which closes stopped when it returns.
	changed, stopped chan struct{}
	orders           chan order

	// The rest is Run's.
	accounts map[ib.NodePort]*account
	agents   map[ib.NodePort]*agent
	stats    Stats
	// knowsPhysical says that some agent has answered a request for PortExtendedSpeedsCounters.
	knowsPhysical bool
	// began is when the last round did, and swept the last that was of the whole fabric.
	began, swept time.Time
}

// New returns a manager that has not started.
func New(options Options) *Manager {
	m := &Manager{
		Options: options, changed: make(chan struct{}, 1), stopped: make(chan struct{}), orders: make(chan order),
		accounts: map[ib.NodePort]*account{}, agents: map[ib.NodePort]*agent{},
	}
	m.snapshot.Store(&Snapshot{})
	return m
}

// Snapshot is nil while the performance manager is off, and has no ports unless this is the master.
func (m *Manager) Snapshot() *Snapshot {
	switch s := m.snapshot.Load(); {
	case !m.Rules().On:
		return nil
	case m.View() == nil:
		return &Snapshot{Stats: s.Stats}
	default:
		return s
	}
}

// Notify says that the view or the rules may have changed. It never blocks.
func (m *Manager) Notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Read reads ports now, and returns when the snapshot has them. With clearTotals, their totals
// then start from zero; the devices' counters are left alone. The others are still read and
// cleared if some ports do not answer, and the error wraps ErrUnread.
func (m *Manager) Read(ctx context.Context, scope Scope, clearTotals bool) error {
	return m.send(ctx, order{scope: scope, clear: clearTotals})
}

// Probe is Read of every port, with a link or not, even while the performance manager is off. It then clears nothing, and raises no alert.
func (m *Manager) Probe(ctx context.Context) error { return m.send(ctx, order{always: true}) }

// Latest is Snapshot, but has what a Probe has read while the performance manager is off.
func (m *Manager) Latest() *Snapshot { return m.snapshot.Load() }

func (m *Manager) send(ctx context.Context, o order) error {
	o.done = make(chan error, 1)
	select {
	case m.orders <- o:
	case <-m.stopped:
		return ErrNotMaster
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-o.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run reads the fabric at each interval, from the first Notify that finds a view, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	defer close(m.stopped)
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-m.orders:
			o.done <- m.read(ctx, o)
			continue
		case <-m.changed:
		case <-due:
		}
		if due = nil; !m.Rules().On || m.View() == nil {
			m.swept = time.Time{}
			continue
		}
		if time.Since(m.swept) >= m.Rules().Interval {
			m.sweep(ctx)
		}
		// Readings that take longer than the interval still leave the devices some rest.
		due = time.After(max(m.Rules().Interval-time.Since(m.swept), m.Rules().Interval/10))
	}
}

// sweep is a timed reading. It logs that ports cannot be read when that starts, and when it ends.
func (m *Manager) sweep(ctx context.Context) {
	before := m.stats.Unread
	switch err := m.read(ctx, order{}); {
	case errors.Is(err, ErrUnread) && before == 0:
		m.Log.Warn("counters: "+err.Error(), fault.CountersUnread.Attr())
	case err == nil && before > 0:
		m.Log.Info("counters: every port can be read again")
	}
}

func (m *Manager) read(ctx context.Context, o order) error {
	r, scope := &round{Manager: m, view: m.View(), rules: *m.Rules(), probes: o.always}, o.scope
	if !r.rules.On && !o.always {
		return ErrOff
	}
	r.rules.AlertOnErrors, r.rules.AlertOnWait = r.rules.AlertOnErrors && r.rules.On, r.rules.AlertOnWait && r.rules.On
	if r.view == nil {
		return ErrNotMaster
	}
	m.began = time.Now()
	r.plan(scope)
	err := r.run(ctx)
	if r.closeIdle(); err != nil || r.deposed() {
		return ErrNotMaster
	}
	if scope == (Scope{}) {
		m.swept = m.began
		m.stats.Sweeps++
		m.stats.Ended, m.stats.Took, m.stats.Unread = time.Now(), time.Since(m.began), r.unread
	}
	for key, a := range m.accounts {
		if o.clear && scope.Has(key) {
			a.clear()
		}
	}
	m.publish(r.view, &r.rules)
	for _, alert := range alerts(r.view.Fabric, r.findings) {
		m.Alert(alert)
	}
	if r.unread > 0 {
		return fmt.Errorf("%w: %d failed, such as %s", ErrUnread, r.unread, r.trouble)
	}
	return nil
}

func (m *Manager) publish(view *subnet.View, rules *Rules) {
	now := time.Now()
	expired := func(seen time.Time) bool { return m.began.Sub(seen) > absentFor && m.began.Equal(m.swept) }
	maps.DeleteFunc(m.agents, func(_ ib.NodePort, a *agent) bool { return expired(a.seen) })
	maps.DeleteFunc(m.accounts, func(_ ib.NodePort, a *account) bool { return rules.HideAbsent && expired(a.seen) })
	s := &Snapshot{Stats: m.stats, Ports: make([]Port, 0, len(m.accounts))}
	for _, key := range slices.SortedFunc(maps.Keys(m.accounts), ib.NodePort.Compare) {
		a := m.accounts[key]
		if _, present := view.FindNode(key.Node); a.Kept != 0 && (present || !rules.HideAbsent) {
			a.Erroring = now.Sub(a.lastError) < rules.lately()
			s.Ports = append(s.Ports, a.Port)
		}
	}
	m.snapshot.Store(s)
}
