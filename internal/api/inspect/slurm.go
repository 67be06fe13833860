package inspect

import (
	"weft/internal/api"
	"weft/internal/api/slurm"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// slurmTree has the hosts and cables that are down too.
func (s *Subnet) slurmTree() slurm.Tree {
	f := &slurm.Fabric{Switches: map[string]string{}}
	add := func(a, b api.End, kind string) {
		switch f.Switches[a.Node] = a.Name; kind {
		case "switch":
			f.Switches[b.Node], f.Cables = b.Name, append(f.Cables, [2]string{a.Node, b.Node})
		case "adapter":
			f.Adapters = append(f.Adapters, slurm.Adapter{Description: b.Name, Switch: a.Node})
		}
	}
	for id, p := range s.AllPorts() {
		if s.IsFirstEnd(id) && s.OnSwitch(id) {
			add(s.End(id), s.End(p.Peer), NodeType(s.NodeOf(p.Peer)))
		}
	}
	for _, link := range s.Down {
		// A host that has been plugged in elsewhere is there now.
		if kind, isLinked := s.kindAt(link.B); !isLinked {
			add(link.A, link.B, kind)
		}
	}
	return slurm.NewTree(f)
}

// kindAt is the type of a node, present or not, and whether that port has a link.
func (s *Subnet) kindAt(end api.End) (kind string, isLinked bool) {
	guid, _ := ib.ParseGUID(end.Node)
	if id := s.FindPort(guid, ib.PortNum(end.Port)); id != fabric.NoPort {
		return NodeType(s.NodeOf(id)), s.Port(id).Peer != fabric.NoPort
	}
	return "adapter", false
}
