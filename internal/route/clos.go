package route

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// clos is an intact fat tree. All switches of a level have the same uplinks,
// numbered so that climbs by the same numbers meet, from whichever leaf they start.
// It may be oversubscribed, have parallel cables, and lack any of its hosts.
type clos struct {
	*network
	// topDown ranks the switches by distance from one leaf, which allows every shortest route to a leaf.
	topDown []graph.SwitchID
	// tiers lists the switches of each level, from the leaves up.
	tiers [][]graph.SwitchID
	level []int
	// uplinks has a first cable to each parent, then a second to each, and so on.
	uplinks [][]arc
	// parentOf says, for each level but the highest, which parent each uplink leads to.
	parentOf [][]int
}

// findClos returns nil unless the network is an intact fat tree with hosts on its leaves alone.
func findClos(n *network) *clos {
	c := &clos{network: n, level: make([]int, n.size()), uplinks: make([][]arc, n.size())}
	if !c.findTiers() {
		return nil
	}
	c.numberUplinks()
	if !c.tiersAreUniform() || !c.climbsMeet() {
		return nil
	}
	return c
}

// findTiers takes as leaves the switches farthest from one leaf, and those farthest from one of them.
func (c *clos) findTiers() bool {
	var fromOne []int32
	c.topDown, fromOne = c.breadthFirst(c.surestLeaf())
	other := c.topDown[c.size()-1]
	_, fromOther := c.breadthFirst(other)
	var tier []graph.SwitchID
	for at := range graph.SwitchID(c.size()) {
		switch {
		case max(fromOne[at], fromOther[at]) == fromOne[other]:
			tier = append(tier, at)
		case len(c.hosts[at]) > 0:
			return false
		default:
			c.level[at] = far
		}
	}
	for level := 0; len(tier) > 0; level++ {
		c.tiers, tier = append(c.tiers, tier), nil
		for _, at := range c.tiers[level] {
			for _, a := range c.arcs[at] {
				if c.level[a.to] == level {
					return false
				}
				if c.level[a.to] == far {
					c.level[a.to], tier = level+1, append(tier, a.to)
				}
				if c.level[a.to] > level {
					c.uplinks[at] = append(c.uplinks[at], a)
				}
			}
		}
	}
	return len(c.tiers) > 1
}

// numberUplinks sorts parents by plane: the part that they are in once the levels below them are taken away.
func (c *clos) numberUplinks() {
	planes := newParts(c.size())
	repeat := make([]int, len(c.peer))
	for _, tier := range slices.Backward(c.tiers) {
		for _, at := range tier {
			uplinks := c.uplinks[at]
			for i := 1; i < len(uplinks); i++ {
				if uplinks[i].to == uplinks[i-1].to {
					repeat[uplinks[i].channel] = repeat[uplinks[i-1].channel] + 1
				}
			}
			slices.SortStableFunc(uplinks, func(a, b arc) int {
				return cmp.Or(cmp.Compare(repeat[a.channel], repeat[b.channel]), cmp.Compare(planes.find(a.to), planes.find(b.to)))
			})
		}
		planes.joinAlong(tier, c.uplinks)
	}
}

func (c *clos) tiersAreUniform() bool {
	for _, tier := range c.tiers[:len(c.tiers)-1] {
		model := c.uplinks[tier[0]]
		for _, at := range tier {
			if !slices.Equal(parentsOf(c.uplinks[at]), parentsOf(model)) {
				return false
			}
			for _, a := range c.uplinks[at] {
				if c.link(at, a).Rate.Mbps() != c.link(tier[0], model[0]).Rate.Mbps() {
					return false
				}
			}
		}
		c.parentOf = append(c.parentOf, parentsOf(model))
	}
	return true
}

// parentsOf gives, for each uplink, the number of the first that leads to the same switch.
func parentsOf(uplinks []arc) []int {
	parents := make([]int, len(uplinks))
	for i, a := range uplinks {
		parents[i] = slices.IndexFunc(uplinks, func(b arc) bool { return b.to == a.to })
	}
	return parents
}

// climbsMeet checks that one sequence of parents leads to one switch from all leaves of a pod,
// which is a part that holds together without the levels above. Below the highest level, no other sequence leads there.
func (c *clos) climbsMeet() bool {
	type place struct {
		pod, from graph.SwitchID
		parent    int
	}
	// A sequence is named after the first switch that it was seen to lead to.
	sequence, pods := make([]graph.SwitchID, c.size()), newParts(c.size())
	for level, parents := range c.parentOf {
		pods.joinAlong(c.tiers[level], c.uplinks)
		names, holder, isNamed := map[place]graph.SwitchID{}, map[place]graph.SwitchID{}, make([]bool, c.size())
		for _, at := range c.tiers[level] {
			for parent, a := range c.uplinks[at][:slices.Max(parents)+1] {
				name := firstSeen(names, place{from: sequence[at], parent: parent}, a.to)
				if firstSeen(holder, place{pod: pods.find(at), from: sequence[at], parent: parent}, a.to) != a.to ||
					isNamed[a.to] && sequence[a.to] != name && level+1 < len(c.parentOf) {
					return false
				}
				sequence[a.to], isNamed[a.to] = name, true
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
