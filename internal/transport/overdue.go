package transport

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// ErrLinkDown ends a request whose route crosses a link that is Down. It may have arrived before that.
var ErrLinkDown = errors.New("a link on its route is down")

const (
	// A try is overdue after overdueTrips average round trips, but never before one part in overduePart of the timeout.
	overdueTrips, overduePart = 4, 40
	// One answer has one part in roundTripWeight of the say in that average.
	roundTripWeight = 16
)

func (w *Window) overdueAfter() time.Duration {
	return min(max(overdueTrips*w.roundTrip, w.limits.Timeout/overduePart), w.limits.Timeout/slowPart)
}

// inOrder lists the flights by serial number, so that what is done to them does not depend on chance.
func (w *Window) inOrder() []*flight {
	flights := make([]*flight, 0, len(w.flights))
	for _, serial := range slices.Sorted(maps.Keys(w.flights)) {
		flights = append(flights, w.flights[serial])
	}
	return flights
}

// overdue lists the tries that are overdue and not yet traced, and says when the next can be.
func (w *Window) overdue(now time.Time) (flights []*flight, next time.Time) {
	after := w.overdueAfter()
	next = now.Add(after)
	for _, f := range w.inOrder() {
		switch due := f.sent.Add(after); {
		case !f.onWire || f.traced:
		case !due.After(now) || f.reported && f.try == 0:
			flights = append(flights, f)
		case due.Before(next):
			next = due
		}
	}
	return flights, next
}

// holdForTrace is Lost for a first try that is to be traced before its repeats are spent. It reports whether token is of one.
func (w *Window) holdForTrace(token uint32) bool {
	f, try := w.lookup(token)
	if f == nil || !f.onWire || f.traced || try != 0 || f.try != 0 {
		return false
	}
	f.reported = true
	return true
}

// cutOff ends the requests to every device whose name begins with one of the cuts, until the next Reset.
func (w *Window) cutOff(cuts []string) {
	w.cuts = append(w.cuts, cuts...)
	for _, f := range w.inOrder() {
		if !f.finished && w.isCutOff(f.device) {
			w.finish(f, ErrLinkDown)
		}
	}
}

func (w *Window) isCutOff(d *device) bool {
	return slices.ContainsFunc(w.cuts, func(cut string) bool { return strings.HasPrefix(d.name, cut) })
}
