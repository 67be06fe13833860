package torus

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// tree is a spanning tree for multicast, while it grows.
//
// It is a comb: a trunk along the first dimension, lines along the second from each switch of the trunk, and
// along the third from each of those. Packets that leave the trunk then never find a way back to it.
//
// Detours give them one. They lead into the slice across the trunk that holds the failed switch, and a comb would
// lead from there to the trunk. So such a slice gets no lines, and its switches hang from those beside it.
type tree struct {
	*layout
	parents []graph.SwitchID
	// members are in the order in which they joined, and sides has a bit for each direction in which a switch has a branch.
	members []graph.SwitchID
	sides   []uint8
}

// masterTree gives each switch's parent in a tree that adds no credit loop on SL 0 and SL 8, or nil if it finds none.
func masterTree(unicast *waits) []graph.SwitchID {
	l := unicast.layout
	trunk := slices.IndexFunc(l.radix[:], func(radix int) bool { return radix > 1 })
	isBare := make([]bool, l.radix[trunk])
	for _, hole := range l.holes() {
		isBare[hole[trunk]] = true
	}
	for _, bare := range [][]bool{isBare, make([]bool, len(isBare))} {
		for _, root := range l.roots(trunk) {
			if t := growTree(l, root, trunk, bare); t.addTo(unicast.clone()).findLoop() == graph.NoSwitch {
				return t.parents
			}
		}
	}
	return nil
}

// roots has one switch of each ring that could be the trunk, from the centre outwards.
func (l *layout) roots(trunk int) []graph.SwitchID {
	offCentre := func(at graph.SwitchID) (steps int) {
		for dim, coordinate := range l.nodes[at].cell {
			steps += max(coordinate-l.radix[dim]/2, l.radix[dim]/2-coordinate)
		}
		return steps
	}
	all := slices.DeleteFunc(slices.Clone(l.occupants), func(at graph.SwitchID) bool { return at == graph.NoSwitch })
	slices.SortStableFunc(all, func(a, b graph.SwitchID) int { return cmp.Compare(offCentre(a), offCentre(b)) })
	var roots []graph.SwitchID
	seen := map[cell]bool{}
	for _, at := range all {
		if ring := l.nodes[at].cell.with(trunk, 0); !seen[ring] {
			seen[ring], roots = true, append(roots, at)
		}
	}
	return roots
}

func growTree(l *layout, root graph.SwitchID, trunk int, isBare []bool) *tree {
	n := len(l.nodes)
	t := &tree{layout: l, parents: slices.Repeat([]graph.SwitchID{graph.NoSwitch}, n), members: []graph.SwitchID{root}, sides: make([]uint8, n)}
	for dim := trunk; dim < dimensions; dim++ {
		for _, at := range t.members {
			if dim == trunk || !isBare[l.nodes[at].cell[trunk]] {
				t.addLine(at, plus(dim))
				t.addLine(at, minus(dim))
			}
		}
	}
	// The rest hang from a neighbour, in the earliest dimension that has one.
	for dim := trunk; len(t.members) < n; {
		before := len(t.members)
		for _, at := range t.members {
			t.add(at, plus(dim))
			t.add(at, minus(dim))
		}
		if dim++; len(t.members) > before {
			dim = trunk
		}
	}
	return t
}

// addLine stops at the dateline, unless the ring is broken elsewhere.
func (t *tree) addLine(at graph.SwitchID, d direction) {
	isClosed := t.isClosed(&t.nodes[at], d.dim())
	for (!isClosed || !t.wraps(t.nodes[at].cell, d)) && t.add(at, d) {
		at = t.nodes[at].peers[d]
	}
}

// add reports whether there was a neighbour to add.
func (t *tree) add(parent graph.SwitchID, d direction) bool {
	child := t.nodes[parent].peers[d]
	if child == graph.NoSwitch || t.sides[child] != 0 {
		return false
	}
	t.parents[child], t.members = parent, append(t.members, child)
	t.sides[parent] |= 1 << d
	t.sides[child] |= 1 << d.opposite()
	return true
}

func (t *tree) has(at graph.SwitchID, d direction) bool { return t.sides[at]>>d&1 != 0 }

// addTo notes every turn that a packet on SL 0 can take in the tree.
func (t *tree) addTo(w *waits) *waits {
	for _, at := range t.members {
		for out := range directions {
			if !t.has(at, out) {
				continue
			}
			var onward uint32
			for then := range directions {
				if then != out.opposite() && t.has(t.nodes[at].peers[out], then) {
					onward |= 1 << w.exit(out, then, 0)
				}
			}
			for from := range directions + 1 {
				if from == local || from != out && t.has(at, from) {
					w.onward[at][w.exit(from, out, 0)] |= onward
				}
			}
		}
	}
	return w
}
