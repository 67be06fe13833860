package offline

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

func (s *subnet) switchPort(at graph.SwitchID, port ib.PortNum) Device {
	node := s.fabric.Node(s.fabric.Switches[s.Switches[at]].Node)
	return Device{Description: node.Description.String(), NodeGUID: node.Info.NodeGUID.String(), Port: port}
}

// slowCables has the slowest first.
func (s *subnet) slowCables() []SlowCable {
	type cable struct {
		graph.Link
		at   graph.SwitchID
		port ib.PortNum
	}
	var cables []cable
	for at, sw := range s.Graph.Switches {
		for port, link := range sw.Links {
			if int(link.Peer) > at {
				cables = append(cables, cable{link, graph.SwitchID(at), ib.PortNum(port)})
			}
		}
	}
	slices.SortStableFunc(cables, func(a, b cable) int { return cmp.Compare(a.Rate.Mbps(), b.Rate.Mbps()) })
	slow, host := []SlowCable{}, audit.HostMbps(s.Graph)
	for _, c := range cables {
		if c.Rate.Mbps() < max(host, cables[len(cables)/2].Rate.Mbps()) {
			slow = append(slow, SlowCable{Ends: [2]Device{s.switchPort(c.at, c.port), s.switchPort(c.Peer, c.PeerPort)}, Gbps: float64(c.Rate.Mbps()) / 1000})
		}
	}
	return slow
}
