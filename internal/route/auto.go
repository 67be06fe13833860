// Package route computes unicast forwarding tables. It does no I/O.
package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Auto routes every End to every other, balanced and with no credit loop on one VL.
func Auto(g *graph.Graph) graph.Tables {
	n := newNetwork(g)
	b := newBalancer(n, chooseOrder(n))
	tables := make(graph.Tables, n.size())
	top := int(g.TopLID())
	for at := range tables {
		tables[at] = slices.Repeat([]ib.PortNum{ib.NoRoute}, top+1)
	}
	price, t := make([]int64, len(n.peer)), make(tree, n.size())
	for at := range g.Switches {
		b.aim(graph.SwitchID(at))
		for _, end := range slices.Concat(n.hosts[at], n.agents[at]) {
			for offset := range end.LMC.Count() {
				b.grow(t, price)
				if end.Kind == graph.Host {
					b.charge(t, price, 1)
				}
				t[at] = end.Port
				for from, port := range t {
					tables[from][int(end.LID)+offset] = port
				}
			}
		}
	}
	return tables
}
