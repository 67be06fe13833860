package transport

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// alertTime covers a repair and the sweep after it.
	alertTime = 5 * time.Second
	// traceRetries is how often a tracer's request is repeated, each time that it is overdue.
	traceRetries = 1
)

// Trace is what a Tracer has found out about overdue requests.
type Trace struct {
	// Cuts are the beginnings of the names of devices that lie behind a link that is Down.
	Cuts []string
	// Lost has the requests whose device can be reached, and has answered a later one.
	Lost map[Request]bool
	// Silent names the devices that can be reached and do not answer. They count as slow agents.
	Silent []string
	// Inconclusive says that not even the local port has answered, so the delay is this host's.
	Inconclusive bool
}

// Tracer finds out why requests are overdue. It may Wait for requests of its own, which time out soon and skip slow agents.
type Tracer func(ctx context.Context, overdue []Request) Trace

// alert is the time after a change of link, in which a request that is overdue has likely been lost with a cable.
type alert struct {
	// Any goroutine may set fresh and signal raised.
	fresh  atomic.Bool
	raised chan struct{}

	until, nextCheck time.Time
	timer            *time.Timer
	tracer           Tracer
	tracing          bool
	overtake         func() bool
	overtakeDue      bool
}

// Alert says that a link has changed. For a while, overdue requests are traced
// and do not wait for their timeout. Any goroutine may call it.
func (r *Requester) Alert() {
	r.alert.fresh.Store(true)
	select {
	case r.alert.raised <- struct{}{}:
	default:
	}
}

// TraceWith sets the tracer, without which an Alert has none traced.
func (r *Requester) TraceWith(tracer Tracer) { r.alert.tracer = tracer }

// OvertakeWith has Wait suspend its requests for urgent, after the first response and after each
// Alert, until undo is called. urgent may Wait for requests of its own, and returns whether to skip slow agents.
func (r *Requester) OvertakeWith(urgent func() (skip bool)) (undo func()) {
	before := r.alert.overtake
	r.alert.overtake, r.alert.overtakeDue = urgent, true
	return func() { r.alert.overtake = before }
}

func (r *Requester) isAlert() bool {
	return r.alert.tracer != nil && !r.alert.tracing && time.Now().Before(r.alert.until)
}

// attend does what an alert asks for, between two responses.
func (r *Requester) attend(ctx context.Context) {
	a := &r.alert
	if a.fresh.Swap(false) {
		a.until, a.overtakeDue = time.Now().Add(alertTime), true
	}
	if r.asides == 0 && a.overtakeDue && a.overtake != nil {
		a.overtakeDue = false
		skip := false
		if r.aside(r.window.limits, func() { skip = a.overtake() }); skip {
			r.SkipSlowAgents()
		}
	}
	if !r.isAlert() || time.Now().Before(a.nextCheck) {
		return
	}
	r.drain()
	var overdue []*flight
	if overdue, a.nextCheck = r.window.overdue(time.Now()); len(overdue) > 0 {
		r.trace(ctx, overdue)
		// One that proves nothing is followed by the next at once, and the timeouts must not wait behind them all.
		r.window.Expire(time.Now())
	}
}

func (r *Requester) trace(ctx context.Context, overdue []*flight) {
	w, requests := r.window, make([]Request, len(overdue))
	for i, f := range overdue {
		requests[i] = f.request
	}
	var found Trace
	r.alert.tracing = true
	r.aside(Limits{InFlight: w.limits.InFlight, Timeout: w.overdueAfter(), Retries: traceRetries}, func() {
		r.window.backoff = newBackoff(w.limits.InFlight)
		r.window.slowAgents.skipping, r.window.slowAgents.byTraceOnly = true, true
		found = r.alert.tracer(ctx, requests)
	})
	r.alert.tracing = false
	for _, device := range found.Silent {
		w.slowAgents.seen[device] = true
	}
	w.cutOff(found.Cuts)
	w.SkipSlowAgents(w.slowAgents.skipping)
	for _, f := range overdue {
		// Only one try is cut short, so that a device which is slow at one attribute keeps most of its time.
		lost := f.reported || w.limits.Retries > 0 && found.Lost[f.request]
		if f.traced = !found.Inconclusive; f.onWire && f.try == 0 && lost {
			w.failTry(f)
		}
	}
}

type deferredOutcome struct {
	outcome
	arrived time.Time
}

// aside suspends the requests under way, and gives work a window of its own to Wait on.
func (r *Requester) aside(limits Limits, work func()) {
	suspended, yields := r.window, r.yields
	r.window = &Window{
		limits: limits, serial: suspended.serial, roundTrip: suspended.roundTrip,
		slowAgents: slowAgents{seen: suspended.slowAgents.seen}, backoff: suspended.backoff,
	}
	r.window.Reset()
	r.asides, r.yields = r.asides+1, false
	work()
	suspended.serial = r.window.serial
	r.window, r.asides, r.yields = suspended, r.asides-1, yields
	deferred := r.deferred
	r.deferred = nil
	for _, d := range deferred {
		r.taken = d.outcome
		r.take(d.arrived)
	}
	r.drain()
}

func (r *Requester) isForSuspended(tid uint32) bool {
	if r.asides == 0 {
		return false
	}
	f, _ := r.window.lookup(tid)
	return f == nil
}
