package auto

import (
	"weft/internal/route"
	"weft/internal/route/graph"
)

// network carries this engine's methods.
type network struct{ route.Network }

func newNetwork(g *graph.Graph) *network { return &network{*route.NewNetwork(g)} }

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
