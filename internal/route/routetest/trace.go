package routetest

import (
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Channel is a switch port that leads to a switch.
type Channel struct {
	Switch graph.SwitchID
	Port   ib.PortNum
}

// Outcome is what becomes of a packet.
type Outcome int

// The outcomes.
const (
	Delivered Outcome = iota
	Dropped
	Looped
)

// Trace follows one packet from a switch to one of an End's LIDs, in the plainest way.
func Trace(g *graph.Graph, t graph.Tables, at graph.SwitchID, to graph.End, lid ib.LID) ([]Channel, Outcome) {
	var path []Channel
	for len(path) <= len(g.Switches) {
		if int(at) >= len(t) || int(lid) >= len(t[at]) {
			return path, Dropped
		}
		port, links := t[at][lid], g.Switches[at].Links
		if at == to.Switch && port == to.Port {
			return path, Delivered
		}
		if int(port) >= len(links) || links[port].Peer == graph.NoSwitch {
			return path, Dropped
		}
		path = append(path, Channel{Switch: at, Port: port})
		at = links[port].Peer
	}
	return path, Looped
}

// LIDs lists those that an End owns.
func LIDs(end graph.End) []ib.LID {
	lids := make([]ib.LID, end.LMC.Count())
	for offset := range lids {
		lids[offset] = end.LID + ib.LID(offset)
	}
	return lids
}

// Hosts lists the Ends that are hosts.
func Hosts(g *graph.Graph) []graph.End {
	var hosts []graph.End
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, end)
		}
	}
	return hosts
}
