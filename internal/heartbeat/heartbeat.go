// Package heartbeat lets a watchdog tell whether a loop is alive: the loop takes a question wherever it waits.
package heartbeat

import (
	"sync/atomic"
	"time"
)

// Heartbeat joins one loop and one watchdog. A nil Heartbeat never asks.
type Heartbeat struct {
	asked chan struct{}
	// excused is nil, or when the loop's excuse runs out.
	excused atomic.Pointer[time.Time]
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
	until := time.Now().Add(limit)
	p.excused.Store(&until)
	return func() { p.excused.Store(nil) }
}

// Beats reports whether the loop has answered since the last call, or is excused. It asks again.
func (p *Heartbeat) Beats() bool {
	select {
	case p.asked <- struct{}{}:
		return true
	default:
		until := p.excused.Load()
		return until != nil && time.Now().Before(*until)
	}
}
