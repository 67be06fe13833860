package auto

import (
	"iter"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

func (t *fatTree) findTiers() bool {
	known, looksLikeLeaf := t.guessLeaves()
	var leaves []graph.SwitchID
	for at, hosts := range t.Hosts {
		if at == int(known) || len(hosts) > 2 && 2*len(hosts) >= len(t.Hosts[known]) {
			leaves = append(leaves, graph.SwitchID(at))
		}
	}
	// Those that are well filled with hosts vouch for the rest.
	t.rise(leaves)
	shared := make([]int32, t.Size())
	for at := range graph.SwitchID(t.Size()) {
		if t.level[at] == 2 && t.hasSibling(at, shared) || t.level[at] > 2 && looksLikeLeaf[at] {
			leaves = append(leaves, at)
		}
	}
	// Where most switches have hosts, as in a torus, none is a leaf.
	for _, isMisplaced := range []func(graph.SwitchID) bool{t.isAmongItsLevel, t.hangsFromAbove} {
		t.rise(leaves)
		leaves = slices.DeleteFunc(leaves, isMisplaced)
	}
	t.rise(leaves)
	return len(t.tiers) > 1
}

// hasSibling reports whether a leaf shares most of a switch's neighbours. A core's are in different pods. shared is scratch space.
func (t *fatTree) hasSibling(at graph.SwitchID, shared []int32) bool {
	clear(shared)
	for _, a := range t.Arcs[at] {
		for i, b := range t.Arcs[a.To] {
			if t.level[b.To] == 0 && (i == 0 || t.Arcs[a.To][i-1].To != b.To) {
				if shared[b.To]++; 3*int(shared[b.To]) > 2*len(t.Arcs[at]) {
					return true
				}
			}
		}
	}
	return false
}

// rise takes a switch's distance from the nearest leaf as its level.
func (t *fatTree) rise(leaves []graph.SwitchID) {
	t.level, t.tiers = slices.Repeat([]int{route.Far}, t.Size()), nil
	for _, at := range leaves {
		t.level[at] = 0
	}
	for tier := slices.Clone(leaves); len(tier) > 0; {
		slices.Sort(tier)
		t.tiers, tier = append(t.tiers, tier), nil
		for _, at := range t.tiers[len(t.tiers)-1] {
			for _, a := range t.Arcs[at] {
				if t.level[a.To] == route.Far {
					t.level[a.To], tier = len(t.tiers), append(tier, a.To)
				}
			}
		}
	}
}

// parents yields each neighbour on the next level once.
func (t *fatTree) parents(at graph.SwitchID) iter.Seq[graph.SwitchID] {
	return func(yield func(graph.SwitchID) bool) {
		for i, a := range t.Arcs[at] {
			if t.level[a.To] > t.level[at] && (i == 0 || t.Arcs[at][i-1].To != a.To) && !yield(a.To) {
				return
			}
		}
	}
}

// isAmongItsLevel reports whether over three fifths of a switch's cables stay on its level.
func (t *fatTree) isAmongItsLevel(at graph.SwitchID) bool {
	return t.mostly(at, func(to graph.SwitchID) bool { return t.level[to] == t.level[at] })
}

// hangsFromAbove finds a leaf that is cabled to cores, as storage often is. It would pull them down among the spines.
func (t *fatTree) hangsFromAbove(leaf graph.SwitchID) bool { return t.mostly(leaf, t.isAmongItsLevel) }

func (t *fatTree) mostly(at graph.SwitchID, holds func(neighbour graph.SwitchID) bool) bool {
	count := 0
	for _, a := range t.Arcs[at] {
		if holds(a.To) {
			count++
		}
	}
	return 5*count > 3*len(t.Arcs[at])
}
