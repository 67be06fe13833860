// Package health decides which traps are acted on, and which ports have
// misbehaved for long enough to be avoided. It has no I/O and no clock.
package health

import (
	"maps"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	// Burst is how many traps of one kind a sender may have acted on at once.
	Burst = 20
	// Interval is how often it may have one acted on after that.
	Interval = 2 * time.Second
	// maxSenders is above one for each LID. Those beyond it share one allowance.
	maxSenders = 1 << 16
)

// Sender is one kind of trap from one address.
type Sender struct {
	LID  ib.LID
	Trap mad.TrapNumber
}

// Throttle gives each sender an allowance of its own, so that a storm delays
// nobody else. The zero value is ready.
type Throttle struct {
	senders map[Sender]*allowance
	crowd   allowance
	tidied  time.Time
}

type allowance struct {
	// full is when the whole burst may be used again, and putOff when the last action that had to wait is due.
	full, putOff time.Time
}

// Admit says after what wait to act on a trap. It returns false if an action
// that was put off is still to come, and so stands for this trap too.
func (t *Throttle) Admit(sender Sender, now time.Time) (wait time.Duration, act bool) {
	a := t.allowanceOf(sender, now)
	if a.putOff.After(now) {
		return 0, false
	}
	if a.full.Before(now) {
		a.full = now
	}
	a.full = a.full.Add(Interval)
	wait = max(0, a.full.Sub(now)-Burst*Interval)
	a.putOff = now.Add(wait)
	return wait, true
}

func (t *Throttle) allowanceOf(sender Sender, now time.Time) *allowance {
	if t.senders == nil {
		t.senders = map[Sender]*allowance{}
	}
	if now.Sub(t.tidied) >= Burst*Interval {
		t.tidied = now
		maps.DeleteFunc(t.senders, func(_ Sender, a *allowance) bool { return a.full.Before(now) })
	}
	a := t.senders[sender]
	if a == nil {
		if len(t.senders) == maxSenders {
			return &t.crowd
		}
		a = new(allowance)
		t.senders[sender] = a
	}
	return a
}
