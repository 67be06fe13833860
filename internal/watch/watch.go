// Package watch observes a subnet that another manager runs: the pipeline without plan and apply.
// Its requester can send only Gets, and it gets no traps, so it polls.
package watch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp"
	"weft/internal/smp/mkey"
	"weft/internal/subnet"
	"weft/internal/transport"
)

const (
	// DefaultBudget is the most requests a second.
	DefaultBudget = 20_000
	// InFlight is the most that are on the wire at once.
	InFlight = 16
)

// Rules are how an observer looks.
type Rules struct {
	// Budget is the most requests a second, or 0 for as many as devices answer.
	Budget int
	// KeyFiles are guid2mkey files, which are read again for each full look.
	KeyFiles []string
	// Brief leaves out the MFTs.
	Brief bool
	// Once is for a single look. Nothing is polled or scored, and of the counters only PortCounters is read.
	Once bool
}

// Settings are the options that count, as they are at the moment.
type Settings struct {
	Names map[ib.GUID]string
	Keys  mkey.Options
	// IgnoresVPorts is virt_enabled 0.
	IgnoresVPorts bool
}

// Options connect an Observer to its process.
type Options struct {
	Rules
	// Requester is the Observer's own.
	Requester *transport.Requester
	Settings  func() Settings
	// PortGUID is the local port's, or zero if that has to be asked.
	PortGUID ib.GUID
	// IsManager says that the manager on the local port is this process.
	IsManager bool
}

// Sight is the fabric as an observer last saw it. It never changes.
type Sight struct {
	// View is nil if the local port cannot be read, or has no link.
	View   *subnet.View
	Faults fault.List
	// Up says that there is one master, and that every port is Active and routed.
	Up   bool
	Look Look
}

// Look is a reading of everything. Its zero value stands for none yet.
type Look struct {
	Ended time.Time
	Took  time.Duration
	Gets  int
	// served counts the calls of LookAnew before it began.
	served uint64
}

// Serves reports whether the look began after the call of LookAnew that gave a ticket.
func (l *Look) Serves(ticket uint64) bool { return l.served >= ticket }

// ErrNoSight is the error for a question to an observer that sees nothing.
var ErrNoSight = errors.New("the fabric cannot be seen from here yet")

// Observer is for any goroutine.
type Observer struct {
	Options
	// Changed says that there is a new Sight. Any number of signals become one.
	Changed chan struct{}
	started time.Time
	sight   atomic.Pointer[Sight]
	asked   atomic.Uint64
	// wake and orders are drained by Run.
	wake   chan struct{}
	orders chan func(context.Context, *session)

	// mu guards wanted, and stop, which ends the session if there is one.
	mu     sync.Mutex
	wanted bool
	stop   context.CancelFunc
}

// New returns an observer that is not wanted yet.
func New(options Options) *Observer {
	return &Observer{
		Options: options, started: time.Now(), Changed: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		orders: make(chan func(context.Context, *session)), stop: func() {},
	}
}

// Sight is nil until there is one, and while the observer is not wanted. o may be nil.
func (o *Observer) Sight() *Sight {
	if o == nil {
		return nil
	}
	return o.sight.Load()
}

// Want starts or stops the observing. It never blocks, and o may be nil.
func (o *Observer) Want(wanted bool) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.wanted = wanted; wanted {
		signal(o.wake)
	} else {
		o.stop()
		o.sight.Store(nil)
	}
}

// IsWanted is false for a nil Observer.
func (o *Observer) IsWanted() bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.wanted
}

// LookAnew asks for a full look, and returns a ticket for it.
func (o *Observer) LookAnew() uint64 {
	defer signal(o.wake)
	return o.asked.Add(1)
}

// Run observes whenever that is wanted, until ctx ends.
func (o *Observer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		life, stop := context.WithCancel(ctx)
		o.mu.Lock()
		wanted := o.wanted
		o.stop = stop
		o.mu.Unlock()
		if wanted {
			newSession(o).run(life)
		} else {
			select {
			case <-o.wake:
			case <-ctx.Done():
			}
		}
		stop()
	}
}

// show does nothing for a session that has been stopped.
func (o *Observer) show(life context.Context, sight *Sight) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if life.Err() == nil {
		o.sight.Store(sight)
		signal(o.Changed)
	}
}

// do runs work between two steps of the session, which must have a view.
func (o *Observer) do(ctx context.Context, work func(context.Context, *session) error) error {
	if sight := o.Sight(); sight == nil || sight.View == nil {
		return ErrNoSight
	}
	done := make(chan error, 1)
	order := func(life context.Context, s *session) {
		if s.view == nil {
			done <- ErrNoSight
		} else {
			done <- work(life, s)
		}
	}
	select {
	case o.orders <- order:
		return <-done
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Ask lends the client, with its keys, to work. Nothing is polled meanwhile.
func (o *Observer) Ask(ctx context.Context, work func(context.Context, *smp.Client, *subnet.View) error) error {
	return o.do(ctx, func(life context.Context, s *session) error { return work(life, s.client, s.view) })
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
