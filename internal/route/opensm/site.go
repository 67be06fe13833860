package opensm

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// site is a network with the hints that apply to it.
type site struct {
	*route.Network
	hints *inputs.Hints
	index *inputs.Index
	// searched lists each switch's arcs in the order in which they are tried: that of the hints, else of port.
	searched [][]route.Arc
	// origin is the switch that each channel leaves.
	origin []graph.SwitchID
	// outward lists the switches from the hub on, and offHub gives each one's place in that list.
	outward []graph.SwitchID
	offHub  []int
	// senders is scratch space.
	senders []int64
}

func newSite(g *graph.Graph, hints *inputs.Hints) *site {
	s := &site{Network: route.NewNetwork(g), hints: hints, index: inputs.NewIndex(g), searched: make([][]route.Arc, len(g.Switches))}
	s.outward, _ = s.BreadthFirst(s.hub())
	s.offHub, s.senders = placesIn(s.outward), make([]int64, s.Size())
	listed := make([][]uint64, s.Size())
	for at, ports := range s.index.Switches(hints.Search) {
		if listed[at] == nil {
			listed[at] = ports
		}
	}
	for at, arcs := range s.Arcs {
		s.origin = append(s.origin, slices.Repeat([]graph.SwitchID{graph.SwitchID(at)}, len(g.Switches[at].Links))...)
		turn := func(a route.Arc) int {
			port := s.Port(graph.SwitchID(at), a.Channel)
			if i := slices.Index(listed[at], uint64(port)); i >= 0 {
				return i
			}
			return len(listed[at]) + int(port)
		}
		s.searched[at] = slices.SortedFunc(slices.Values(arcs), func(a, b route.Arc) int { return cmp.Compare(turn(a), turn(b)) })
	}
	return s
}

// weights is the cost of each channel, or nil if the hints give none.
func (s *site) weights() []int32 {
	if len(s.hints.Weights.All()) == 0 {
		return nil
	}
	weights := slices.Repeat([]int32{1}, len(s.Peer))
	for at, values := range s.index.Switches(s.hints.Weights) {
		weights[s.First[at]+route.Channel(values[0])] = int32(values[1])
	}
	return weights
}

// hostsFirst lists the Ends, those of one switch together, and the hosts in order of port before all others.
func (s *site) hostsFirst() []*graph.End {
	ends := make([]*graph.End, 0, len(s.Ends))
	for _, at := range s.Leaves {
		ends = append(ends, byPort(s.Hosts[at])...)
	}
	return append(ends, slices.Concat(s.Agents...)...)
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
type chooser func(f *fan, to *graph.End, t route.Tree, siblings []route.Tree)

// plant gives each LID of the Ends a tree, in their order. An End that is
// not balanced shares the tree of a host at its switch, and so adds no turns.
func (s *site) plant(trees *route.Forest, ends []*graph.End, rule turnRule, choose chooser) {
	f := &fan{target: graph.NoSwitch, next: make([][]route.Arc, s.Size())}
	for _, end := range ends {
		if !s.isBalanced(end) && s.share(trees, end) {
			continue
		}
		if end.Switch != f.target {
			f.aim(end.Switch, rule)
		}
		var siblings []route.Tree
		for offset := range end.LMC.Count() {
			t := trees.Tree(end.LID + ib.LID(offset))
			t[end.Switch] = end.Port
			choose(f, end, t, siblings)
			siblings = append(siblings, t)
		}
	}
}

func (s *site) share(trees *route.Forest, end *graph.End) bool {
	hosts := s.Hosts[end.Switch]
	if len(hosts) == 0 || trees.Tree(hosts[0].LID)[end.Switch] == ib.NoRoute {
		return false
	}
	for offset := range end.LMC.Count() {
		t := trees.Tree(end.LID + ib.LID(offset))
		copy(t, trees.Tree(hosts[0].LID))
		t[end.Switch] = end.Port
	}
	return true
}

// exit is the channel by which a tree leaves a switch that is not its target.
func (s *site) exit(t route.Tree, at graph.SwitchID) route.Channel {
	return s.First[at] + route.Channel(t[at])
}
