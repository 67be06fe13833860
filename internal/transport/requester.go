package transport

import (
	"context"
	"maps"
	"sync"
	"time"

	"weft/internal/mad"
)

// Requester drives a Window with a port and the clock. One goroutine owns it,
// and every Request method runs inside its Wait or Run, one at a time. In Wait,
// that may be on the Mux's goroutine, so they must not block.
type Requester struct {
	port   Port
	tag    uint32
	window *Window
	timer  *time.Timer
	// wakesAt is what timer is set to.
	wakesAt time.Time
	// outcomes is filled by the Mux and drained by Wait.
	outcomes chan outcome
	// urged holds a call of Urge, which counts only while yields is set.
	urged  chan struct{}
	yields bool
	buf    [mad.Size]byte
	taken  outcome

	// budget may be nil. resumes is when it next allows a request, or zero if it does now.
	budget  *Budget
	resumes time.Time

	alert alert
	// asides counts the calls of aside under way, and deferred holds what has come for the windows that they suspend.
	asides   int
	deferred []deferredOutcome

	// idle says that the owner sleeps in Wait. Whoever holds lending may then act for it, and signals finished after the last request.
	lending  sync.Mutex
	idle     bool
	finished chan struct{}

	// Probes, if set, is received from while waiting, which shows a watchdog that the owner is alive.
	Probes <-chan struct{}
}

// SkipSlowAgents makes requests to devices that have been dead or slow fail at once, with ErrSkipped.
func (r *Requester) SkipSlowAgents() { r.window.SkipSlowAgents(true) }

// SkipSlowAgentsAfresh is SkipSlowAgents for work that is too urgent to leave a device out for its past,
// as a pause of this host's makes many look slow. Until undo, only what a trace finds counts.
func (r *Requester) SkipSlowAgentsAfresh() (undo func()) {
	l := &r.window.slowAgents
	past := l.seen
	l.seen, l.byTraceOnly = map[string]bool{}, true
	r.SkipSlowAgents()
	return func() {
		maps.Copy(past, l.seen)
		l.seen, l.byTraceOnly = past, false
	}
}

// WaitForSlowAgents undoes SkipSlowAgents. With yields, that lasts until the next Urge.
func (r *Requester) WaitForSlowAgents(yields bool) {
	r.window.SkipSlowAgents(false)
	r.yields = yields
}

// InsistOnSlowAgents waits for them until undo, whatever is urged. It is for requests whose failure would be held against a device.
func (r *Requester) InsistOnSlowAgents() (undo func()) {
	skipping, yields := r.window.slowAgents.skipping, r.yields
	r.WaitForSlowAgents(false)
	return func() {
		r.window.SkipSlowAgents(skipping)
		r.yields = yields
	}
}

// Urge says that other work is waiting. Any goroutine may call it.
func (r *Requester) Urge() {
	select {
	case r.urged <- struct{}{}:
	default:
	}
}

// Calm forgets an Urge whose work has been taken up.
func (r *Requester) Calm() {
	select {
	case <-r.urged:
	default:
	}
}

// Skipped counts the requests that have ended with ErrSkipped.
func (r *Requester) Skipped() int { return r.window.Skipped() }

// ForgetSlowAgents forgets the devices that have not been dead or slow since it was last called.
func (r *Requester) ForgetSlowAgents() { r.window.ForgetSlowAgents() }

// Submit queues a request. Nothing is sent before Wait.
func (r *Requester) Submit(request Request) { r.window.Submit(request) }

// Wait sends until every request has finished, those submitted meanwhile too.
// If ctx ends first, the rest are dropped unfinished.
func (r *Requester) Wait(ctx context.Context) error {
	defer r.window.Reset()
	for ctx.Err() == nil {
		r.fill(time.Now())
		if _, pending := r.deadline(); !pending {
			return nil
		}
		r.await(ctx, nil)
		r.attend(ctx)
	}
	return context.Cause(ctx)
}

// WaitLonger is Wait with at least that timeout for each try. The window is
// empty between Waits, so its timers stay in order.
func (r *Requester) WaitLonger(ctx context.Context, timeout time.Duration) error {
	usual := r.window.limits.Timeout
	defer func() { r.window.limits.Timeout = usual }()
	r.window.limits.Timeout = max(usual, timeout)
	return r.Wait(ctx)
}

