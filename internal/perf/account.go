package perf

import (
	"time"

	"weft/internal/mad"
)

// tally has what rates are made of.
type tally [tallyErrors + 1]uint64

const (
	tallySent = iota
	tallyReceived
	tallyWait
	tallyErrors
)

// account turns one port's readings into totals. It has no I/O or clock.
type account struct {
	Port
	// held is what the device's counters last showed, and wide are those that came from PortCountersExtended.
	held [NumCounters]uint64
	wide Set
	// seen is when the port was last on the fabric, and lastError when its cable was last to blame.
	seen, lastError time.Time
	// rated is when the rates were last worked out, moved what has been counted since, and last what was in the Span before.
	rated       time.Time
	moved, last tally
	// cableErrors and downs are those of the reading that is under way.
	cableErrors, downs uint64
	// redirect is where the port's requests go instead of to its own agent, or nil.
	redirect *mad.Destination
	rises    rises
}

// take adds what the counters in use have gained. It returns the fields that are to be cleared
// before they stop counting, as a selection, and how many have stopped since the last reading.
//
// A counter never wraps, so one that has fallen was cleared, by whoever, and all that it shows is new.
// Each is judged alone, since a clear may select any of them: a total may miss counts, but never has one twice.
func (a *account) take(from *attribute, use Set, values *mad.CounterValues) (full uint32, stopped int) {
	for i, c := range from.feeds {
		if !use.Has(c) {
			continue
		}
		value, most := values.Values[i], from.Counters[i].Max()
		if value > most/2 {
			full |= 1 << i
		}
		if value == most && a.held[c] != most {
			stopped++
		}
		if a.Full &^= 1 << c; value == most {
			a.Full |= 1 << c
		}
		switch sameSource := a.wide.Has(c) == (from == &extended); {
		case !a.Kept.Has(c):
			a.Totals[c] = value * c.unit()
		case !sameSource:
			// The two attributes need not agree, so this reading is only a start.
		case value < a.held[c]:
			a.gain(c, value)
		default:
			a.gain(c, value-a.held[c])
		}
		a.held[c] = value
	}
	a.Kept |= use
	if a.wide &^= use; from == &extended {
		a.wide |= use
	}
	return full, stopped
}

func (a *account) gain(c Counter, steps uint64) {
	amount := steps * c.unit()
	a.Totals[c] += amount
	switch {
	case amount == 0:
	case c < NumErrors:
		if a.rises.fresh[c] += amount; CableCounters.Has(c) {
			a.cableErrors += amount
			a.moved[tallyErrors] += amount
		} else if c == LinkDowns {
			a.downs += amount
		}
	case c == SendWait:
		a.moved[tallyWait] += amount
		a.rises.fresh[waitSlot] += amount
	case c == SentBytes || c == ReceivedBytes:
		a.moved[c-SentBytes] += amount
	}
}

// shortestRate is the least time that a rate is worked out over.
const shortestRate = 100 * time.Millisecond

// finish ends a reading in which every attribute was read.
func (a *account) finish(now time.Time) {
	a.Stale = false
	span := now.Sub(a.rated)
	if span < shortestRate {
		return
	}
	if !a.rated.IsZero() {
		a.last, a.Span = a.moved, span
	}
	a.rated, a.moved = now, tally{}
}

// miss ends a reading that failed, or could not be tried.
func (a *account) miss() { a.Stale, a.last, a.Span = true, tally{}, 0 }

// blame judges the cable by one reading, whether or not all of that succeeded.
func (a *account) blame(now time.Time) {
	if a.cableErrors > ErrorsPerDown*a.downs {
		a.lastError, a.rises.blamed = now, true
	}
	a.cableErrors, a.downs = 0, 0
}

// port works out the rates, and the verdict. A counter that has stopped cannot show that the cable is quiet.
func (a *account) port(quietSince time.Time) Port {
	p := a.Port
	if seconds := a.Span.Seconds(); seconds > 0 {
		p.SendRate, p.ReceiveRate = float64(a.last[tallySent])/seconds, float64(a.last[tallyReceived])/seconds
		p.WaitRate, p.ErrorRate = float64(a.last[tallyWait])/seconds, float64(a.last[tallyErrors])/seconds
	}
	p.Erroring = a.lastError.After(quietSince) || a.Full&CableCounters != 0
	return p
}

func (a *account) clear() {
	a.Totals, a.lastError, a.rises = [NumCounters]uint64{}, time.Time{}, rises{}
}
