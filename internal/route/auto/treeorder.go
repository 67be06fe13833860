package auto

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// TreeOrder is the order of a fat tree with the first leaf among some switches at the top.
// It is nil for any other fabric, if none of them is a leaf, and if its routes would be long.
func TreeOrder(g *graph.Graph, tops ...graph.SwitchID) []graph.SwitchID {
	t := findFatTree(newNetwork(g))
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(tops, func(at graph.SwitchID) bool { return t.level[at] == 0 }); i >= 0 {
		if o := newOrder(t.network, t.rank(tops[i])); t.intact || o.hasShortRoutes(t.network) {
			return o.topDown
		}
	}
	return nil
}

// rank gives an order that allows every route that climbs the levels of the tree and then descends them.
//
// Spines cannot reach each other without a turn through a leaf, so one leaf is at the top, with all its ancestors
// below it. The rest follow from the highest level down. One that has parents which damage has
// kept from the order brings them in below itself, so no switch has two of its children above it but for those of one pod.
func (t *fatTree) rank(top graph.SwitchID) []graph.SwitchID {
	topDown, isPlaced, isReached := make([]graph.SwitchID, 0, t.Size()), make([]bool, t.Size()), make([]bool, t.Size())
	reached := make([][]graph.SwitchID, len(t.tiers))
	place := func(at graph.SwitchID) {
		if !isPlaced[at] {
			topDown, isPlaced[at] = append(topDown, at), true
		}
	}
	place(top)
	for i := range t.Size() {
		for level := len(reached) - 1; i == len(topDown); {
			if len(reached[level]) == 0 {
				level--
				continue
			}
			place(reached[level][0])
			reached[level] = reached[level][1:]
		}
		for _, a := range t.Arcs[topDown[i]] {
			if level := t.level[a.To]; level > t.level[topDown[i]] {
				place(a.To)
			} else if !isReached[a.To] {
				isReached[a.To], reached[level] = true, append(reached[level], a.To)
			}
		}
	}
	return topDown
}

// topLeaf has hosts, and of those the most parents, grandparents and hosts.
func (t *fatTree) topLeaf() graph.SwitchID {
	parents, grandparents := make([]int, t.Size()), make([]int, t.Size())
	for _, tier := range slices.Backward(t.tiers) {
		for _, at := range tier {
			for parent := range t.parents(at) {
				parents[at], grandparents[at] = parents[at]+1, grandparents[at]+parents[parent]
			}
		}
	}
	return slices.MaxFunc(t.tiers[0], func(a, b graph.SwitchID) int {
		return cmp.Or(min(len(t.Hosts[a]), 1)-min(len(t.Hosts[b]), 1), parents[a]-parents[b], grandparents[a]-grandparents[b], len(t.Hosts[a])-len(t.Hosts[b]))
	})
}
