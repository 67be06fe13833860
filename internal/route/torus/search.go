package torus

import (
	"slices"

	"weft/internal/route/graph"
)

// A search gives up after this many placements. A torus that can be routed takes one or two for each switch.
const (
	baseEffort      = 5000
	effortPerSwitch = 20
)

// puzzle is what a search starts from.
type puzzle struct {
	// grid has no cable across the dateline of a mesh.
	grid
	pins  []fixed
	peers [][]graph.SwitchID
}

// search looks for the ways to give every switch a cell such that all cables join adjacent cells.
// It places each switch that has one choice, and then tries the choices of the one that has fewest.
type search struct {
	puzzle
	cells    []cell
	isPlaced []bool
	isTaken  []bool
	// trail has the placed switches in order, so that a wrong choice can be undone.
	trail  []graph.SwitchID
	effort int

	// found has up to two solutions, which is enough to show that the cables leave a doubt.
	found [][]cell
	// stuck is the switch that had no cell in the attempt that got furthest, and furthest is how many that placed.
	stuck    graph.SwitchID
	furthest int
}

// fixed is a pin whose switch has been found.
type fixed struct {
	at   graph.SwitchID
	cell cell
}

func (p puzzle) allowance() int { return baseEffort + effortPerSwitch*len(p.peers) }

func (p puzzle) solve() *search {
	n := len(p.peers)
	s := &search{
		puzzle: p, cells: make([]cell, n), isPlaced: make([]bool, n), isTaken: make([]bool, p.size()),
		effort: p.allowance(), stuck: p.pins[0].at,
	}
	for _, pin := range p.pins {
		s.put(pin.at, pin.cell)
	}
	s.extend(0)
	return s
}

func (s *search) put(at graph.SwitchID, c cell) {
	s.cells[at], s.isPlaced[at], s.isTaken[s.index(c)] = c, true, true
	s.trail = append(s.trail, at)
	s.effort--
}

func (s *search) undo(keep int) {
	for _, at := range s.trail[keep:] {
		s.isPlaced[at], s.isTaken[s.index(s.cells[at])] = false, false
	}
	s.trail = s.trail[:keep]
}

// extend goes on from the switches at trail[fresh:].
func (s *search) extend(fresh int) {
	if !s.placeForced(fresh) {
		return
	}
	if len(s.trail) == len(s.peers) {
		s.found = append(s.found, slices.Clone(s.cells))
		return
	}
	at, choices := s.tightest()
	if len(choices) == 0 {
		s.noteStuck(at)
	}
	keep := len(s.trail)
	for _, c := range choices {
		if len(s.found) < 2 && s.effort > 0 {
			s.put(at, c)
			s.extend(keep)
			s.undo(keep)
		}
	}
}

// placeForced returns false if it meets a switch that fits nowhere.
func (s *search) placeForced(fresh int) bool {
	var buffer [directions]cell
	for ; fresh < len(s.trail); fresh++ {
		for _, peer := range s.peers[s.trail[fresh]] {
			if s.isPlaced[peer] {
				continue
			}
			switch choices := s.choices(peer, s.trail[fresh], buffer[:0]); len(choices) {
			case 0:
				s.noteStuck(peer)
				return false
			case 1:
				s.put(peer, choices[0])
			}
		}
	}
	return true
}

// tightest has no choices if a switch fits nowhere, or if no cable leads to those that are left.
func (s *search) tightest() (graph.SwitchID, []cell) {
	var buffer [directions]cell
	var fewest []cell
	best, least := graph.SwitchID(slices.Index(s.isPlaced, false)), len(buffer)+1
	// The latest switches come first, so that a wrong choice is refuted before an unrelated one is made.
	for _, placed := range slices.Backward(s.trail) {
		for _, peer := range s.peers[placed] {
			if s.isPlaced[peer] {
				continue
			}
			if choices := s.choices(peer, placed, buffer[:0]); len(choices) < least {
				best, least, fewest = peer, len(choices), append(fewest[:0], choices...)
			}
			if least <= 1 {
				return best, fewest
			}
		}
	}
	return best, fewest
}

// choices appends the free cells that are adjacent to all of a switch's placed peers, of which beside is one.
func (s *search) choices(at, beside graph.SwitchID, cells []cell) []cell {
	for d := range directions {
		c := s.step(s.cells[beside], d)
		isFar := func(peer graph.SwitchID) bool { return s.isPlaced[peer] && !s.adjacent(c, s.cells[peer]) }
		if !s.isTaken[s.index(c)] && !slices.Contains(cells, c) && !slices.ContainsFunc(s.peers[at], isFar) {
			cells = append(cells, c)
		}
	}
	return cells
}

func (s *search) noteStuck(at graph.SwitchID) {
	if len(s.trail) > s.furthest {
		s.stuck, s.furthest = at, len(s.trail)
	}
}
