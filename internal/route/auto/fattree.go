package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// fatTree is a network seen as levels of switches. It may be oversubscribed, have parallel cables, and
// lack cables, switches and hosts. Unless it is intact it only suggests routes, so a wrong guess costs no more than bandwidth.
type fatTree struct {
	*network
	// tiers lists the switches of each level, from the leaves up.
	tiers [][]graph.SwitchID
	level []int
	// uplinks are numbered so that climbs by the same numbers meet, from whichever leaf they start.
	// One that is missing or slow keeps its number, and leads to graph.NoSwitch.
	uplinks [][]route.Arc
	// parentOf gives, for each of a switch's uplinks, the number of the first that leads to the same switch.
	parentOf [][]int
	// family is the first member of each switch's.
	family []graph.SwitchID
	intact bool
	// isWhole says that no uplink is missing or slow, and that all hosts are on leaves. Unlike an intact tree, it may have further cables.
	isWhole bool
	// isRegular says that the tree is intact and in its own order, so that no route needs a detour.
	isRegular bool
	// isSparse says that it has three levels or more and lacks over a fifth of its uplinks, so that detours meet further damage.
	isSparse bool
}

// findFatTree returns nil unless three quarters of the hosts are on leaves, and enough of the uplinks are there and alike.
func findFatTree(n *network) *fatTree {
	t := &fatTree{network: n, uplinks: make([][]route.Arc, n.Size()), parentOf: make([][]int, n.Size()), family: make([]graph.SwitchID, n.Size())}
	if !t.findTiers() {
		return nil
	}
	present, all := t.numberUplinks()
	all += t.dropShortcuts(all / 32)
	var onLeaves, hosts int
	for _, at := range n.Leaves {
		if hosts += len(n.Hosts[at]); t.level[at] == 0 {
			onLeaves += len(n.Hosts[at])
		}
	}
	hasTooMany := func(uplinks []route.Arc) bool { return len(uplinks) >= int(noUplink) }
	if 4*onLeaves < 3*hosts || !t.isWorthDealing(present, all) || slices.ContainsFunc(t.uplinks, hasTooMany) {
		return nil
	}
	// With no host to go by, a damaged spine may have been taken for a leaf.
	if t.intact = t.isIntact(); !t.intact && hosts == 0 {
		return nil
	}
	t.isWhole = present == all && onLeaves == hosts
	t.isRegular, t.isSparse = t.intact, len(t.tiers) > 2 && 5*present < 4*all
	// So many detours take longer than one pass of balancing, which is all that the largest fabrics can afford.
	if t.isSparse && effortFor(t.network).refinements == 0 {
		return nil
	}
	return t
}

// isWorthDealing wants four fifths of the uplinks. Two thirds will do if the rest are
// missing, but not if over a few are slow or have no number: a deal would leave those idle.
func (t *fatTree) isWorthDealing(present, all int) bool {
	cables := 0
	for at, arcs := range t.Arcs {
		for _, a := range arcs {
			if t.level[at] == 0 || t.level[a.To] > t.level[at] {
				cables++
			}
		}
	}
	for _, at := range t.tiers[0] {
		cables -= len(t.surplus(at))
	}
	return 5*present >= 4*all || 3*present >= 2*all && 32*present >= 31*cables
}

// dropShortcuts leaves out the cables within a level that has parents, unless they are over a limit, and returns how many
// stay. One such cable would be the only shortest route between all the hosts below its ends.
func (t *fatTree) dropShortcuts(limit int) (left int) {
	pruned := *t.network
	pruned.Arcs = slices.Clone(t.Arcs)
	for at := range graph.SwitchID(t.Size()) {
		isShortcut := func(a route.Arc) bool {
			return t.level[a.To] == t.level[at] && len(t.uplinks[at]) > 0 && len(t.uplinks[a.To]) > 0
		}
		if slices.ContainsFunc(t.Arcs[at], isShortcut) {
			pruned.Arcs[at] = slices.DeleteFunc(slices.Clone(t.Arcs[at]), isShortcut)
		}
	}
	left = int(t.ArcCount()-pruned.ArcCount()) / 2
	if reached, _ := pruned.BreadthFirst(0); left > max(limit, 1) || len(reached) < t.Size() {
		return left
	}
	t.network = &pruned
	return 0
}

// median sorts values. It is 0 for none.
func median(values []int) int {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
