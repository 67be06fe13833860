package discover

import (
	"errors"

	"weft/internal/mad"
	"weft/internal/transport"
)

// The client's detours need a map that has the device. For a switch that is
// new, the only other ways known are those by which this discovery has met it.

// noteOtherWay keeps, of the ports that lead to a switch, the one whose route parts soonest from the switch's own.
func (d *device) noteOtherWay(from *port) {
	if d.otherWay == nil || commonHops(from.device.route, d.route) < commonHops(d.otherWay.device.route, d.route) {
		d.otherWay = from
	}
}

func commonHops(a, b mad.Route) int {
	n := 0
	for n < min(a.Hops(), b.Hops()) && a[n] == b[n] {
		n++
	}
	return n
}

// readByOtherWays reads each switch that fell silent once more, as if it had
// first been met by its other way. It reports whether there was any.
func (e *explorer) readByOtherWays() (started bool) {
	for _, d := range e.all {
		from := d.otherWay
		if from == nil || d == e.local || d.triedOtherWay || !errors.Is(d.err, transport.ErrNoAnswer) && !errors.Is(d.err, transport.ErrLinkDown) {
			continue
		}
		first := d.port(d.node.Info.LocalPort)
		first.sees.sees, first.sees.trouble = nil, d.err
		first.sees, from.sees.sees = nil, from
		d.node.Info.LocalPort, d.route = from.sees.num, from.device.route.Then(from.num)
		d.err, d.triedOtherWay, started = nil, true, true
		e.read(d)
	}
	return started
}
