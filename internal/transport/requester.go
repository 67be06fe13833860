package transport

import (
	"context"
	"time"

	"weft/internal/mad"
)

// Requester drives a Window with a port and the clock. One goroutine owns it,
// and every Request method runs on that goroutine, inside Wait or Run.
type Requester struct {
	port   Port
	tag    uint32
	window *Window
	timer  *time.Timer
	// outcomes is filled by the Mux and drained by Wait.
	outcomes chan outcome
	// urged holds a call of Urge, which counts only while yields is set.
	urged  chan struct{}
	yields bool
	buf    [mad.Size]byte
}

// Hurry makes requests to devices that have been dead or slow fail at once, with ErrSkipped.
func (r *Requester) Hurry() { r.window.SkipLaggards(true) }

// BePatient undoes Hurry. With yields, that lasts until the next Urge.
func (r *Requester) BePatient(yields bool) {
	r.window.SkipLaggards(false)
	r.yields = yields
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

// ForgetLaggards forgets the devices that have not been dead or slow since it was last called.
func (r *Requester) ForgetLaggards() { r.window.ForgetLaggards() }

// Submit queues a request. Nothing is sent before Wait.
func (r *Requester) Submit(request Request) { r.window.Submit(request) }

// Wait sends until every request has finished, those submitted meanwhile too.
// If ctx ends first, the rest are dropped unfinished.
func (r *Requester) Wait(ctx context.Context) error {
	defer r.window.Reset()
	for ctx.Err() == nil {
		r.fill()
		if _, pending := r.window.Deadline(); !pending {
			return nil
		}
		r.await(ctx, nil)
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
		r.fill()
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
	if deadline, pending := r.window.Deadline(); pending {
		r.timer.Reset(time.Until(deadline))
		expired = r.timer.C
	}
	var urged <-chan struct{}
	if r.yields {
		urged = r.urged
	}
	select {
	case o := <-r.outcomes:
		r.take(o)
	case <-urged:
		r.Hurry()
	case <-expired:
		r.drain()
		r.window.Expire(time.Now())
	case <-more:
	case <-ctx.Done():
	}
}

func (r *Requester) fill() {
	for {
		try, ok := r.window.Next(time.Now())
		if !ok {
			return
		}
		peer := try.Request.Encode(r.buf[:], r.tag|try.Token)
		if err := r.port.Send(Packet{Peer: peer, MAD: r.buf[:], ReplyWithin: try.Patience}); err != nil {
			r.window.Abort(try.Token, err)
		}
	}
}

// drain takes what has arrived, and reports whether there was anything.
func (r *Requester) drain() bool {
	arrived := len(r.outcomes)
	for range arrived {
		r.take(<-r.outcomes)
	}
	return arrived > 0
}

func (r *Requester) take(o outcome) {
	if o.response == nil {
		r.window.Lost(o.tid)
		return
	}
	r.window.Answered(o.tid, o.response, time.Now())
}
