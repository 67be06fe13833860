package route

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// hasRoomForHosts reports whether a quarter of a switch's ports lead to no other switch.
func (n *network) hasRoomForHosts(at graph.SwitchID) bool {
	return 4*n.hostPorts(at) >= len(n.Switches[at].Links)-1
}

func (n *network) hostPorts(at graph.SwitchID) int {
	return len(n.Switches[at].Links) - 1 - len(n.arcs[at])
}

// surestLeaf is the switch that looks most like one at the edge of a tree. A host
// or two settle that only where nearly half of the ports are for hosts, since managers are often cabled to spines.
func (n *network) surestLeaf() graph.SwitchID {
	var best graph.SwitchID
	hosts := func(at graph.SwitchID) int {
		if len(n.hosts[at]) > 2 && n.hasRoomForHosts(at) || 3*n.hostPorts(at) > 2*len(n.arcs[at]) {
			return len(n.hosts[at])
		}
		return 0
	}
	for at := range graph.SwitchID(n.size()) {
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
	expected := make([]int64, n.size())
	for at := range graph.SwitchID(n.size()) {
		expected[at] = int64(len(n.hosts[at]))
		if at == known || isLeaf[at] || expected[at] > 0 && n.hasRoomForHosts(at) {
			expected[at] = max(expected[at], int64(n.hostPorts(at)+1)/2)
		}
	}
	return expected
}

// guessLeaves finds the surest leaf, and the others that can be told by their cabling.
func (n *network) guessLeaves() (known graph.SwitchID, isLeaf []bool) {
	known, isLeaf = n.surestLeaf(), make([]bool, n.size())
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
	_, distance := n.breadthFirst(leaf)
	sibling, stranger, mostShared := leaf, leaf, 0
	for at := range graph.SwitchID(n.size()) {
		if !n.hasRoomForHosts(at) || 2*n.hostPorts(at) <= n.hostPorts(leaf) {
			continue
		}
		if distance[at]%2 != 0 {
			if distance[at] > 1 && !slices.ContainsFunc(n.arcs[at], func(a arc) bool { return n.hasRoomForHosts(a.to) }) {
				isLeaf[at], stranger = true, at
			}
			continue
		}
		back := 0
		for _, a := range n.arcs[at] {
			if distance[a.to] < distance[at] {
				back++
			}
		}
		isLeaf[at] = isLeaf[at] || 2*back > len(n.arcs[at])
		isSibling := distance[at] == 2 && 2*back > len(n.arcs[leaf])
		if isSibling && cmp.Or(cmp.Compare(back, mostShared), cmp.Compare(len(n.arcs[at]), len(n.arcs[sibling]))) > 0 {
			sibling, mostShared = at, back
		}
	}
	return sibling, stranger
}
