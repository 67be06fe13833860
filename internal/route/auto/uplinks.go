package auto

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// family is switches of one level that have the same parents, but for damage: the leaves of a pod, or the spines of a plane.
type family struct {
	members []graph.SwitchID
	// parents are in the order of the first member's ports.
	parents []graph.SwitchID
}

// numberUplinks goes from the top down. It counts the uplinks that are there at the usual rate, and all that should be.
func (t *fatTree) numberUplinks() (present, all int) {
	planes := route.NewSets[graph.SwitchID](t.Size())
	t.joinPeers(planes, t.tiers[len(t.tiers)-1])
	for _, tier := range slices.Backward(t.tiers[:len(t.tiers)-1]) {
		cables := t.cablesUp(tier)
		mbps := t.medianMbps(tier, cables)
		numbers := map[uplinkName]claim{}
		for _, f := range t.families(tier, cables) {
			first := f.number(t.cablesToEach(f, cables), planes, numbers)
			for i, at := range f.members {
				// Leaves may be of different generations. A slow switch higher up can be avoided.
				if t.level[at] == 0 {
					mbps = t.medianMbps(f.members[i:i+1], cables)
				}
				present, all = present+t.takeNumbers(at, cables[at], first, mbps), all+first.count
				t.family[at], planes[at] = f.members[0], first.plane
			}
		}
	}
	return present, all
}

// joinPeers makes one plane of the highest switches that are cabled to each other, as in a dragonfly+.
func (t *fatTree) joinPeers(planes parts, top []graph.SwitchID) {
	peers := make([][]route.Arc, t.Size())
	for _, at := range top {
		peers[at] = slices.DeleteFunc(slices.Clone(t.Arcs[at]), func(a route.Arc) bool { return t.level[a.To] != t.level[at] })
	}
	joinAlong(planes, top, peers)
}

// cablesUp has those of each switch in a tier by port.
func (t *fatTree) cablesUp(tier []graph.SwitchID) [][]route.Arc {
	cables := make([][]route.Arc, t.Size())
	for _, at := range tier {
		cables[at] = slices.DeleteFunc(slices.Clone(t.Arcs[at]), func(a route.Arc) bool { return t.level[a.To] <= t.level[at] })
		slices.SortFunc(cables[at], func(a, b route.Arc) int { return cmp.Compare(a.Channel, b.Channel) })
	}
	return cables
}

func (t *fatTree) medianMbps(switches []graph.SwitchID, cables [][]route.Arc) int {
	var rates []int
	for _, at := range switches {
		for _, a := range cables[at] {
			rates = append(rates, t.Link(at, a).Rate.Mbps())
		}
	}
	return median(rates)
}

// families lets the best cabled switches found them. Another joins the one that has over half of its cables' far ends.
func (t *fatTree) families(tier []graph.SwitchID, cables [][]route.Arc) (found []*family) {
	owner, votes := make([]*family, t.Size()), map[*family]int{}
	for _, at := range slices.SortedStableFunc(slices.Values(tier), func(a, b graph.SwitchID) int { return len(cables[b]) - len(cables[a]) }) {
		var own *family
		clear(votes)
		for _, a := range cables[at] {
			if f := owner[a.To]; f != nil {
				if votes[f]++; 2*votes[f] > len(cables[at]) {
					own = f
				}
			}
		}
		if own == nil {
			own = &family{}
			found = append(found, own)
		}
		own.members = append(own.members, at)
		for _, a := range cables[at] {
			if owner[a.To] != own && !slices.Contains(own.parents, a.To) {
				own.parents = append(own.parents, a.To)
			}
			if owner[a.To] == nil || len(owner[a.To].members) < len(own.members) {
				owner[a.To] = own
			}
		}
	}
	return found
}

// cablesToEach is how many cables a member should have to each parent: as many as a third of them have. But damage seldom thins
// all of a leaf's bundles, so none is wider than two thirds of the leaves have at their widest. The other leaves have a surplus.
func (t *fatTree) cablesToEach(f *family, cables [][]route.Arc) []int {
	each, counts, widest := make([]int, len(f.parents)), make([]int, len(f.members)), make([]int, len(f.members))
	for i, parent := range f.parents {
		for m, at := range f.members {
			counts[m] = 0
			for _, a := range cables[at] {
				if a.To == parent {
					counts[m]++
				}
			}
			widest[m] = max(widest[m], counts[m])
		}
		slices.Sort(counts)
		each[i] = counts[2*len(counts)/3]
	}
	if t.level[f.members[0]] == 0 {
		slices.Sort(widest)
		for i := range each {
			each[i] = min(each[i], widest[len(widest)/3])
		}
	}
	return each
}
