package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// isIntact reports whether all switches of a level have the same uplinks at the same rate, there
// is no other cable, and hosts are on leaves alone. Any of them may be missing.
func (t *fatTree) isIntact() bool {
	var numbered int64
	for _, tier := range t.tiers[:len(t.tiers)-1] {
		model := t.uplinks[tier[0]]
		for _, at := range tier {
			if len(model) == 0 || !slices.Equal(t.parentOf[at], t.parentOf[tier[0]]) {
				return false
			}
			for _, a := range t.uplinks[at] {
				if a.To == graph.NoSwitch || t.Link(at, a).Rate.Mbps() != t.Link(tier[0], model[0]).Rate.Mbps() {
					return false
				}
				numbered++
			}
		}
	}
	return 2*numbered == t.ArcCount() && !slices.ContainsFunc(t.Leaves, func(at graph.SwitchID) bool { return t.level[at] > 0 }) && t.climbsMeet()
}

// climbsMeet checks that one sequence of parents leads to one switch from all leaves of a pod,
// which is a part that holds together without the levels above. Below the highest level, no other sequence leads there.
func (t *fatTree) climbsMeet() bool {
	type place struct {
		pod, from graph.SwitchID
		parent    int
	}
	// A sequence is named after the first switch that it was seen to lead to.
	sequence, pods := make([]graph.SwitchID, t.Size()), route.NewSets[graph.SwitchID](t.Size())
	for level, tier := range t.tiers[:len(t.tiers)-1] {
		parents := t.parentOf[tier[0]]
		joinAlong(pods, tier, t.uplinks)
		names, holder, isNamed := map[place]graph.SwitchID{}, map[place]graph.SwitchID{}, make([]bool, t.Size())
		for _, at := range tier {
			for parent, a := range t.uplinks[at][:slices.Max(parents)+1] {
				name := firstSeen(names, place{from: sequence[at], parent: parent}, a.To)
				if firstSeen(holder, place{pod: pods.Find(at), from: sequence[at], parent: parent}, a.To) != a.To ||
					isNamed[a.To] && sequence[a.To] != name && level+2 < len(t.tiers) {
					return false
				}
				sequence[a.To], isNamed[a.To] = name, true
			}
		}
	}
	return true
}

func firstSeen[K comparable](seen map[K]graph.SwitchID, key K, at graph.SwitchID) graph.SwitchID {
	if first, ok := seen[key]; ok {
		return first
	}
	seen[key] = at
	return at
}
