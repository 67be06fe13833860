// Package congestion gives switches and adapters their congestion-control settings.
// It works from the published view with a window of its own, so the subnet manager's loop never waits for it.
package congestion

import (
	"context"
	"log/slog"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// retryPause comes before another visit to a device that was silent.
const retryPause = time.Second

// Options connect a Manager to its subnet manager.
type Options struct {
	// Requester has a window of MaxInFlight. The Manager owns it.
	Requester *transport.Requester
	// View is the subnet as the last sweep left it, or nil while it is not this manager's to write to.
	View func() *subnet.View
	// Rules gives another pointer after each reload.
	Rules func() *Rules
	Warn  func(fault.Fault)
	Log   *slog.Logger
}

// Manager keeps the devices' settings as the rules have them. Its exported methods may be called from any goroutine.
type Manager struct {
	Options
	// changed and settling are drained by Run, which closes what it gets from settling once it has no more to do.
	changed  chan struct{}
	settling chan chan struct{}

	// The rest is Run's. devices is keyed by port GUID.
	devices map[ib.GUID]*device
	// applied is the rules of the last round.
	applied *Rules
}

// New returns a manager that has not started.
func New(options Options) *Manager {
	return &Manager{Options: options, changed: make(chan struct{}, 1), settling: make(chan chan struct{}), devices: map[ib.GUID]*device{}}
}

// Notify says that the view or the rules may have changed. It never blocks.
func (m *Manager) Notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Settle returns when each device of the present view has its settings or is given up, or when ctx ends.
func (m *Manager) Settle(ctx context.Context) {
	settled := make(chan struct{})
	select {
	case m.settling <- settled:
	case <-ctx.Done():
	}
	select {
	case <-settled:
	case <-ctx.Done():
	}
}

// Run makes a round after each Notify, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	var retry <-chan time.Time
	var waiters []chan struct{}
	for {
		select {
		case <-ctx.Done():
			return
		case settled := <-m.settling:
			waiters = append(waiters, settled)
		case <-m.changed:
		case <-retry:
		}
		if retry = nil; m.program(ctx) {
			retry = time.After(retryPause)
			continue
		}
		for _, settled := range waiters {
			close(settled)
		}
		waiters = nil
	}
}

// program makes one round, and reports whether another is needed.
func (m *Manager) program(ctx context.Context) (again bool) {
	r := &round{Manager: m, view: m.View(), rules: m.Rules(), troubled: map[string][]fabric.PortID{}}
	if !r.rules.On {
		// Someone else may set the devices meanwhile.
		clear(m.devices)
	}
	if !r.rules.On || r.view == nil {
		return false
	}
	if r.rules != m.applied {
		m.applied = r.rules
		for _, d := range m.devices {
			d.silences, d.givenUp = 0, false
		}
	}
	r.plan()
	if r.run(ctx) != nil {
		return false
	}
	r.report()
	return r.again
}
