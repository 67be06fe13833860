package offline

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/topofile"
)

// place is a port of a topology's node.
type place = topofile.Peer

func portAt(t *topofile.Topology, p place) *topofile.Port { return &t.Nodes[p.Node].Ports[p.Port] }

// piece is what one manager would find: switches that cables join, and the ports on them.
type piece struct {
	// ends are the switches' ports 0, and the other nodes' cabled ports.
	ends  []place
	hosts []place
}

var errNoSwitch = errors.New("the topology has no switch, so there is nothing to route")

func isHost(node *topofile.Node) bool {
	return node.Type != ib.Switch && !plan.IsAggregationNode(node.Description)
}

// largestPiece has the most hosts, and then the most ends.
func largestPiece(t *topofile.Topology) (piece, error) {
	var best piece
	seen := make([]bool, len(t.Nodes))
	for i := range t.Nodes {
		if t.Nodes[i].Type != ib.Switch || seen[i] {
			continue
		}
		if p := explore(t, i, seen); slices.Compare([]int{len(p.hosts), len(p.ends)}, []int{len(best.hosts), len(best.ends)}) > 0 {
			best = p
		}
	}
	if best.ends == nil {
		return best, errNoSwitch
	}
	return best, nil
}

// pieceAround is false unless the port with that GUID is a switch's, or cabled to one.
func pieceAround(t *topofile.Topology, guid ib.GUID) (piece, bool) {
	for _, end := range endsOf(t) {
		port, at := portAt(t, end), end.Node
		if port.IsCabled() {
			at = port.Peer.Node
		}
		if port.GUID == guid && t.Nodes[at].Type == ib.Switch {
			return explore(t, at, make([]bool, len(t.Nodes))), true
		}
	}
	return piece{}, false
}

func explore(t *topofile.Topology, first int, seen []bool) (p piece) {
	seen[first] = true
	for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
		p.ends = append(p.ends, place{Node: queue[0]})
		for _, port := range t.Nodes[queue[0]].Ports {
			switch peer := &t.Nodes[port.Peer.Node]; {
			case !port.IsCabled() || seen[port.Peer.Node]:
			case peer.Type == ib.Switch:
				seen[port.Peer.Node], queue = true, append(queue, port.Peer.Node)
			case isHost(peer):
				p.ends, p.hosts = append(p.ends, port.Peer), append(p.hosts, port.Peer)
			default:
				p.ends = append(p.ends, port.Peer)
			}
		}
	}
	return p
}

// endsOf lists the ports of all pieces that would need a LID.
func endsOf(t *topofile.Topology) (ends []place) {
	for i := range t.Nodes {
		node := &t.Nodes[i]
		for num := range node.Ports {
			if isSwitch := node.Type == ib.Switch; isSwitch && num == 0 || !isSwitch && node.Ports[num].IsCabled() {
				ends = append(ends, place{Node: i, Port: ib.PortNum(num)})
			}
		}
	}
	return ends
}

// manager is the port with that GUID, or else the piece's first host in the file, or else a switch.
func (p piece) manager(t *topofile.Topology, guid ib.GUID) place {
	if i := slices.IndexFunc(p.ends, func(end place) bool { return portAt(t, end).GUID == guid }); i >= 0 {
		return p.ends[i]
	}
	if len(p.hosts) == 0 {
		return p.ends[0]
	}
	return slices.MinFunc(p.hosts, func(a, b place) int { return a.Node - b.Node })
}

// checkGUIDs refuses what tables, which name switches and ports by GUID, could not describe.
func (p piece) checkGUIDs(t *topofile.Topology) error {
	nodes, ports := map[ib.GUID]int{}, map[ib.GUID]place{}
	for _, end := range p.ends {
		node, guid := &t.Nodes[end.Node], portAt(t, end).GUID
		if other, seen := nodes[node.GUID]; seen && other != end.Node {
			return fmt.Errorf("the nodes %q and %q have the same GUID, %v", t.Nodes[other].ID, node.ID, node.GUID)
		}
		if other, seen := ports[guid]; seen {
			return fmt.Errorf("the ports %q[%d] and %q[%d] have the same GUID, %v", t.Nodes[other.Node].ID, other.Port, node.ID, end.Port, guid)
		}
		nodes[node.GUID], ports[guid] = end.Node, end
	}
	return nil
}
