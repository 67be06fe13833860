package doctor

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
)

// checkStrays finds the cables that a tree has no use for.
func (x *exam) checkStrays() {
	t := x.tiers
	switches, meshed := map[int]int{}, map[int]int{}
	for i := range t {
		if switches[t[i].level]++; t[i].sideways > 0 {
			meshed[t[i].level]++
		}
	}
	var items []item
	for id, p := range x.AllPorts() {
		if !x.IsInterSwitch(id) || !x.IsLowerEnd(id) {
			continue
		}
		switch a, b := x.NodeOf(id).Switch, x.NodeOf(p.Peer).Switch; {
		case a == b:
			items = append(items, x.onLink(id, notice, "joins a switch to itself"))
		case t[a].level != t[b].level:
		case t[a].level == 1 && len(t[a].peers) > 0 && len(t[b].peers) > 0:
			items = append(items, x.onLink(id, warning, "joins two leaves, where the others are cabled only to spines"))
		// Cables between the spines of different groups make a dragonfly, or join two trees.
		case 2*meshed[t[a].level] <= switches[t[a].level] && t.isAboveTree(a) && t.isAboveTree(b) &&
			slices.ContainsFunc(t[a].down, func(n fabric.SwitchID) bool { return t[b].cables[n] > 0 }):
			items = append(items, x.onLink(id, warning, "joins two spines, where the others are cabled only to other levels"))
		}
	}
	for i, f := range x.addBySwitch(fault.StrayCable, items, "go where a tree has none") {
		if len(items[i].switches) > 1 {
			x.noteStray(f, items[i].switches[0])
			x.noteStray(f, items[i].switches[1])
		}
	}
}

// noteStray lets a stray cable explain the ports that it may have been taken from.
func (x *exam) noteStray(f *finding, sw fabric.SwitchID) {
	t := x.tiers
	x.strays[sw] = f
	for _, peer := range t[sw].peers {
		for _, n := range t[peer].up {
			if t[sw].cables[n] < t[peer].cables[n] {
				x.lacks[n] = f
			}
		}
	}
}

// blameStray says where a switch's stray cables were meant to go.
func (x *exam) blameStray(f *finding, sw fabric.SwitchID, p *pattern) {
	above, _ := x.tiers.lacking(sw, p)
	for _, n := range above {
		f.follows(warning, detail(x.ends(x.Port0(sw), x.Port0(n)), "%s lacks a cable that its peers have to %s", x.switchName(sw), x.switchName(n)))
	}
}

// checkMisplaced finds an uplink that goes to the wrong switch. It takes a lone switch that is a cable or few from what most of its peers agree on.
func (x *exam) checkMisplaced(sw fabric.SwitchID, p *pattern) {
	t := x.tiers
	above, cables := t.lacking(sw, p)
	if cables == 0 || cables > max(p.uplinks/4, 1) || t[sw].uplinks != p.uplinks || len(p.peers) < 2 ||
		2*t.cabledLike(p.peers, p.cables) <= len(p.peers) || t.cabledLike(p.peers, t.upward(sw)) > 0 {
		return
	}
	var meant []string
	for _, n := range above {
		meant = append(meant, x.switchName(n))
	}
	f := x.add(fault.StrayCable, warning, detail(x.ends(x.Port0(sw), x.Port0(above[0])), "%s has %s elsewhere that its peers have to %s",
		x.switchName(sw), count(cables, "uplink", "uplinks"), some(meant)))
	for _, n := range above {
		x.lacks[n] = f
	}
	for id, port := range x.PortsOf(x.Switches[sw].Node) {
		if !x.IsInterSwitch(id) {
			continue
		}
		if n := x.NodeOf(port.Peer).Switch; t[n].level > t[sw].level && t[sw].cables[n] > p.cables[n] {
			f.follows(warning, x.onLink(id, warning, "is one of %d to that switch, where its peers have %d", t[sw].cables[n], p.cables[n]).Detail)
		}
	}
}
