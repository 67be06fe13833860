package sim

import (
	"container/heap"
	"time"
)

// clock runs delayed work from one timer, so that its order depends on the
// due times alone and not on the scheduler.
type clock struct {
	timer  alarm
	queue  events
	serial uint64
}

// alarm is a time.Timer, or one that is more punctual. It is not used after Stop.
type alarm interface {
	Reset(time.Duration) bool
	Stop() bool
}

type event struct {
	due    time.Time
	serial uint64
	run    func()
}

// after runs work with mu held: now if there is no delay, and never if the network closes first.
func (n *Network) after(delay time.Duration, work func()) {
	if delay <= 0 {
		work()
		return
	}
	if n.closed {
		return
	}
	c := &n.clock
	c.serial++
	heap.Push(&c.queue, &event{time.Now().Add(delay), c.serial, work})
	switch {
	case c.timer == nil:
		c.timer = time.AfterFunc(delay, n.runDue)
	case c.queue[0].serial == c.serial:
		c.timer.Reset(delay)
	}
}

func (n *Network) runDue() {
	n.mu.Lock()
	defer n.mu.Unlock()
	c := &n.clock
	for len(c.queue) > 0 {
		next := c.queue[0]
		if wait := time.Until(next.due); wait > 0 {
			c.timer.Reset(wait)
			return
		}
		heap.Pop(&c.queue)
		next.run()
		n.sendRaisedTraps()
	}
}

func (c *clock) stop() {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.queue = nil
}

// events is a heap with the earliest first.
type events []*event

func (e *events) Len() int      { return len(*e) }
func (e *events) Swap(i, j int) { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }

func (e *events) Less(i, j int) bool {
	a, b := (*e)[i], (*e)[j]
	if order := a.due.Compare(b.due); order != 0 {
		return order < 0
	}
	return a.serial < b.serial
}

func (e *events) Push(x any) {
	if added, ok := x.(*event); ok {
		*e = append(*e, added)
	}
}

func (e *events) Pop() any {
	last := len(*e) - 1
	removed := (*e)[last]
	(*e)[last] = nil
	*e = (*e)[:last]
	return removed
}
