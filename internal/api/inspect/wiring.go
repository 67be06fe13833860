package inspect

import (
	"strconv"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// Wiring has each link once, and none that is down.
func (s *Subnet) Wiring() api.Wiring {
	w := api.Wiring{Nodes: []api.WiredNode{}, Links: []api.Link{}, Unanswered: []api.End{}, Disabled: []api.End{}, NameMap: map[string]string{}}
	for guid, name := range s.Names {
		w.NameMap[guid.String()] = name
	}
	for id := range s.AllNodes() {
		n := s.Node(id)
		node := api.WiredNode{
			GUID: n.Info.NodeGUID.String(), Description: n.Description.String(), Type: NodeType(n), PortCount: int(n.Info.NumPorts), PortGUIDs: map[string]string{},
		}
		for port, p := range s.PortsOf(id) {
			if p.IsEnd {
				node.PortGUIDs[strconv.Itoa(int(p.Num))] = p.GUID.String()
			}
			switch {
			case s.IsFirstEnd(port):
				w.Links = append(w.Links, s.Link(port))
			case p.Peer == fabric.NoPort && p.Num != 0 && p.Info.IsUp():
				w.Unanswered = append(w.Unanswered, s.End(port))
			case p.Num != 0 && s.OnSwitch(port) && p.Info.PhysState == ib.PhysDisabled:
				w.Disabled = append(w.Disabled, s.End(port))
			}
		}
		w.Nodes = append(w.Nodes, node)
	}
	return w
}
