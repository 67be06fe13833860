package transport

import (
	"slices"
	"time"
)

// How many answers restore each limit. Few requests at each device cost little
// while there are many devices, and being wrong about all of them costs much.
const (
	deviceProof = 512
	depthProof  = 32768
	gateProof   = 256

	// mostRemembered is more devices than a subnet has. Only routes that are out of use can exceed it.
	mostRemembered = 1 << 16
)

// Probe is a Request that may not know its agent, which other devices' requests may then be keeping busy.
type Probe interface{ IsProbe() bool }

// backoff is what loss has taught a Window. It outlasts a Reset.
type backoff struct {
	// depths bounds the requests at each device that has dropped one, and depth those at every device.
	depths map[string]*allowance
	depth  allowance
	// whole bounds all tries, and probes those of probes.
	whole, probes gate
}

func newBackoff(inFlight int) backoff {
	return backoff{
		depths: map[string]*allowance{},
		depth:  newAllowance(1, perDevice, depthProof),
		whole:  gate{allowance: newAllowance(max(inFlight/4, 1), inFlight, gateProof)},
		probes: gate{allowance: newAllowance(1, inFlight, gateProof)},
	}
}

// depthOf is how many requests a device may have. One that has fallen silent is not crowded, and is found dead sooner with more.
func (b *backoff) depthOf(d *device) int {
	switch {
	case d.failures > 0:
		return perDevice
	case d.depth != nil:
		return min(d.depth.limit, b.depth.limit)
	}
	return b.depth.limit
}

// lost learns from a try that has failed.
func (b *backoff) lost(f *flight) {
	switch d := f.device; {
	case f.ahead > 0 && d.answers > f.answersBefore:
		// The device lives, and had no room behind the tries that were ahead.
		if d.depth == nil {
			if len(b.depths) == mostRemembered {
				clear(b.depths)
			}
			depth := newAllowance(1, perDevice, deviceProof)
			d.depth, b.depths[d.name] = &depth, &depth
			b.depth.lost()
		} else if b.depth.onTrial {
			b.depth.lost()
		}
		d.depth.cutTo(f.ahead)
		f.explained = true
	case f.isProbe && f.try == 0:
		// Its device may be dead. But if it is not, repeats that left together would collide again.
		b.probes.lost()
		f.explained = true
	}
}

// answered learns from the answer to that try.
func (b *backoff) answered(f *flight, try int) {
	if try > 0 {
		if !f.explained {
			b.whole.lost()
		}
		return
	}
	b.whole.answered()
	b.depth.answered()
	if f.isProbe {
		b.probes.answered()
	}
	if d := f.device; d.depth != nil {
		if d.depth.answered(); d.depth.isForgotten() {
			d.depth = nil
			delete(b.depths, d.name)
		}
	}
}

// gate narrows the window. A try holds a place in it only until it is overdue,
// or a single one that is lost could stop the rest for a whole timeout.
type gate struct {
	allowance
	// held has the oldest first, and is filled only while the allowance is cut. It may hold stale entries.
	held []timer
}

func (g *gate) isFull() bool { return len(g.held) >= g.limit && g.isCut() }

func (g *gate) hasRoom(now time.Time) bool {
	if g.isFull() {
		g.release(now)
	}
	return !g.isFull()
}

func (g *gate) release(now time.Time) {
	g.held = slices.DeleteFunc(g.held, func(t timer) bool { return t.isStale() || !t.deadline.After(now) })
}

// enter gives a try its share of the timeout. So lost tries pass a narrow gate as fast as they would an open window.
func (g *gate) enter(f *flight, now time.Time, timeout time.Duration) {
	if g.isCut() {
		g.held = append(g.held, timer{f, f.try, now.Add(timeout * time.Duration(g.limit) / time.Duration(g.most))})
	}
}

// sooner is the deadline, or the time at which a full gate has room if that comes first.
func (g *gate) sooner(deadline time.Time) time.Time {
	if g.isFull() && g.held[0].deadline.Before(deadline) {
		return g.held[0].deadline
	}
	return deadline
}
