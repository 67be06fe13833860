package torus

import (
	"math"

	"weft/internal/route/graph"
)

// noDetour is the cost where no cable allows one.
const noDetour = math.MaxInt

// steer is the direction in which a switch sends packets for another cell: along the first dimension
// in which they differ, and the long way round if the ring is broken. It is local if there is none.
func (l *layout) steer(n *node, to cell) direction {
	for dim := range dimensions {
		switch {
		case n.cell[dim] == to[dim]:
		case l.occupant(n.cell.with(dim, to[dim])) == graph.NoSwitch:
			return l.steerAround(n, dim, to)
		default:
			return l.along(n, dim, to[dim])
		}
	}
	return local
}

func (l *layout) along(n *node, dim, coordinate int) direction {
	d := l.usual(dim, n.cell[dim], coordinate)
	if !l.reaches(n, d, coordinate) {
		return d.opposite()
	}
	return d
}

// steerAround is for a route that would leave its ring at a failed switch. It goes on to the last
// switch before that one, and turns early there. It comes from the far side if the detour is better there.
func (l *layout) steerAround(n *node, dim int, to cell) direction {
	usual := l.usual(dim, n.cell[dim], to[dim])
	best, least := local, noDetour
	for _, d := range [...]direction{usual, usual.opposite()} {
		last := n
		for last.peers[d] != graph.NoSwitch {
			last = &l.nodes[last.peers[d]]
		}
		if turn, cost := l.earlyTurn(last, dim, to); cost < least {
			best, least = d, cost
			if last == n {
				best = turn
			}
		}
	}
	return best
}

// earlyTurn picks the way out of a ring, into a later dimension. In a tie it takes the one that the route would take next anyway.
func (l *layout) earlyTurn(n *node, dim int, to cell) (best direction, least int) {
	best, least = local, noDetour
	consider := func(d direction, maxSteps int) {
		if cost := l.detourCost(n, d, maxSteps, dim, to[dim]); cost < least {
			best, least = d, cost
		}
	}
	isNext := true
	for later := dim + 1; later < dimensions; later++ {
		if n.cell[later] == to[later] {
			continue
		}
		usual := l.usual(later, n.cell[later], to[later])
		consider(usual, l.radix[later])
		// A route may go against its SL only where it cannot close a ring: for one step, or in a ring that is broken.
		if isNext && l.isClosed(n, later) {
			consider(usual.opposite(), 1)
		} else if isNext {
			consider(usual.opposite(), l.radix[later])
		}
		isNext = false
	}
	for later := dim + 1; later < dimensions; later++ {
		if n.cell[later] == to[later] {
			consider(plus(later), 1)
			consider(minus(later), 1)
		}
	}
	return best, least
}

// detourCost goes in direction d until a ring along dim has a switch at the coordinate, and counts the
// hops to that one. One hop is always safe, as the hop after a turn against the order has VLs of its own.
func (l *layout) detourCost(n *node, d direction, maxSteps, dim, coordinate int) int {
	for range min(maxSteps, n.reach[d]) {
		n = &l.nodes[n.peers[d]]
		if l.occupant(n.cell.with(dim, coordinate)) != graph.NoSwitch {
			return l.distance(n.cell[dim], coordinate, l.along(n, dim, coordinate))
		}
	}
	return noDetour
}
