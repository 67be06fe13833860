package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// cablingRanks order the leaves as the ports above them are numbered, which installers fill in the order of the racks.
func (t *fatTree) cablingRanks() []int {
	ranks := make([]int, t.Size())
	var above, ports []int
	for _, tier := range slices.Backward(t.tiers) {
		for _, at := range tier {
			above, ports = above[:0], ports[:0]
			for _, a := range t.uplinks[at] {
				if a.To != graph.NoSwitch {
					above, ports = append(above, ranks[a.To]), append(ports, int(t.Link(at, a).PeerPort))
				}
			}
			ranks[at] = median(above)<<8 + median(ports)
		}
	}
	return ranks
}

// isCabledInOrder reports whether the spines' ports mostly agree on the order of some leaves, which is otherwise a guess.
func (t *fatTree) isCabledInOrder(leaves []graph.SwitchID) bool {
	var rising, all int
	for i, at := range leaves[1:] {
		before := leaves[i]
		for number, a := range t.uplinks[at][:min(len(t.uplinks[at]), len(t.uplinks[before]))] {
			if other := t.uplinks[before][number]; isThere(a) && a.To == other.To {
				all++
				if t.Link(at, a).PeerPort > t.Link(before, other).PeerPort {
					rising++
				}
			}
		}
	}
	return 4*rising >= 3*all
}
