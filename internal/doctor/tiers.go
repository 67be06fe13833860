package doctor

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/plan"
)

// tier is a switch's place in a tree, as the cables alone suggest it.
type tier struct {
	hosts int
	// cables counts those to each other switch, also the ones that are remembered as down.
	cables     map[fabric.SwitchID]int
	neighbours []fabric.SwitchID
	// level is 1 for a leaf, and 0 for a switch that leads to none.
	level    int
	up, down []fabric.SwitchID
	uplinks  int
	// sideways counts the cables to its own level.
	sideways int
	// peers hang from the same switches. There are none where the fabric is no tree.
	peers []fabric.SwitchID
}

type tiers []tier

func (x *exam) isHost(id fabric.PortID) bool {
	return !x.OnSwitch(id) && !plan.IsAggregationNode(x.NodeOf(id).Description.String())
}

func (x *exam) newTiers() tiers {
	t := make(tiers, len(x.Switches))
	for i, sw := range x.Switches {
		t[i].cables = map[fabric.SwitchID]int{}
		for id, p := range x.PortsOf(sw.Node) {
			far := p.Peer
			if lost, isLost := x.lost[id]; isLost {
				if far = x.FindPort(lost.Node.Info.NodeGUID, lost.Port); far == fabric.NoPort && isHostNode(&lost.Node) {
					t[i].hosts++
				}
			}
			switch {
			case far == fabric.NoPort || x.Port(far).Node == sw.Node:
			case x.OnSwitch(far):
				t[i].cables[x.NodeOf(far).Switch]++
			case x.isHost(far):
				t[i].hosts++
			}
		}
		t[i].neighbours = sortedKeys(t[i].cables)
	}
	t.findLevels(t.findLeaves())
	t.findPeers()
	return t
}

// findLeaves does not go by hosts alone: a spine may have a few, and a leaf none.
func (t tiers) findLeaves() (leaves []fabric.SwitchID) {
	share := make([]float64, len(t))
	for i := range t {
		all := t[i].hosts
		for _, n := range t[i].cables {
			all += n
		}
		share[i] = float64(t[i].hosts) / float64(max(all, 1))
	}
	isLeaf := make([]bool, len(t))
	for i := range t {
		fuller := countFunc(t[i].neighbours, func(n fabric.SwitchID) bool { return share[n] >= 2*share[i] })
		isLeaf[i] = t[i].hosts > 0 && (fuller < 2 || 3*fuller < len(t[i].neighbours))
	}
	for i := range fabric.SwitchID(len(t)) {
		if isLeaf[i] || slices.ContainsFunc(t.sharers(i, t[i].neighbours, func(n *tier) []fabric.SwitchID { return n.neighbours }),
			func(other fabric.SwitchID) bool { return isLeaf[other] }) {
			leaves = append(leaves, i)
		}
	}
	return leaves
}

// sharers are the other switches that over half of some of sw's neighbours lead back to.
func (t tiers) sharers(sw fabric.SwitchID, neighbours []fabric.SwitchID, back func(*tier) []fabric.SwitchID) (found []fabric.SwitchID) {
	shared := make([]uint8, len(t)) // a switch has at most 254 ports
	for _, n := range neighbours {
		for _, other := range back(&t[n]) {
			if shared[other]++; int(shared[other]) == len(neighbours)/2+1 && other != sw {
				found = append(found, other)
			}
		}
	}
	slices.Sort(found)
	return found
}

func (t tiers) findLevels(queue []fabric.SwitchID) {
	for _, leaf := range queue {
		t[leaf].level = 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		at := &t[queue[0]]
		for _, n := range at.neighbours {
			if t[n].level == 0 {
				t[n].level, queue = at.level+1, append(queue, n)
			}
			switch {
			case t[n].level > at.level:
				at.up, at.uplinks = append(at.up, n), at.uplinks+at.cables[n]
			case t[n].level < at.level:
				at.down = append(at.down, n)
			default:
				at.sideways += at.cables[n]
			}
		}
	}
}

// findPeers goes up from the leaves, for as long as most of a level is cabled as in a tree.
func (t tiers) findPeers() {
	for level, found := 1, true; found; level++ {
		var members []fabric.SwitchID
		for i := range fabric.SwitchID(len(t)) {
			if t[i].level != level || len(t[i].up) == 0 && level > 1 {
				continue
			}
			if members = append(members, i); level == 1 || t.isAboveTree(i) {
				t[i].peers = t.sharers(i, t[i].up, func(n *tier) []fabric.SwitchID { return n.down })
			}
		}
		withPeers := countFunc(members, func(i fabric.SwitchID) bool { return len(t[i].peers) > 0 })
		meshed := countFunc(members, func(i fabric.SwitchID) bool { return t[i].sideways > 0 })
		if found = withPeers > 0 && 2*withPeers >= len(members) && 2*meshed <= len(members); !found {
			for _, i := range members {
				t[i].peers = nil
			}
		}
	}
}

func (t tiers) isAboveTree(sw fabric.SwitchID) bool {
	return len(t[sw].down) > 0 && 2*countFunc(t[sw].down, func(n fabric.SwitchID) bool { return len(t[n].peers) > 0 }) >= len(t[sw].down)
}

func (t tiers) isTree() bool {
	return slices.ContainsFunc(t, func(sw tier) bool { return len(sw.peers) > 0 })
}