// Run is Wait for requests that keep coming, and lasts until ctx ends. It calls
// feed, which may Submit, before it sends, and so after each signal on more.
// No device is given up for longer than it has requests.
func (r *Requester) Run(ctx context.Context, more <-chan struct{}, feed func()) {
	defer r.window.Reset()
	for ctx.Err() == nil {
		r.window.forgetIdleDevices()
		feed()
		r.fill(time.Now())
		r.await(ctx, more)
	}
}

// await returns after the next response, timeout or signal on more.
func (r *Requester) await(ctx context.Context, more <-chan struct{}) {
	// Responses come before timeouts, or a pause of our own would look like loss.
	if r.drain() {
		return
	}
	defer r.timer.Stop()
	var expired <-chan time.Time
	if deadline, pending := r.deadline(); pending {
		r.wakeAt(deadline)
		expired = r.timer.C
	}
	var urged <-chan struct{}
	if r.yields {
		urged = r.urged
	}
	var overdue <-chan time.Time
	if r.isAlert() {
		r.alert.timer.Reset(time.Until(r.alert.nextCheck))
		defer r.alert.timer.Stop()
		overdue = r.alert.timer.C
	}
	// Run has to feed after each response.
	r.lend(more == nil)
	select {
	case o := <-r.outcomes:
		r.lend(false)
		r.taken = o
		r.take(time.Now())
	case <-urged:
		r.lend(false)
		r.SkipSlowAgents()
	case <-expired:
		r.lend(false)
		r.drain()
		r.window.Expire(time.Now())
	case <-overdue:
	case <-r.alert.raised:
	case <-r.finished:
	case <-more:
	case <-r.Probes:
	case <-ctx.Done():
	}
	r.lend(false)
}

func (r *Requester) wakeAt(deadline time.Time) {
	r.wakesAt = deadline
	r.timer.Reset(time.Until(deadline))
}

func (r *Requester) lend(idle bool) {
	r.lending.Lock()
	defer r.lending.Unlock()
	r.idle = idle
}

// takeAtOnce has the receiving goroutine do a sleeping owner's work, as waking it would cost more than that.
func (r *Requester) takeAtOnce(tid uint32, response []byte) bool {
	r.lending.Lock()
	defer r.lending.Unlock()
	if !r.idle || response == nil || len(r.outcomes) > 0 || r.isForSuspended(tid) {
		return false
	}
	now := time.Now()
	r.window.Answered(tid, response, now)
	r.fill(now)
	if deadline, pending := r.deadline(); !pending {
		select {
		case r.finished <- struct{}{}:
		default:
		}
	} else if deadline.Before(r.wakesAt) {
		r.wakeAt(deadline)
	}
	return true
}

// deadline is when there is next something to do without a response.
func (r *Requester) deadline() (time.Time, bool) {
	deadline, pending := r.window.Deadline()
	if !r.resumes.IsZero() && len(r.window.devices) > 0 && (!pending || r.resumes.Before(deadline)) {
		return r.resumes, true
	}
	return deadline, pending
}

func (r *Requester) fill(now time.Time) {
	for {
		if r.resumes = r.budget.resumesAt(now); !r.resumes.IsZero() {
			return
		}
		try, ok := r.window.Next(now)
		if !ok {
			return
		}
		r.budget.spend(now)
		peer := try.Request.Encode(r.buf[:], r.tag|try.Token)
		if err := r.port.Send(Packet{Peer: peer, MAD: r.buf[:], ReplyWithin: try.Patience}); err != nil {
			r.window.Abort(try.Token, err)
		}
	}
}

// drain takes what has arrived, and reports whether there was anything.
func (r *Requester) drain() bool {
	arrived, now := len(r.outcomes), time.Now()
	for range arrived {
		r.taken = <-r.outcomes
		r.take(now)
	}
	return arrived > 0
}

func (r *Requester) take(now time.Time) {
	switch o := &r.taken; {
	case r.isForSuspended(o.tid):
		if len(r.deferred) < cap(r.outcomes) {
			r.deferred = append(r.deferred, deferredOutcome{*o, now})
		}
	case o.length == 0 && r.isAlert() && r.window.holdForTrace(o.tid):
		r.alert.nextCheck = now
	case o.length == 0:
		r.window.Lost(o.tid)
	case o.long != nil:
		r.window.Answered(o.tid, o.long, now)
	default:
		r.window.Answered(o.tid, o.packet[:o.length], now)
	}
}
