package offline

import (
	"slices"
	"weft/internal/dump/lft"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile"
)

// HasRoutes reports whether any switch forwards a LID.
func HasRoutes(nodes []sim.NodeState) bool {
	return slices.ContainsFunc(nodes, func(node sim.NodeState) bool { return len(node.LFT) > 1 })
}

// Held is what a simulated fabric forwards by, as Options take it: the links of a topology that are Active, the LIDs that
// ports hold, and the LFTs. A switch that routes adaptively gives its static ports. nodes are in the topology's order.
func Held(cabling *topofile.Topology, nodes []sim.NodeState) (*topofile.Topology, *lft.Tables) {
	t, tables := &topofile.Topology{}, &lft.Tables{Switches: map[ib.GUID][]ib.PortNum{}}
	for i, node := range cabling.Nodes {
		node.Ports = slices.Clone(node.Ports)
		inService := false
		for number := range node.Ports {
			port, info := &node.Ports[number], &nodes[i].Ports[number].Info
			if port.IsCabled() && (info.State != ib.StateActive || nodes[port.Peer.Node].Ports[port.Peer.Port].Info.State != ib.StateActive) {
				port.Peer, port.Width, port.Speed = topofile.Peer{}, 0, 0
			} else if port.IsCabled() {
				port.Width, port.Speed, inService = info.WidthActive, nodes[i].Ports[number].Speed, true
			}
			if (number == 0) == (node.Type == ib.Switch) {
				port.LID, port.LMC = info.LID, info.LMC
			}
		}
		if t.Nodes = append(t.Nodes, node); node.Type == ib.Switch && inService {
			tables.Switches[node.GUID] = nodes[i].LFT
		}
	}
	return t, tables
}
