// Package heartbeat tells whether a loop is alive: the loop takes a question wherever it waits.
package heartbeat

import (
	"context"
	"sync"
	"time"
)

// Heartbeat joins one loop to one watchdog, and to any who ask for its Silence. A nil Heartbeat never asks.
type Heartbeat struct {
	asked chan struct{}
	// mu guards the rest.
	mu sync.Mutex
	// since is when the last question was put, or the last excuse ended. excused is when the present one runs out.
	since, excused time.Time
	// answered says that the loop has taken a question since the last call of Beats.
	answered bool
}

// New returns a Heartbeat whose loop counts as alive at the first question.
func New() *Heartbeat { return &Heartbeat{asked: make(chan struct{}, 1)} }

// Asked is for each select in which the loop may stay long. To receive is to answer.
func (p *Heartbeat) Asked() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.asked
}

// Excuse has the loop count as alive while it computes, until end is called or limit has passed.
func (p *Heartbeat) Excuse(limit time.Duration) (end func()) {
	if p == nil {
		return func() {}
	}
	excuse := func(limit time.Duration) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.since, p.excused = time.Now(), time.Now().Add(limit)
	}
	excuse(limit)
	return func() { excuse(0) }
}

// Beats reports whether the loop has answered since the last call, or is excused. It asks again.
func (p *Heartbeat) Beats() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ask()
	answered := p.answered
	p.answered = false
	return answered || time.Now().Before(p.excused)
}

// Silence is how long a question has waited, without an excuse. It asks again.
func (p *Heartbeat) Silence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ask(); time.Now().Before(p.excused) {
		return 0
	}
	return time.Since(p.since)
}

// KeepAsking lets the first who asks for the Silence learn of one that began long before.
func (p *Heartbeat) KeepAsking(ctx context.Context) {
	for tick := time.Tick(time.Second); ; p.Silence() {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (p *Heartbeat) ask() {
	select {
	case p.asked <- struct{}{}:
		p.since, p.answered = time.Now(), true
	default:
	}
}
