package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// peeler builds an order from the bottom up. Placing a switch forbids its turns
// between the neighbours that are left, as all of those will be above it.
type peeler struct {
	*network
	demand *demand
	placed []bool
	// holdsTogether marks switches without which those left are known to fall apart.
	holdsTogether []bool
	// loss is the demand on the turns that placing each switch now would forbid.
	loss []int64
}

// peel takes each time the switch that forbids the least demand, and of equals
// the one farthest from the top. What is left stays connected, so every switch
// has a neighbour above it. It returns the switches from the top down.
func peel(n *network, d *demand, top graph.SwitchID) []graph.SwitchID {
	p := newPeeler(n, d)
	topDown, _ := n.BreadthFirst(top)
	for left := topDown[1:]; len(left) > 0; {
		i := p.cheapest(left)
		at := left[i]
		if p.wouldSplit(at) {
			p.holdsTogether[at] = true
			continue
		}
		p.place(at)
		copy(left[i:], left[i+1:])
		left[len(left)-1] = at
		left = left[:len(left)-1]
	}
	return topDown
}

func newPeeler(n *network, d *demand) *peeler {
	p := &peeler{
		network: n, demand: d,
		placed: make([]bool, n.Size()), holdsTogether: make([]bool, n.Size()), loss: make([]int64, n.Size()),
	}
	for at := range graph.SwitchID(n.Size()) {
		p.loss[at] = d.through(at)
	}
	return p
}

// cheapest always finds one: a connected graph has two switches that it can do without, and only one is the top.
func (p *peeler) cheapest(left []graph.SwitchID) int {
	best := -1
	for i, at := range left {
		if !p.holdsTogether[at] && (best < 0 || p.loss[at] <= p.loss[left[best]]) {
			best = i
		}
	}
	return best
}

func (p *peeler) place(at graph.SwitchID) {
	for _, neighbour := range p.neighboursLeft(at) {
		p.holdsTogether[neighbour] = false
		p.loss[neighbour] -= p.demandVia(neighbour, at)
	}
	p.placed[at] = true
}

// demandVia is the demand on at's turns between one neighbour and the others that are left.
func (p *peeler) demandVia(at, neighbour graph.SwitchID) (sum int64) {
	arcs, turns := p.Arcs[at], p.demand.turns[at]
	for i := range arcs {
		if arcs[i].To != neighbour {
			continue
		}
		for j, other := range arcs {
			if !p.placed[other.To] {
				sum += turns[i*len(arcs)+j] + turns[j*len(arcs)+i]
			}
		}
	}
	return sum
}

func (p *peeler) neighboursLeft(at graph.SwitchID) (neighbours []graph.SwitchID) {
	for _, a := range p.Arcs[at] {
		if !p.placed[a.To] {
			neighbours = append(neighbours, a.To)
		}
	}
	return slices.Compact(neighbours)
}

// wouldSplit reports whether at's neighbours need it to reach each other.
func (p *peeler) wouldSplit(at graph.SwitchID) bool {
	missing, seen := p.neighboursLeft(at), slices.Clone(p.placed)
	queue := []graph.SwitchID{missing[0]}
	seen[at], seen[missing[0]] = true, true
	for i := 0; i < len(queue); i++ {
		for _, a := range p.Arcs[queue[i]] {
			if !seen[a.To] {
				seen[a.To] = true
				queue = append(queue, a.To)
			}
		}
		for seen[missing[0]] {
			if missing = missing[1:]; len(missing) == 0 {
				return false
			}
		}
	}
	return true
}
