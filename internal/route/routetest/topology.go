// Package routetest makes graphs for testing the engines and the audit.
package routetest

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
)

// Load is FromTopology on a file or a generated shape.
func Load(tb testing.TB, spec string, lmc ib.LMC) *graph.Graph {
	tb.Helper()
	topology, err := shape.Load(spec)
	if err != nil {
		tb.Fatal(err)
	}
	return FromTopology(topology, lmc)
}

// FromTopology is the graph of all that is connected to the first switch that
// has an adapter. Ends get LIDs in order of GUID, hosts with the given LMC. The
// manager is the first End.
func FromTopology(t *topofile.Topology, lmc ib.LMC) *graph.Graph {
	nodes := connectedSwitches(t)
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(t.Nodes[a].GUID, t.Nodes[b].GUID) })
	ids := make(map[int]graph.SwitchID, len(nodes))
	for id, node := range nodes {
		ids[node] = graph.SwitchID(id)
	}
	g := &graph.Graph{}
	for _, node := range nodes {
		addSwitch(g, t, &t.Nodes[node], ids)
	}
	slices.SortStableFunc(g.Ends, func(a, b graph.End) int { return cmp.Compare(a.GUID, b.GUID) })
	assignLIDs(g, lmc)
	return g
}

func connectedSwitches(t *topofile.Topology) []int {
	leadsToAdapter := func(p topofile.Port) bool { return p.IsCabled() && t.Nodes[p.Peer.Node].Type != ib.Switch }
	found := []int{slices.IndexFunc(t.Nodes, func(n topofile.Node) bool {
		return n.Type == ib.Switch && slices.ContainsFunc(n.Ports, leadsToAdapter)
	})}
	seen := map[int]bool{found[0]: true}
	for i := 0; i < len(found); i++ {
		for _, port := range t.Nodes[found[i]].Ports {
			if peer := port.Peer.Node; port.IsCabled() && t.Nodes[peer].Type == ib.Switch && !seen[peer] {
				seen[peer] = true
				found = append(found, peer)
			}
		}
	}
	return found
}

func addSwitch(g *graph.Graph, t *topofile.Topology, node *topofile.Node, ids map[int]graph.SwitchID) {
	id := graph.SwitchID(len(g.Switches))
	g.Ends = append(g.Ends, graph.End{GUID: node.Ports[0].GUID, NodeGUID: node.GUID, Kind: graph.SwitchAgent, Switch: id, Rate: ib.SlowestRate})
	links := make([]graph.Link, len(node.Ports))
	for number, port := range node.Ports {
		links[number].Peer = graph.NoSwitch
		if !port.IsCabled() {
			continue
		}
		peer, rate := &t.Nodes[port.Peer.Node], ib.RateOf(port.Width, port.Speed)
		if peer.Type == ib.Switch {
			links[number] = graph.Link{Peer: ids[port.Peer.Node], PeerPort: port.Peer.Port, Rate: rate, VLs: 8}
			continue
		}
		end := graph.End{GUID: peer.Ports[port.Peer.Port].GUID, NodeGUID: peer.GUID, Switch: id, Port: ib.PortNum(number), Rate: rate}
		if strings.Contains(peer.Description, "Aggregation Node") {
			end.Kind = graph.AggregationNode
		}
		g.Ends = append(g.Ends, end)
	}
	g.Switches = append(g.Switches, graph.Switch{GUID: node.GUID, Description: node.Description, Links: links})
}

// assignLIDs aligns each End's LIDs, so an LMC leaves some unowned.
func assignLIDs(g *graph.Graph, lmc ib.LMC) {
	next := 1
	for i := range g.Ends {
		end := &g.Ends[i]
		if end.Kind == graph.Host {
			end.LMC = lmc
		}
		count := end.LMC.Count()
		next = (next + count - 1) / count * count
		end.LID = ib.LID(next)
		next += count
	}
}
