package inspect

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// ListNodes has the switches first, and each kind by name.
func (s *Subnet) ListNodes(text string) []api.Node {
	var named Selection
	if text != "" {
		// Text that names no node may still be part of a name.
		named, _ = s.FindAll(text)
	}
	nodes, text := []api.Node{}, strings.ToLower(text)
	for id := range s.AllNodes() {
		node := s.summary(id)
		if named.nodes[s.Node(id).Info.NodeGUID] || strings.Contains(strings.ToLower(node.Name+"\n"+node.Description+"\n"+node.GUID), text) {
			nodes = append(nodes, node)
		}
	}
	slices.SortStableFunc(nodes, func(a, b api.Node) int { return CompareNodes(a.Type, a.Name, b.Type, b.Name) })
	return nodes
}

var typeRanks = map[string]int{"switch": 0, "router": 1, "adapter": 2, "aggregation": 3}

// CompareNodes puts the switches first, and each type in order of name.
func CompareNodes(typeA, nameA, typeB, nameB string) int {
	return cmp.Or(typeRanks[typeA]-typeRanks[typeB], byName(nameA, nameB))
}

func (s *Subnet) summary(id fabric.NodeID) api.Node {
	n := s.Node(id)
	node := api.Node{GUID: n.Info.NodeGUID.String(), Name: s.Names.Of(n), Description: n.Description.String(), Type: NodeType(n), PortCount: int(n.Info.NumPorts)}
	node.Drained = s.Avoid.IsDrained(s.Fabric, n.Port0)
	for _, p := range s.PortsOf(id) {
		if p.IsEnd && node.LID == 0 {
			node.LID = int(p.Info.LID)
		}
		if p.Num != 0 && p.Info.IsUp() {
			node.LinksUp++
		}
	}
	return node
}

// DescribeNode has its ports.
func (s *Subnet) DescribeNode(id fabric.NodeID) api.Node {
	node := s.summary(id)
	for portID, p := range s.PortsOf(id) {
		if p.Num == 0 && !p.IsEnd {
			continue
		}
		port := api.Port{Number: int(p.Num), State: s.portState(portID)}
		if p.IsEnd {
			port.GUID, port.LID, port.Virtual = p.GUID.String(), int(p.Info.LID), s.virtual(portID)
			for _, key := range s.Keys(portID) {
				port.PKeys = append(port.PKeys, key.String())
			}
		}
		if p.Num == 0 {
			// The state of a base port 0 has no meaning.
			port.State = StateName(ib.StateActive)
		} else if p.Info.IsUp() {
			port.Speed, port.Gbps, port.MTU = s.speed(portID), gbps(s.Rate(portID)), p.Info.NeighborMTU.Bytes()
		}
		if p.Peer != fabric.NoPort {
			port.Peer = new(s.End(p.Peer))
		}
		node.Ports = append(node.Ports, port)
	}
	return node
}
