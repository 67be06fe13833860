package doctor

import (
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// checkUplinks holds each switch of a tree against its peers.
func (x *exam) checkUplinks() {
	t := x.tiers
	if !t.isTree() {
		if len(t) > 2 {
			x.skip("structure", "the fabric is not a tree, so only weft verify can tell which cables it should have")
		}
		return
	}
	bundles := make([]int, len(t))
	for sw := range fabric.SwitchID(len(t)) {
		bundles[sw] = t.bundle(sw)
	}
	var items []item
	spines := map[fabric.SwitchID][]fabric.SwitchID{}
	for sw := range fabric.SwitchID(len(t)) {
		if len(t[sw].peers) == 0 {
			continue
		}
		p := t.patternFor(sw, bundles)
		switch {
		case t[sw].uplinks >= p.uplinks:
			x.checkMisplaced(sw, &p)
		case t.isByDesign(sw, &p):
		case t[sw].uplinks+x.doubtful(sw) < p.uplinks:
			items = append(items, x.missingUplinks(sw, &p)...)
		case x.strays[sw] != nil:
			x.blameStray(x.strays[sw], sw, &p)
		}
		if t[sw].level == 1 && !p.rotates && len(p.peers) > 1 {
			spines[sw] = sortedKeys(p.cables)
		}
	}
	for i, f := range x.addBySwitch(fault.FewUplinks, items, "are missing, going by its peers") {
		for _, sw := range items[i].switches {
			x.lacks[sw] = f
		}
	}
	x.checkPods(spines, bundles)
}

// doubtful counts a switch's ports that may be meant as uplinks, and that another finding is about.
func (x *exam) doubtful(sw fabric.SwitchID) int {
	n := x.tiers[sw].sideways
	for id, p := range x.PortsOf(x.Switches[sw].Node) {
		if cause := x.causes[id]; x.isStranger(id) || p.Peer == fabric.NoPort && cause != nil && cause.code == fault.MissingSwitch {
			n++
		}
	}
	return n
}

// isFree reports whether a switch's port has no link, and is not remembered to have had one.
func (x *exam) isFree(id fabric.PortID) bool {
	_, isLost := x.lost[id]
	return !x.Port(id).IsAlive() && !isLost
}

func (x *exam) hasFreePort(sw fabric.SwitchID) bool {
	for id := range x.PortsOf(x.Switches[sw].Node) {
		if x.isFree(id) {
			return true
		}
	}
	return false
}

// missingUplinks has an item for each switch above that lacks a cable. One with no room for it lacks none.
func (x *exam) missingUplinks(sw fabric.SwitchID, p *pattern) (items []item) {
	t := x.tiers
	if !x.hasFreePort(sw) {
		return nil
	}
	usual := "its peers have"
	if p.isThinned {
		usual = "its design has"
	}
	head := fmt.Sprintf("%s has %s where %s %d", x.switchName(sw), count(t[sw].uplinks, "uplink", "uplinks"), usual, p.uplinks)
	above, _ := t.lacking(sw, p)
	if len(above) == 0 && slices.ContainsFunc(t[sw].up, x.hasFreePort) {
		return []item{{Detail: detail(x.ends(x.Port0(sw)), "%s", head), severity: warning, switches: []fabric.SwitchID{sw}}}
	}
	for _, n := range slices.DeleteFunc(above, func(n fabric.SwitchID) bool { return !x.hasFreePort(n) }) {
		has := "no cable to " + x.switchName(n)
		if cables := t[sw].cables[n]; cables > 0 {
			has = fmt.Sprintf("%d of %d cables to %s", cables, p.cables[n], x.switchName(n))
		}
		near, far := x.likelyPort(sw, n, p.peers), x.likelyPort(n, sw, t[sw].up)
		if x.Port(near).Num != 0 && !p.isThinned {
			has += fmt.Sprintf(", for which they use port %d", x.Port(near).Num)
		}
		items = append(items, item{Detail: detail(x.ends(near, far), "%s: %s", head, has), severity: warning, switches: []fabric.SwitchID{sw, n}})
	}
	return items
}

// likelyPort is the free port of one switch that most of its like use for another, or else its port 0.
func (x *exam) likelyPort(from, to fabric.SwitchID, like []fabric.SwitchID) fabric.PortID {
	node, uses := x.Node(x.Switches[from].Node), map[ib.PortNum]int{}
	for _, other := range like {
		for _, p := range x.PortsOf(x.Switches[other].Node) {
			if p.Peer != fabric.NoPort && x.NodeOf(p.Peer).Switch == to {
				uses[p.Num]++
			}
		}
	}
	for _, num := range sortedKeys(uses) {
		if id := node.Port0 + fabric.PortID(num); 2*uses[num] > len(like) && num <= node.Info.NumPorts && x.isFree(id) {
			return id
		}
	}
	return node.Port0
}
