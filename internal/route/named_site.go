package route

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/steer"
)

// site is a network with the hints that apply to it.
type site struct {
	*network
	hints *steer.Hints
	index *steer.Index
	// searched lists each switch's arcs in the order in which they are tried: that of the hints, else of port.
	searched [][]arc
	// origin is the switch that each channel leaves.
	origin []graph.SwitchID
	// outward lists the switches from the hub on, and offHub gives each one's place in that list.
	outward []graph.SwitchID
	offHub  []int
	// senders is scratch space.
	senders []int64
}

func newSite(g *graph.Graph, hints *steer.Hints) *site {
	s := &site{network: newNetwork(g), hints: hints, index: steer.NewIndex(g), searched: make([][]arc, len(g.Switches))}
	s.outward, _ = s.breadthFirst(s.hub())
	s.offHub, s.senders = placesIn(s.outward), make([]int64, s.size())
	listed := make([][]uint64, s.size())
	for at, ports := range s.index.Switches(hints.Search) {
		if listed[at] == nil {
			listed[at] = ports
		}
	}
	for at, arcs := range s.arcs {
		s.origin = append(s.origin, slices.Repeat([]graph.SwitchID{graph.SwitchID(at)}, len(g.Switches[at].Links))...)
		turn := func(a arc) int {
			port := s.port(graph.SwitchID(at), a.channel)
			if i := slices.Index(listed[at], uint64(port)); i >= 0 {
				return i
			}
			return len(listed[at]) + int(port)
		}
		s.searched[at] = slices.SortedFunc(slices.Values(arcs), func(a, b arc) int { return cmp.Compare(turn(a), turn(b)) })
	}
	return s
}

// weights is the cost of each channel, or nil if the hints give none.
func (s *site) weights() []int32 {
	if len(s.hints.Weights.All()) == 0 {
		return nil
	}
	weights := slices.Repeat([]int32{1}, len(s.peer))
	for at, values := range s.index.Switches(s.hints.Weights) {
		weights[s.first[at]+channel(values[0])] = int32(values[1])
	}
	return weights
}

// hostsFirst lists the Ends, those of one switch together, and the hosts in order of port before all others.
func (s *site) hostsFirst() []*graph.End {
	ends := make([]*graph.End, 0, len(s.Ends))
	for _, at := range s.leaves {
		ends = append(ends, byPort(s.hosts[at])...)
	}
	return append(ends, slices.Concat(s.agents...)...)
}

func byPort(ends []*graph.End) []*graph.End {
	return slices.SortedFunc(slices.Values(ends), func(a, b *graph.End) int { return cmp.Compare(a.Port, b.Port) })
}

// listedFirst is hostsFirst, after the Ends of the routing order file.
func (s *site) listedFirst() []*graph.End {
	listed := s.hints.Order.Positions()
	turn := func(end *graph.End) int {
		if i, ok := listed[end.GUID]; ok {
			return i
		}
		return len(s.hints.Order.All())
	}
	return slices.SortedStableFunc(slices.Values(s.hostsFirst()), func(a, b *graph.End) int { return cmp.Compare(turn(a), turn(b)) })
}

// chooser gives each switch of a fan its port in t, which leads to an End.
// Siblings are the trees of that End's lower LIDs.
type chooser func(f *fan, to *graph.End, t tree, siblings []tree)

// plant gives each LID of the Ends a tree, in their order. An End that is
// not balanced shares the tree of a host at its switch, and so adds no turns.
func (s *site) plant(trees *forest, ends []*graph.End, rule turnRule, choose chooser) {
	f := &fan{target: graph.NoSwitch, next: make([][]arc, s.size())}
	for _, end := range ends {
		if !s.isBalanced(end) && s.share(trees, end) {
			continue
		}
		if end.Switch != f.target {
			f.aim(end.Switch, rule)
		}
		var siblings []tree
		for offset := range end.LMC.Count() {
			t := trees.tree(end.LID + ib.LID(offset))
			t[end.Switch] = end.Port
			choose(f, end, t, siblings)
			siblings = append(siblings, t)
		}
	}
}

func (s *site) share(trees *forest, end *graph.End) bool {
	hosts := s.hosts[end.Switch]
	if len(hosts) == 0 || trees.tree(hosts[0].LID)[end.Switch] == ib.NoRoute {
		return false
	}
	for offset := range end.LMC.Count() {
		t := trees.tree(end.LID + ib.LID(offset))
		copy(t, trees.tree(hosts[0].LID))
		t[end.Switch] = end.Port
	}
	return true
}

// exit is the channel by which a tree leaves a switch that is not its target.
func (s *site) exit(t tree, at graph.SwitchID) channel { return s.first[at] + channel(t[at]) }

// SwitchName is how messages name a switch.
func SwitchName(g *graph.Graph, at graph.SwitchID) string {
	return fmt.Sprintf("%q (%v)", g.Switches[at].Description, g.Switches[at].GUID)
}
