package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// eachTree yields the tree of every owned LID.
func (s *site) eachTree(trees *forest) func(yield func(*graph.End, tree) bool) {
	return func(yield func(*graph.End, tree) bool) {
		for i := range s.Ends {
			end := &s.Ends[i]
			for offset := range end.LMC.Count() {
				if !yield(end, trees.tree(end.LID+ib.LID(offset))) {
					return
				}
			}
		}
	}
}

// beyond is the switch that a tree leads to next, or graph.NoSwitch. The tree may hold anything.
func (s *site) beyond(t tree, at graph.SwitchID) graph.SwitchID {
	if c := s.exit(t, at); c < s.first[at+1] {
		return s.peer[c]
	}
	return graph.NoSwitch
}

// turnsOf has, for each channel, the ports to switches by which some tree goes on after it.
func (s *site) turnsOf(trees *forest) []graph.PortSet {
	turns := make([]graph.PortSet, len(s.peer))
	for _, t := range s.eachTree(trees) {
		for at := range graph.SwitchID(s.size()) {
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
func (s *site) orderOf(trees *forest) []graph.SwitchID {
	turns, placed := s.turnsOf(trees), make([]bool, s.size())
	isPassed := func(at graph.SwitchID) bool {
		for _, a := range s.arcs[at] {
			if placed[a.to] {
				continue
			}
			for out := range turns[s.reverse(at, a)].All {
				if !placed[s.peer[s.first[at]+channel(out)]] {
					return true
				}
			}
		}
		return false
	}
	var bottomUp []graph.SwitchID
	for before := -1; before < len(bottomUp); {
		before = len(bottomUp)
		for at := range graph.SwitchID(s.size()) {
			isLast := len(bottomUp) == s.size()-1
			if !placed[at] && !isPassed(at) && (isLast || slices.ContainsFunc(s.arcs[at], func(a arc) bool { return !placed[a.to] })) {
				placed[at], bottomUp = true, append(bottomUp, at)
			}
		}
	}
	if len(bottomUp) < s.size() {
		return nil
	}
	slices.Reverse(bottomUp)
	return bottomUp
}

// reverse is the other direction of a switch's arc.
func (s *site) reverse(at graph.SwitchID, a arc) channel {
	return s.first[a.to] + channel(s.Switches[at].Links[s.port(at, a.channel)].PeerPort)
}
