package transport

import (
	"context"
	"time"
)

// Run is Wait for requests that keep coming, and lasts until ctx ends. It calls
// feed, which may Submit, before it sends, and so after each signal on more.
// No device is given up for longer than it has requests.
func (r *Requester) Run(ctx context.Context, more <-chan struct{}, feed func()) {
	defer r.window.Reset()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		r.window.forgetIdleDevices()
		feed()
		r.fill()
		if r.drain() {
			continue
		}
		timer.Stop()
		if deadline, pending := r.window.Deadline(); pending {
			timer.Reset(time.Until(deadline))
		}
		select {
		case o := <-r.outcomes:
			r.take(o)
		case <-timer.C:
			r.drain()
			r.window.Expire(time.Now())
		case <-more:
		case <-ctx.Done():
		}
	}
}

func (w *Window) forgetIdleDevices() {
	for name, d := range w.devices {
		if d.inFlight == 0 && d.waiting.len() == 0 {
			delete(w.devices, name)
		}
	}
}
