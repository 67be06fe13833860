package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// options are the first hops towards one switch. Any choice of one for each
// switch keeps to the order, so a deal may be followed wherever it names one.
type options struct {
	*fatTree
	*choices
	// listed is nil for a switch whose options are its climbs, until they are asked for. Few are.
	listed      [][]route.Arc
	mustDescend []bool
	// number is that of each channel that is an uplink, and noUplink for the rest.
	number []uint8
	// climbing has, for each number, the uplinks that lead up in the order too.
	climbing [][]uplink
	// regular has, for each number, the tree of the uplinks that are options, and a last tree with none.
	// A switch that may descend has its option there if it has only one. Any other has ib.NoRoute.
	regular []route.Tree
}

type uplink struct {
	from, to graph.SwitchID
	port     ib.PortNum
}

func newOptions(t *fatTree, o *order) *options {
	s := &options{
		fatTree: t, choices: newChoices(t.network, o), listed: make([][]route.Arc, t.Size()), mustDescend: make([]bool, t.Size()),
		number: slices.Repeat([]uint8{noUplink}, len(t.Peer)), regular: []route.Tree{make(route.Tree, t.Size())},
	}
	rank := o.ranks()
	for at := range graph.SwitchID(t.Size()) {
		for number, a := range t.uplinks[at] {
			if number == len(s.climbing) {
				s.climbing, s.regular = append(s.climbing, nil), append(s.regular, make(route.Tree, t.Size()))
			}
			if !isThere(a) {
				continue
			}
			if s.number[a.Channel] = uint8(number); rank[a.To] < rank[at] {
				s.climbing[number] = append(s.climbing[number], uplink{at, a.To, t.Port(at, a.Channel)})
			}
		}
	}
	return s
}

func (o *options) regularFor(number uint8) route.Tree {
	return o.regular[min(int(number), len(o.regular)-1)]
}

func (o *options) of(at graph.SwitchID) []route.Arc {
	if o.listed[at] == nil {
		o.listed[at] = o.findClimbs(at, 0)
	}
	return o.listed[at]
}

// pick is one of a switch's options. Consecutive draws are spread over them.
func (o *options) pick(at graph.SwitchID, draw uint32) ib.PortNum {
	if port := o.regular[draw%uint32(len(o.regular))][at]; port != ib.NoRoute {
		return port
	}
	arcs := o.of(at)
	return o.Port(at, arcs[draw%uint32(len(arcs))].Channel)
}

func (o *options) face(target graph.SwitchID) {
	o.measure(target, 0)
	clear(o.mustDescend)
	clear(o.listed)
	none := o.regularFor(noUplink)
	for at := range none {
		none[at] = ib.NoRoute
	}
	for _, at := range slices.Backward(o.above) {
		if o.mustDescend[at] || o.downHops[at] == o.hops[at] {
			if o.listed[at] = o.withDescents(at); len(o.listed[at]) == 1 {
				none[at] = o.Port(at, o.listed[at][0].Channel)
			}
		}
	}
	for number, uplinks := range o.climbing {
		copy(o.regular[number], none)
		enterClimbs(o.regular[number], uplinks, o.hops)
	}
	for _, at := range o.above {
		if o.listed[at] != nil && len(o.uplinks[at]) > 0 {
			o.enterListed(at)
		}
	}
}

// enterClimbs writes the ports of the uplinks that lead nearer, and ib.NoRoute for the rest, without a branch.
func enterClimbs(t route.Tree, uplinks []uplink, hops []int32) {
	for _, u := range uplinks {
		t[u.from] = u.port | ib.NoRoute&^ib.PortNum((hops[u.to]-hops[u.from])>>31)
	}
}

// enterListed replaces what enterClimbs wrote for a switch that may descend.
func (o *options) enterListed(at graph.SwitchID) {
	for _, t := range o.regular {
		t[at] = o.regularFor(noUplink)[at]
	}
	for _, a := range o.listed[at] {
		if number := o.number[a.Channel]; number != noUplink {
			o.regular[number][at] = o.Port(at, a.Channel)
		}
	}
}

// withDescents is called from the top down. A table cannot see where a packet came from, so a switch that any packet
// may descend to must send all packets down. One that could climb is left free to, unless there is no other way.
func (o *options) withDescents(at graph.SwitchID) []route.Arc {
	mayClimb := func(at graph.SwitchID) bool { return o.climbHops[at] == o.hops[at] && !o.mustDescend[at] }
	leadsToClimber := func(a route.Arc) bool { return mayClimb(a.To) }
	descents := o.descend[at]
	if slices.ContainsFunc(descents, leadsToClimber) {
		if harmless := slices.DeleteFunc(slices.Clone(descents), leadsToClimber); len(harmless) > 0 || mayClimb(at) {
			descents = harmless
		} else {
			descents = descents[:1]
			o.mustDescend[descents[0].To] = true
		}
	}
	if !mayClimb(at) {
		return descents
	}
	return slices.Concat(o.findClimbs(at, 0), descents)
}
