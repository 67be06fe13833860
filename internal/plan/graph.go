package plan

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Routable is the part of a fabric that routes are made for: the switches that
// the manager reaches over Active links, and the ports on them that have
// confirmed their LID. So no route leads to a LID that was never set.
type Routable struct {
	// Graph may have hosts that are absent, even with GUIDs that no port has: see KeepAbsentHosts.
	Graph *graph.Graph
	// Switches maps the graph's switches to the fabric's.
	Switches []fabric.SwitchID
	// VPortLIDs are in order. They may be of vports that have gone.
	VPortLIDs []VPortLID
	// live is the graph with its avoided links, which carry packets until the routes have left them.
	live *graph.Graph
}

// FindRoutable returns false if the manager's port is not in service on a switch.
func FindRoutable(f *fabric.InForce, avoid *Avoid) (Routable, bool) {
	entry := attachment(f, f.Local)
	if entry == fabric.NoPort {
		return Routable{}, false
	}
	// A repair waits for this, and the ports do not fit the processor's cache, so they are gone through once.
	all, ends := make([]graph.Switch, len(f.Switches)), make([]graph.End, 0, f.NumNodes())
	var hosts []fabric.PortID
	for i := range all {
		all[i] = graphSwitch(f, fabric.SwitchID(i), func(id, at fabric.PortID) {
			p := f.Port(id)
			if ends = append(ends, newEnd(f.Fabric, id, at, graph.SwitchID(i), ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC})); p.Virtualization.IsOn() {
				hosts = append(hosts, id)
			}
		})
	}
	r := Routable{Graph: &graph.Graph{}, Switches: reachableSwitches(all, f.NodeOf(entry).Switch)}
	index := slices.Repeat([]graph.SwitchID{graph.NoSwitch}, len(f.Switches))
	for i, id := range r.Switches {
		index[id], r.Graph.Switches = graph.SwitchID(i), append(r.Graph.Switches, all[id])
	}
	for _, sw := range r.Graph.Switches {
		for i, link := range sw.Links {
			if link.Peer != graph.NoSwitch {
				sw.Links[i].Peer = index[link.Peer]
			}
		}
	}
	for i := range ends {
		ends[i].Switch = index[ends[i].Switch]
	}
	r.Graph.Ends = slices.DeleteFunc(ends, func(end graph.End) bool { return end.Switch == graph.NoSwitch })
	for _, id := range hosts {
		if index[f.NodeOf(attachment(f, id)).Switch] != graph.NoSwitch {
			r.VPortLIDs = appendVPortLIDs(r.VPortLIDs, f, id)
		}
	}
	r.VPortLIDs = mergeVPortLIDs(r.VPortLIDs, nil)
	sortEnds(f.Fabric, r.Graph)
	r.keepVPortLIDs(nil, lidLimit(f.Fabric))
	r.leaveOutAvoided(f.Fabric, avoid)
	return r, true
}

func sortEnds(f *fabric.Fabric, g *graph.Graph) {
	slices.SortFunc(g.Ends, func(a, b graph.End) int { return cmp.Compare(a.GUID, b.GUID) })
	g.Manager = slices.IndexFunc(g.Ends, func(end graph.End) bool { return end.GUID == f.Port(f.Local).GUID })
}

// newEnd is an end port, which packets reach by the port at of a switch.
func newEnd(f *fabric.Fabric, id, at fabric.PortID, sw graph.SwitchID, lids ib.LIDRange) graph.End {
	return graph.End{
		GUID: f.Port(id).GUID, NodeGUID: f.NodeOf(id).Info.NodeGUID, Kind: endKind(f, id), LID: lids.Base, LMC: lids.LMC,
		Switch: sw, Port: f.Port(at).Num, Rate: f.Rate(id),
	}
}

// attachment is the switch port by which packets leave for an end port that is ready, or NoPort.
func attachment(f *fabric.InForce, id fabric.PortID) fabric.PortID {
	switch p := f.Port(id); {
	case !f.IsReadyEnd(id):
		return fabric.NoPort
	case p.Num == 0:
		return id
	case f.LinkReady(id) && f.OnSwitch(p.Peer):
		return p.Peer
	default:
		return fabric.NoPort
	}
}

func carriesRoutes(f *fabric.InForce, id fabric.PortID) bool {
	return f.IsInterSwitch(id) && f.LinkReady(id) && f.LinkState(id) == ib.StateActive
}

// reachableSwitches is in the fabric's order, which is that of GUID.
func reachableSwitches(all []graph.Switch, first fabric.SwitchID) []fabric.SwitchID {
	found, seen := []fabric.SwitchID{first}, make([]bool, len(all))
	seen[first] = true
	for i := 0; i < len(found); i++ {
		for _, link := range all[found[i]].Links {
			if link.Peer != graph.NoSwitch && !seen[link.Peer] {
				seen[link.Peer] = true
				found = append(found, fabric.SwitchID(link.Peer))
			}
		}
	}
	slices.Sort(found)
	return found
}

// graphSwitch numbers its neighbours as the fabric does. It tells attached each end port that is ready, with the switch's port for it.
func graphSwitch(f *fabric.InForce, id fabric.SwitchID, attached func(end, at fabric.PortID)) graph.Switch {
	node := f.Switches[id].Node
	sw := graph.Switch{GUID: f.Node(node).Info.NodeGUID, Description: f.Node(node).Label(), NoMulticast: f.Switches[id].MulticastRoom() == 0}
	sw.Links = make([]graph.Link, 0, int(f.Node(node).Info.NumPorts)+1)
	for portID, p := range f.PortsOf(node) {
		link, end := graph.Link{Peer: graph.NoSwitch}, p.Peer
		if p.Num == 0 {
			end = portID
		}
		if carriesRoutes(f, portID) {
			link = graph.Link{
				Peer: graph.SwitchID(f.NodeOf(p.Peer).Switch), PeerPort: f.Port(p.Peer).Num,
				Rate: f.Rate(portID).Slower(f.Rate(p.Peer)),
				VLs:  uint8(min(p.Info.OperationalVLs, f.Port(p.Peer).Info.OperationalVLs).Count()),
			}
		} else if end != fabric.NoPort && attachment(f, end) == portID {
			attached(end, portID)
		}
		sw.Links = append(sw.Links, link)
	}
	return sw
}

func endKind(f *fabric.Fabric, id fabric.PortID) graph.EndKind {
	switch {
	case f.OnSwitch(id):
		return graph.SwitchAgent
	case IsAggregationNode(f.NodeOf(id).Description.String()):
		return graph.AggregationNode
	default:
		return graph.Host
	}
}

// IsAggregationNode knows the adapter inside a switch by its description.
func IsAggregationNode(description string) bool {
	return strings.Contains(description, "Aggregation Node")
}
