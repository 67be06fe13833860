package auto

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// network carries this engine's methods.
type network struct{ route.Network }

// newNetwork puts each switch's hosts in order of port, which is how jobs take them.
func newNetwork(g *graph.Graph) *network {
	n := &network{*route.NewNetwork(g)}
	for _, hosts := range n.Hosts {
		slices.SortFunc(hosts, func(a, b *graph.End) int { return cmp.Compare(a.Port, b.Port) })
	}
	return n
}

// parts are sets of switches.
type parts = route.Sets[graph.SwitchID]

// joinAlong merges each of the switches with those that its arcs lead to.
func joinAlong(p parts, switches []graph.SwitchID, arcs [][]route.Arc) {
	for _, at := range switches {
		for _, a := range arcs[at] {
			p.Join(at, a.To)
		}
	}
}
