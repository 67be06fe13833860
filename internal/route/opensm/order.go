package opensm

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// eachTree yields the tree of every owned LID.
func (s *site) eachTree(trees *route.Forest) func(yield func(*graph.End, route.Tree) bool) {
	return func(yield func(*graph.End, route.Tree) bool) {
		for i := range s.Ends {
			end := &s.Ends[i]
			for offset := range end.LMC.Count() {
				if !yield(end, trees.Tree(end.LID+ib.LID(offset))) {
					return
				}
			}
		}
	}
}

// beyond is the switch that a tree leads to next, or graph.NoSwitch. The tree may hold anything.
func (s *site) beyond(t route.Tree, at graph.SwitchID) graph.SwitchID {
	if c := s.exit(t, at); c < s.First[at+1] {
		return s.Peer[c]
	}
	return graph.NoSwitch
}

// turnsOf has, for each channel, the ports to switches by which some tree goes on after it.
func (s *site) turnsOf(trees *route.Forest) []graph.PortSet {
	turns := make([]graph.PortSet, len(s.Peer))
	for _, t := range s.eachTree(trees) {
		for at := range graph.SwitchID(s.Size()) {
			if via := s.beyond(t, at); via != graph.NoSwitch && s.beyond(t, via) != graph.NoSwitch {
				turns[s.exit(t, at)].Add(t[via])
			}
		}
	}
	return turns
}

// orderOf finds an order in which no tree climbs after it has descended, or gives nil.
//
// The bottom can be any switch at which no route turns between two others that
// are left. Taking one away never stops another, so any choice will do.
func (s *site) orderOf(trees *route.Forest) []graph.SwitchID {
	turns, placed := s.turnsOf(trees), make([]bool, s.Size())
	isPassed := func(at graph.SwitchID) bool {
		for _, a := range s.Arcs[at] {
			if placed[a.To] {
				continue
			}
			for out := range turns[s.reverse(at, a)].All {
				if !placed[s.Peer[s.First[at]+route.Channel(out)]] {
					return true
				}
			}
		}
		return false
	}
	var bottomUp []graph.SwitchID
	for before := -1; before < len(bottomUp); {
		before = len(bottomUp)
		for at := range graph.SwitchID(s.Size()) {
			isLast := len(bottomUp) == s.Size()-1
			if !placed[at] && !isPassed(at) && (isLast || slices.ContainsFunc(s.Arcs[at], func(a route.Arc) bool { return !placed[a.To] })) {
				placed[at], bottomUp = true, append(bottomUp, at)
			}
		}
	}
	if len(bottomUp) < s.Size() {
		return nil
	}
	slices.Reverse(bottomUp)
	return bottomUp
}

// reverse is the other direction of a switch's arc.
func (s *site) reverse(at graph.SwitchID, a route.Arc) route.Channel {
	return s.First[a.To] + route.Channel(s.Switches[at].Links[s.Port(at, a.Channel)].PeerPort)
}
