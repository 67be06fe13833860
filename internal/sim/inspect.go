package sim

import (
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Stats counts what has happened since New.
type Stats struct {
	// Gets and Sets are the SMPs that reached a node, whether or not it accepted them.
	Gets, Sets             int
	GetsByAttr, SetsByAttr map[mad.AttrID]int
	// Lost is the messages that were dropped, for any reason.
	Lost int
	// Traps includes repeats. Repressed is the traps that a TrapRepress ended.
	Traps, Repressed int
	Violations       int
}

func (s *Stats) count(header *mad.Header) {
	switch {
	case !header.Class.IsSMP():
	case header.Method == mad.MethodGet:
		s.Gets++
		s.GetsByAttr[header.Attr]++
	case header.Method == mad.MethodSet:
		s.Sets++
		s.SetsByAttr[header.Attr]++
	}
}

// Stats is a copy of the counts.
func (n *Network) Stats() Stats {
	n.mu.Lock()
	defer n.mu.Unlock()
	stats := n.stats
	stats.GetsByAttr, stats.SetsByAttr = maps.Clone(stats.GetsByAttr), maps.Clone(stats.SetsByAttr)
	return stats
}

// NodeState is a copy of the truth about one node.
type NodeState struct {
	ID, Description string
	// NodeInfo is as seen through a switch's port 0, or another node's port 1.
	NodeInfo   mad.NodeInfo
	SwitchInfo mad.SwitchInfo
	// Ports is indexed by port number. Only a switch uses entry 0.
	Ports []PortState
	// LFT is indexed by LID and ends at LinearFDBTop. Entries that were never written hold garbage.
	// While Adaptive is true, it has the static ports of the AR table.
	LFT []ib.PortNum
	// Adaptive says that the switch forwards by its AR table.
	Adaptive bool
	// MFT has the ports of each MLID that has any, up to MulticastFDBTop. It too shows garbage.
	MFT map[ib.LID][]ib.PortNum
}

// PortState is a copy of the truth about one port.
type PortState struct {
	// Info has nothing hidden or garbled.
	Info mad.PortInfo
	GUID ib.GUID
	// Speed is zero without a link.
	Speed ib.Speed
	// Peer is the other end of the cable. Its Port is 0 if there is none.
	Peer Place
	// PKeys and GUIDs are indexed like the port's tables, and end at the last entry that is not empty.
	PKeys []ib.PKey
	GUIDs []ib.GUID
	// SLToVL is for packets that leave by this port. A switch has an entry for each
	// input port, and other nodes have one. It is nil, and every SL takes VL 0, until one is written.
	SLToVL []mad.SLToVL
	// VLArbLow and VLArbHigh are nil until they are written.
	VLArbLow, VLArbHigh []mad.VLWeight
	// Congestion is nil until the port's agent has had a request. A switch has its own on port 0.
	Congestion *Congestion
	// Virtual is nil unless the port supports virtual ports.
	Virtual *VirtualState
	// Reregisters counts the requests for clients to register again, and Bounces the times that the link went down.
	Reregisters, Bounces int
	// ErrorRate and ErrorAttr are as given to SetErrorRate.
	ErrorRate float64
	ErrorAttr mad.AttrID
}

// Inspect copies every node, in the order of the topology.
func (n *Network) Inspect() []NodeState {
	n.mu.Lock()
	defer n.mu.Unlock()
	states := make([]NodeState, len(n.nodes))
	for i := range n.nodes {
		states[i] = n.stateOf(&n.nodes[i])
	}
	return states
}

// InspectNode copies the node with that ID or description.
func (n *Network) InspectNode(node string) (NodeState, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	nd, err := n.findNode(node)
	if err != nil {
		return NodeState{}, err
	}
	return n.stateOf(nd), nil
}

func (n *Network) stateOf(nd *node) NodeState {
	ports := nd.allPorts()
	state := NodeState{
		ID: nd.ID, Description: nd.description, NodeInfo: ports[0].nodeInfo(), SwitchInfo: nd.switchInfo,
		Ports: make([]PortState, len(nd.ports)), Adaptive: nd.adaptive.inUse(),
	}
	for i := range ports {
		state.Ports[ports[i].number] = n.portStateOf(&ports[i])
	}
	if nd.isSwitch() {
		state.MFT = nd.multicastEntries()
		state.LFT = make([]ib.PortNum, int(nd.switchInfo.LinearFDBTop)+1)
		for lid := range state.LFT {
			state.LFT[lid] = nd.wayOut(ib.LID(lid))
		}
	}
	return state
}

func (n *Network) portStateOf(p *port) PortState {
	keys, rate := trimKeys(p.pkeys()), n.errorRates[p]
	state := PortState{
		Info: p.info, GUID: p.end().guid, Speed: p.activeSpeed(), PKeys: slices.Clone(keys),
		Reregisters: p.reregisters, Bounces: p.bounces, ErrorRate: rate.loss, ErrorAttr: rate.attr,
		GUIDs: p.guidTable(), SLToVL: p.sl2vlTables(), Virtual: p.virtualState(),
		VLArbLow: slices.Clone(p.stored().arbitration[0]), VLArbHigh: slices.Clone(p.stored().arbitration[1]),
	}
	if agent := p.stored().congestion; agent != nil {
		held := agent.Congestion
		state.Congestion = &held
	}
	if p.peer != nil {
		state.Peer = p.peer.place()
	}
	return state
}

func (p *port) guidTable() []ib.GUID {
	if !p.isEnd() {
		return nil
	}
	guids := []ib.GUID{p.guid}
	if stored := p.stored().guids; len(stored) > 1 {
		guids = append(guids, stored[1:]...)
	}
	for len(guids) > 1 && guids[len(guids)-1] == 0 {
		guids = guids[:len(guids)-1]
	}
	return guids
}

func (p *port) sl2vlTables() []mad.SLToVL {
	stored := p.stored().slToVL
	switch {
	case stored == nil:
		return nil
	case !p.node.isSwitch():
		return []mad.SLToVL{stored[p.number]}
	}
	tables := make([]mad.SLToVL, len(p.node.ports))
	copy(tables, stored)
	return tables
}
