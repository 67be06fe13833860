package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// demand says how much host traffic would take each turn if every turn were
// allowed, and traffic were spread over all shortest paths.
type demand struct {
	// For a switch with k arcs, turns[s][i*k+j] arrives over the cable of arc i and leaves by arc j.
	turns [][]int64
	// hosts is how many each switch is expected to have.
	hosts []int64
	// witnesses are the destinations to judge an order by. If those of turns are a sample, these are another.
	witnesses []graph.SwitchID
}

const (
	// demandUnit is one route. It is large so that shares of it can be
	// integers: floating point may round differently on another manager's processor.
	demandUnit = 1 << 24
	// demandBudget bounds destinations times channels. Past it the destinations
	// are sampled, which loses little: every switch still counts as a source.
	demandBudget = 4_000_000
)

func measureDemand(n *network) *demand {
	d := &demand{turns: make([][]int64, n.Size()), hosts: n.expectedHosts()}
	var leaves []graph.SwitchID
	for at, arcs := range n.Arcs {
		d.turns[at] = make([]int64, len(arcs)*len(arcs))
		if d.hosts[at] > 0 {
			leaves = append(leaves, graph.SwitchID(at))
		}
	}
	stride := 1 + len(leaves)*len(n.Peer)/demandBudget
	for i := 0; i < len(leaves); i += stride {
		d.witnesses = append(d.witnesses, leaves[(i+stride/2)%len(leaves)])
		d.addTrafficTo(n, leaves[i])
	}
	return d
}

func (d *demand) through(at graph.SwitchID) (sum int64) {
	for _, traffic := range d.turns[at] {
		sum += traffic
	}
	return sum
}

func (d *demand) total() (sum int64) {
	for at := range graph.SwitchID(len(d.turns)) {
		sum += d.through(at)
	}
	return sum
}

func (d *demand) addTrafficTo(n *network, target graph.SwitchID) {
	nearestFirst, distance := n.BreadthFirst(target)
	// share is what a switch sends over each of its arcs towards the target.
	share := make([]int64, n.Size())
	var inward, onward []int
	for _, at := range slices.Backward(nearestFirst[1:]) {
		arcs := n.Arcs[at]
		inward, onward = inward[:0], onward[:0]
		for i, a := range arcs {
			if distance[a.To] < distance[at] {
				onward = append(onward, i)
			} else if distance[a.To] > distance[at] && share[a.To] > 0 {
				inward = append(inward, i)
			}
		}
		ways := int64(len(onward))
		share[at] = d.hosts[at] * d.hosts[target] * demandUnit / ways
		for _, i := range inward {
			part, turns := share[arcs[i].To]/ways, d.turns[at][i*len(arcs):]
			share[at] += part
			for _, j := range onward {
				turns[j] += part
			}
		}
	}
}
