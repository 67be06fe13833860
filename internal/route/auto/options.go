package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// options are the first hops towards the switch that the choices are aimed at. Any
// choice of one for each switch keeps to the order, so a deal may be followed wherever it names one.
type options struct {
	*fatTree
	*choices
	of          [][]route.Arc
	mustDescend []bool
	// number is that of each channel that is an uplink, and noUplink for the rest.
	number []uint8
	// regular has, for each number, the tree of the uplinks that are options, and a last tree with none.
	// Any other switch has its only option there, or else ib.NoRoute.
	regular []route.Tree
}

func newOptions(t *fatTree, c *choices) *options {
	o := &options{fatTree: t, choices: c, of: make([][]route.Arc, t.Size()), mustDescend: make([]bool, t.Size())}
	o.number, o.regular = slices.Repeat([]uint8{noUplink}, len(t.Peer)), []route.Tree{make(route.Tree, t.Size())}
	for _, uplinks := range t.uplinks {
		for number, a := range uplinks {
			if isThere(a) {
				o.number[a.Channel] = uint8(number)
			}
		}
		for len(o.regular) <= len(uplinks) {
			o.regular = append(o.regular, make(route.Tree, t.Size()))
		}
	}
	return o
}

func (o *options) regularFor(number uint8) route.Tree {
	return o.regular[min(int(number), len(o.regular)-1)]
}

// face follows aim.
func (o *options) face() {
	clear(o.mustDescend)
	forced := o.regularFor(noUplink)
	for _, at := range o.topDown {
		arcs := o.find(at)
		if o.of[at], forced[at] = arcs, ib.NoRoute; len(arcs) == 1 {
			forced[at] = o.Port(at, arcs[0].Channel)
		}
	}
	for _, t := range o.regular {
		copy(t, forced)
	}
	for at, arcs := range o.of {
		if len(o.uplinks[at]) == 0 {
			continue
		}
		for _, a := range arcs {
			if number := o.number[a.Channel]; number != noUplink {
				o.regular[number][at] = o.Port(graph.SwitchID(at), a.Channel)
			}
		}
	}
}

// find is called from the top down. A table cannot see where a packet came from, so a switch that any packet may
// descend to must send all packets down. One that could climb is left free to, unless there is no other way.
func (o *options) find(at graph.SwitchID) []route.Arc {
	climbs, descents := o.climb[at], o.descend[at]
	if o.mustDescend[at] {
		climbs = nil
	} else if o.downHops[at] > o.hops[at] {
		return climbs
	}
	couldClimb := func(a route.Arc) bool { return len(o.climb[a.To]) > 0 && !o.mustDescend[a.To] }
	if slices.ContainsFunc(descents, couldClimb) {
		if harmless := slices.DeleteFunc(slices.Clone(descents), couldClimb); len(harmless)+len(climbs) > 0 {
			descents = harmless
		} else {
			descents = descents[:1]
			o.mustDescend[descents[0].To] = true
		}
	}
	if len(climbs) == 0 {
		return descents
	}
	return slices.Concat(climbs, descents)
}
