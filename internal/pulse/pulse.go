// Package pulse lets a watchdog tell whether a loop is alive: the loop takes a question wherever it waits.
package pulse

import (
	"sync/atomic"
	"time"
)

// Pulse joins one loop and one watchdog. A nil Pulse never asks.
type Pulse struct {
	asked chan struct{}
	// excused is nil, or when the loop's excuse runs out.
	excused atomic.Pointer[time.Time]
}

// New returns a Pulse whose loop counts as alive at the first question.
func New() *Pulse { return &Pulse{asked: make(chan struct{}, 1)} }

// Asked is for each select in which the loop may stay long. To receive is to answer.
func (p *Pulse) Asked() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.asked
}

// Excuse has the loop count as alive while it computes, until end is called or limit has passed.
func (p *Pulse) Excuse(limit time.Duration) (end func()) {
	if p == nil {
		return func() {}
	}
	until := time.Now().Add(limit)
	p.excused.Store(&until)
	return func() { p.excused.Store(nil) }
}

// Beats reports whether the loop has answered since the last call, or is excused. It asks again.
func (p *Pulse) Beats() bool {
	select {
	case p.asked <- struct{}{}:
		return true
	default:
		until := p.excused.Load()
		return until != nil && time.Now().Before(*until)
	}
}
