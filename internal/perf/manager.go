// Package perf is the performance manager: it reads the ports' counters, and keeps 64-bit totals and rates.
// It works from the published view with a window of its own, so the subnet manager's loop never waits for it.
package perf

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// absentFor is how long the totals of a hidden port are kept, which is ample for a reboot.
const absentFor = 24 * time.Hour

// The errors of Read.
var (
	ErrOff       = errors.New("counters are not read, as perfmgr is FALSE; take that line out of the options file, or start weft with --perfmgr")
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
	// Busy reports whether the subnet manager is at work on the fabric.
	Busy func() bool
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
	// asked is for a question, which clears nothing and keeps to a pace. only, unless nil, has the ports that are followed.
	asked bool
	only  map[ib.NodePort]interest
	done  chan error
}

// Manager reads counters. Its exported methods may be called from any goroutine.
type Manager struct {
	Options
	snapshot atomic.Pointer[Snapshot]
	// changed and orders are drained by Run, which closes stopped when it returns.
	changed, stopped chan struct{}
	orders           chan order
	live             followed
	// epoch is before every time in an account.
	epoch time.Time

	// The rest is Run's.
	accounts map[ib.NodePort]packed
	agents   map[ib.NodePort]*agent
	stats    Stats
	// knowsPhysical says that some agent has answered a request for PortExtendedSpeedsCounters.
	knowsPhysical bool
	// began is when the last round did, and swept the last that was of the whole fabric.
	began, swept time.Time
	// viewed is since when there has been a view, and rested when a question may next cause a reading, as sweepRest is for the timer.
	viewed, rested, sweepRest time.Time
	// failures counts the timed readings in a row that could not read every port.
	failures int
}

// New returns a manager that has not started.
func New(options Options) *Manager {
	m := &Manager{
		Options: options, changed: make(chan struct{}, 1), stopped: make(chan struct{}), orders: make(chan order),
		accounts: map[ib.NodePort]packed{}, agents: map[ib.NodePort]*agent{}, epoch: time.Now().Add(-time.Second),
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
