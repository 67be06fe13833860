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
	kinds := map[string]string{}
	for _, node := range s.Missing {
		kinds[node.GUID] = node.Type
	}
	for _, link := range s.Down {
		guid, _ := ib.ParseGUID(link.B.Node)
		if id := s.FindPort(guid, ib.PortNum(link.B.Port)); id == fabric.NoPort {
			add(link.A, link.B, kinds[link.B.Node])
		} else if s.Port(id).Peer == fabric.NoPort {
			add(link.A, link.B, NodeType(s.NodeOf(id)))
		}
	}
	return slurm.NewTree(f)
}
