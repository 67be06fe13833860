package inspect

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// LinksUsed has the first end of the ports' own links, and of each link that a route between two of them crosses.
// On a switch that routes adaptively, that is every port of the group.
func (s *Subnet) LinksUsed(ports []ib.GUID) (links []fabric.PortID) {
	t := tracer{Subnet: s, used: make([]bool, s.PortIDs()), passed: make([]ib.LID, len(s.Switches))}
	var ends []fabric.PortID
	var leaves []fabric.SwitchID
	for _, guid := range ports {
		if id := s.FindEnd(guid); id != fabric.NoPort && s.Port(id).Peer != fabric.NoPort {
			t.used[id], ends, leaves = true, append(ends, id), append(leaves, s.NodeOf(s.Port(id).Peer).Switch)
		}
	}
	slices.Sort(leaves)
	leaves = slices.Compact(leaves)
	for _, end := range ends {
		lids := s.LIDs(end)
		for i := range lids.LMC.Count() {
			for _, leaf := range leaves {
				t.follow(leaf, lids.Base+ib.LID(i))
			}
		}
	}
	for id, p := range s.AllPorts() {
		if s.IsFirstEnd(id) && (t.used[id] || t.used[p.Peer]) {
			links = append(links, id)
		}
	}
	return links
}

// tracer visits a switch once for each LID, so its work is not that of all pairs, and a loop in the tables ends.
type tracer struct {
	*Subnet
	// used is by port, and passed has for each switch the last LID that went through it.
	used   []bool
	passed []ib.LID
}

func (t *tracer) follow(at fabric.SwitchID, lid ib.LID) {
	if at == fabric.NoSwitch || lid == 0 || t.passed[at] == lid {
		return
	}
	t.passed[at] = lid
	sw := &t.Switches[at]
	node := t.Node(sw.Node)
	if num := sw.LFT.Lookup(lid); num != 0 && num <= node.Info.NumPorts {
		t.leave(node.Port0+fabric.PortID(num), lid)
	}
	if group := sw.Adaptive.Groups.For(lid); group != nil {
		for id, p := range t.PortsOf(sw.Node) {
			if group.Has(p.Num) && t.LinkState(id) == ib.StateActive {
				t.leave(id, lid)
			}
		}
	}
}

func (t *tracer) leave(out fabric.PortID, lid ib.LID) {
	if peer := t.Port(out).Peer; peer != fabric.NoPort {
		t.used[out] = true
		t.follow(t.NodeOf(peer).Switch, lid)
	}
}
