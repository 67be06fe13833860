package auto

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// hasRoomForHosts reports whether a quarter of a switch's ports lead to no other switch.
func (n *network) hasRoomForHosts(at graph.SwitchID) bool {
	return 4*n.hostPorts(at) >= len(n.Switches[at].Links)-1
}

func (n *network) hostPorts(at graph.SwitchID) int {
	return len(n.Switches[at].Links) - 1 - len(n.Arcs[at])
}

// surestLeaf is the switch that looks most like one at the edge of a tree. A host
// or two settle that only where nearly half of the ports are for hosts, since managers are often cabled to spines.
func (n *network) surestLeaf() graph.SwitchID {
	var best graph.SwitchID
	hosts := func(at graph.SwitchID) int {
		if len(n.Hosts[at]) > 2 && n.hasRoomForHosts(at) || 3*n.hostPorts(at) > 2*len(n.Arcs[at]) {
			return len(n.Hosts[at])
		}
		return 0
	}
	for at := range graph.SwitchID(n.Size()) {
		if cmp.Or(cmp.Compare(hosts(at), hosts(best)), cmp.Compare(n.hostPorts(at), n.hostPorts(best))) > 0 {
			best = at
		}
	}
	return best
}

// expectedHosts counts each switch's hosts, but takes a leaf to be at least half
// full, since hosts that boot later are routed within the same order.
func (n *network) expectedHosts() []int64 {
	known, isLeaf := n.guessLeaves()
	expected := make([]int64, n.Size())
	for at := range graph.SwitchID(n.Size()) {
		expected[at] = int64(len(n.Hosts[at]))
		if at == known || isLeaf[at] || expected[at] > 0 && n.hasRoomForHosts(at) {
			expected[at] = max(expected[at], int64(n.hostPorts(at)+1)/2)
		}
	}
	return expected
}

// guessLeaves finds the surest leaf, and the others that can be told by their cabling.
func (n *network) guessLeaves() (known graph.SwitchID, isLeaf []bool) {
	known, isLeaf = n.surestLeaf(), make([]bool, n.Size())
	// The known leaf may have lost most of its cables, or hang from another level than most, so two others look too.
	sibling, stranger := n.markLeaves(isLeaf, known)
	n.markLeaves(isLeaf, sibling)
	n.markLeaves(isLeaf, stranger)
	return known, isLeaf
}

// markLeaves marks the leaves that one leaf can tell from spines with unused ports. Most cables of a
// leaf on its own level lead back towards it, and a leaf on another level has no neighbour with room for hosts.
// It returns one of each, or else the leaf itself: the sibling is the best cabled of those that share the most parents with it.
func (n *network) markLeaves(isLeaf []bool, leaf graph.SwitchID) (sibling, stranger graph.SwitchID) {
	_, distance := n.BreadthFirst(leaf)
	sibling, stranger, mostShared := leaf, leaf, 0
	for at := range graph.SwitchID(n.Size()) {
		if !n.hasRoomForHosts(at) || 2*n.hostPorts(at) <= n.hostPorts(leaf) {
			continue
		}
		if distance[at]%2 != 0 {
			if distance[at] > 1 && !slices.ContainsFunc(n.Arcs[at], func(a route.Arc) bool { return n.hasRoomForHosts(a.To) }) {
				isLeaf[at], stranger = true, at
			}
			continue
		}
		back := 0
		for _, a := range n.Arcs[at] {
			if distance[a.To] < distance[at] {
				back++
			}
		}
		isLeaf[at] = isLeaf[at] || 2*back > len(n.Arcs[at])
		isSibling := distance[at] == 2 && 2*back > len(n.Arcs[leaf])
		if isSibling && cmp.Or(cmp.Compare(back, mostShared), cmp.Compare(len(n.Arcs[at]), len(n.Arcs[sibling]))) > 0 {
			sibling, mostShared = at, back
		}
	}
	return sibling, stranger
}
