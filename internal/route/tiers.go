package route

import (
	"iter"
	"slices"

	"weft/internal/route/graph"
)

func (t *fatTree) findTiers() bool {
	known, looksLikeLeaf := t.guessLeaves()
	var leaves []graph.SwitchID
	for at, hosts := range t.hosts {
		if at == int(known) || len(hosts) > 2 && 2*len(hosts) >= len(t.hosts[known]) {
			leaves = append(leaves, graph.SwitchID(at))
		}
	}
	// Those that are well filled with hosts vouch for the rest.
	t.rise(leaves)
	for at := range graph.SwitchID(t.size()) {
		if t.level[at] == 2 && t.hasSibling(at) || t.level[at] > 2 && looksLikeLeaf[at] {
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

// hasSibling reports whether a leaf shares most of a switch's neighbours. A core's are in different pods.
func (t *fatTree) hasSibling(at graph.SwitchID) bool {
	shared := map[graph.SwitchID]int{}
	for _, a := range t.arcs[at] {
		for i, b := range t.arcs[a.to] {
			if t.level[b.to] == 0 && (i == 0 || t.arcs[a.to][i-1].to != b.to) {
				if shared[b.to]++; 3*shared[b.to] > 2*len(t.arcs[at]) {
					return true
				}
			}
		}
	}
	return false
}

// rise takes a switch's distance from the nearest leaf as its level.
func (t *fatTree) rise(leaves []graph.SwitchID) {
	t.level, t.tiers = slices.Repeat([]int{far}, t.size()), nil
	for _, at := range leaves {
		t.level[at] = 0
	}
	for tier := slices.Clone(leaves); len(tier) > 0; {
		slices.Sort(tier)
		t.tiers, tier = append(t.tiers, tier), nil
		for _, at := range t.tiers[len(t.tiers)-1] {
			for _, a := range t.arcs[at] {
				if t.level[a.to] == far {
					t.level[a.to], tier = len(t.tiers), append(tier, a.to)
				}
			}
		}
	}
}

// parents yields each neighbour on the next level once.
func (t *fatTree) parents(at graph.SwitchID) iter.Seq[graph.SwitchID] {
	return func(yield func(graph.SwitchID) bool) {
		for i, a := range t.arcs[at] {
			if t.level[a.to] > t.level[at] && (i == 0 || t.arcs[at][i-1].to != a.to) && !yield(a.to) {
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
	for _, a := range t.arcs[at] {
		if holds(a.to) {
			count++
		}
	}
	return 5*count > 3*len(t.arcs[at])
}
