package route

import "weft/internal/route/graph"

// parts divides the switches into sets, each named after its lowest member. It is a union-find forest.
type parts []graph.SwitchID

func newParts(size int) parts {
	p := make(parts, size)
	for at := range p {
		p[at] = graph.SwitchID(at)
	}
	return p
}

func (p parts) find(at graph.SwitchID) graph.SwitchID {
	for p[at] != at {
		p[at] = p[p[at]]
		at = p[at]
	}
	return at
}

// joinAlong merges each of the switches with those that its arcs lead to.
func (p parts) joinAlong(switches []graph.SwitchID, arcs [][]arc) {
	for _, at := range switches {
		for _, a := range arcs[at] {
			one, other := p.find(at), p.find(a.to)
			p[max(one, other)] = min(one, other)
		}
	}
}
