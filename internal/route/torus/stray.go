package torus

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// The hunt for stray cables may cost as much as this many searches that give up.
const huntEffort = 20

// cable joins two switches.
type cable [2]graph.SwitchID

// lead is a search that failed without some cables.
type lead struct {
	*search
	// losers are the ends of those. No switch loses two cables, or leaving out sound ones could make a wrong cell fit.
	losers []graph.SwitchID
}

// withSpareCables follows a search that found nothing. It returns one that succeeds if some cables stay unused, or nil.
// It leaves out one cable after another near where the search got stuck, and follows up the attempts that get furthest.
func (s *search) withSpareCables() *search {
	if closed := s.asTorus(); closed != nil {
		return closed
	}
	leads := []lead{{search: s}}
	for effort := huntEffort * s.allowance(); len(leads) > 0; {
		best := leads[0]
		leads = leads[1:]
		for _, suspect := range best.suspects() {
			next := best.without(suspect).solve()
			if len(next.found) > 0 && s.isPlausible(next.found[0]) {
				return next
			}
			if effort -= len(s.peers) + next.allowance() - next.effort; effort < 0 {
				return nil
			}
			if len(next.found) == 0 && next.stuck != best.stuck {
				leads = append(leads, lead{next, slices.Concat(best.losers, suspect[:])})
			}
		}
		slices.SortStableFunc(leads, func(a, b lead) int { return cmp.Compare(b.furthest, a.furthest) })
	}
	return nil
}

// isPlausible reports whether each unused cable has an end on a switch that lacks no other.
// If both lack one, it is as likely that a switch has the wrong cell, or the file the wrong radix.
func (p puzzle) isPlausible(cells []cell) bool {
	lacksCable := func(at graph.SwitchID) bool {
		for d := range directions {
			next := p.step(cells[at], d)
			if p.adjacent(cells[at], next) && !slices.ContainsFunc(p.peers[at], func(peer graph.SwitchID) bool { return cells[peer] == next }) {
				return true
			}
		}
		return false
	}
	for at, peers := range p.peers {
		for _, peer := range peers {
			if !p.adjacent(cells[at], cells[peer]) && lacksCable(graph.SwitchID(at)) && lacksCable(peer) {
				return false
			}
		}
	}
	return true
}

// asTorus is for a torus that the file runs as a mesh. The seed of a mesh is too small for a ring of 4.
func (s *search) asTorus() *search {
	p := s.puzzle
	for dim, radix := range p.radix {
		p.isMesh[dim] = p.isMesh[dim] && radix == 4
	}
	if closed := p.solve(); len(closed.found) > 0 {
		return closed
	}
	return nil
}

// suspects are the cables of the switch that is stuck, and then those of its peers.
func (l lead) suspects() []cable {
	var cables []cable
	for _, a := range append([]graph.SwitchID{l.stuck}, l.peers[l.stuck]...) {
		for _, b := range l.peers[a] {
			if b != l.stuck && !slices.Contains(l.losers, a) && !slices.Contains(l.losers, b) {
				cables = append(cables, cable{a, b})
			}
		}
	}
	return cables
}

func (p puzzle) without(c cable) puzzle {
	p.peers = slices.Clone(p.peers)
	for i, at := range c {
		p.peers[at] = slices.DeleteFunc(slices.Clone(p.peers[at]), func(peer graph.SwitchID) bool { return peer == c[1-i] })
	}
	return p
}
