package multicast

import (
	"math"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// spanning is one MLID's spanning tree, worked out only where it is asked for.
//
// Its trunk is a cheapest climb from a leaf to the top, drawn by lot. Every
// other switch climbs to the trunk as cheaply as it can. In a fat tree that
// gathers the MLID on one switch of the highest level.
type spanning struct {
	*Router
	mlid ib.LID
}

// mark is what is known of a switch while one tree is built.
type mark struct {
	stamp uint64
	// isPlaced says that parent, and cost, which is that of reaching the trunk, are known.
	isPlaced bool
	parent   *climb
	cost     int64
	// twig is one more than the switch's index among the twigs, or 0.
	twig int
}

func (r *Router) mark(at graph.SwitchID) *mark {
	m := &r.marks[at]
	if m.stamp != r.stamp {
		*m = mark{stamp: r.stamp}
	}
	return m
}

func (s spanning) placeTrunk() {
	at, best := s.top, uint64(0)
	for _, foot := range s.feet {
		if lot := s.lot(foot); lot >= best {
			at, best = foot, lot
		}
	}
	for at != s.top {
		m := s.mark(at)
		m.parent, _ = s.cheapest(at, func(above graph.SwitchID) int64 { return s.depth[above] })
		m.isPlaced, at = true, m.parent.to
	}
	s.mark(s.top).isPlaced = true
}

func (s spanning) place(at graph.SwitchID) *mark {
	m := s.mark(at)
	if !m.isPlaced {
		m.parent, m.cost = s.cheapest(at, func(above graph.SwitchID) int64 { return s.place(above).cost })
		m.isPlaced = true
	}
	return m
}

// cheapest breaks ties by a lot that belongs to the switch above, so that neighbours choose alike.
func (s spanning) cheapest(at graph.SwitchID, onward func(graph.SwitchID) int64) (best *climb, least int64) {
	least = math.MaxInt64
	for i := range s.climbs[at] {
		c := &s.climbs[at][i]
		if cost := c.cost + onward(c.to); cost < least || cost == least && s.outdraws(c, best) {
			best, least = c, cost
		}
	}
	return best, least
}

func (s spanning) outdraws(a, b *climb) bool {
	if a.to != b.to {
		return s.lot(a.to) > s.lot(b.to)
	}
	lot := s.lot(a.to)
	return scramble(lot+uint64(a.peerPort)) > scramble(lot+uint64(b.peerPort))
}

// lot depends on the GUID and not on the index, so losing one switch leaves the draws among the others as they were.
func (s spanning) lot(at graph.SwitchID) uint64 {
	return scramble(scramble(uint64(s.g.Switches[at].GUID)) + uint64(s.mlid))
}

// scramble turns neighbouring numbers into unrelated ones.
func scramble(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * odd
	x = (x ^ x>>29) * odd
	return x ^ x>>32
}
