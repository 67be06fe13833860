package route

import (
	"slices"

	"weft/internal/route/graph"
)

// demand says how much host traffic would take each turn if every turn were
// allowed, and traffic were spread over all shortest paths. For a switch with
// k arcs, demand[s][i*k+j] arrives over the cable of arc i and leaves by arc j.
type demand [][]int64

const (
	// demandUnit is one route. It is large so that shares of it can be
	// integers: floating point may round differently on another manager's processor.
	demandUnit = 1 << 24
	// demandBudget bounds destinations times channels. Past it the destinations
	// are sampled, which loses little: every switch still counts as a source.
	demandBudget = 4_000_000
)

func measureDemand(n *network) demand {
	d := make(demand, n.size())
	for at, arcs := range n.arcs {
		d[at] = make([]int64, len(arcs)*len(arcs))
	}
	hosts := n.expectedHosts()
	var leaves []graph.SwitchID
	for at, count := range hosts {
		if count > 0 {
			leaves = append(leaves, graph.SwitchID(at))
		}
	}
	stride := 1 + len(leaves)*len(n.peer)/demandBudget
	for i := 0; i < len(leaves); i += stride {
		d.addTrafficTo(n, hosts, leaves[i])
	}
	return d
}

func (d demand) addTrafficTo(n *network, hosts []int64, target graph.SwitchID) {
	nearestFirst, distance := n.breadthFirst(target)
	// share is what a switch sends over each of its arcs towards the target.
	share := make([]int64, n.size())
	var inward, onward []int
	for _, at := range slices.Backward(nearestFirst[1:]) {
		arcs := n.arcs[at]
		inward, onward = inward[:0], onward[:0]
		for i, a := range arcs {
			if distance[a.to] < distance[at] {
				onward = append(onward, i)
			} else if distance[a.to] > distance[at] && share[a.to] > 0 {
				inward = append(inward, i)
			}
		}
		ways := int64(len(onward))
		share[at] = hosts[at] * hosts[target] * demandUnit / ways
		for _, i := range inward {
			part, turns := share[arcs[i].to]/ways, d[at][i*len(arcs):]
			share[at] += part
			for _, j := range onward {
				turns[j] += part
			}
		}
	}
}
