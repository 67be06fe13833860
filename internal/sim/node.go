package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
	"weft/internal/topofile"
)

// unsetSL is the MasterSMSL of a port that no manager has told, so that one which forgets is found out.
const unsetSL ib.SL = 15

type node struct {
	Profile
	description string
	// identity lacks the two fields that depend on the port.
	identity mad.NodeInfo
	// ports is indexed by port number. Only a switch uses entry 0.
	ports []port
	// salt makes this node's garbage differ from its neighbour's.
	salt    uint64
	service service

	switchInfo mad.SwitchInfo
	// changeCleared is whether anyone has cleared PortStateChange since power-on.
	changeCleared bool
	// linear has nil, or no entry, for a block that was never written.
	linear    []*mad.LinearBlock
	multicast multicastTable
	vendor    vendorFeatures
	// adaptive is nil until adaptive routing is turned on, and after a reboot.
	adaptive *adaptiveState
	// record is nil unless the node is restored from a snapshot.
	record *snapshot.Device
	// interSwitch marks, by position, the ports that have ever been cabled to a switch.
	interSwitch [int(ib.MaxPortNum)/portsPerPosition + 1]mad.PortMask
}

type port struct {
	node   *node
	number ib.PortNum
	guid   ib.GUID
	// info is the truth, before anything is hidden or garbled.
	info  mad.PortInfo
	fdr10 struct{ supported, enabled, active bool }

	// peer is the other end of the cable, and formerPeer that of a pulled one.
	peer, formerPeer *port
	// training counts link events, so that a late timer can tell that it was overtaken.
	training uint32
	// unsettled means that MTU or VLs have changed, and the link has not been down since.
	unsettled bool
	// lease is nil unless the M_Key's is running.
	lease *lease

	// recordedSM says that a snapshot's manager still runs here.
	recordedSM bool

	// searched belongs to loopSearch.
	searched uint64

	bounces, reregisters int
	// sent and received are not yet added to the counters.
	sent, received traffic
	// load is nil until a flow or noise reaches the port.
	load *load
	// tables is nil until something is stored.
	tables *portTables
	// virtual is nil unless the port supports virtual ports.
	virtual *virtual
}

func (nd *node) build(source *topofile.Node, profile Profile, salt uint64) {
	nd.Profile, nd.description, nd.salt = profile, source.Description, salt
	nd.identity = mad.NodeInfo{
		BaseVersion: mad.BaseVersion, ClassVersion: mad.SMPVersion, Type: source.Type, NumPorts: source.NumPorts(),
		SystemImageGUID: source.SystemImageGUID, NodeGUID: source.GUID, PartitionCap: profile.PartitionCap,
		DeviceID: source.DeviceID, Revision: 0xa1, VendorID: source.VendorID,
	}
	nd.ports = make([]port, len(source.Ports))
	nd.resetSwitch()
	for i := range nd.ports {
		p := &nd.ports[i]
		p.node, p.number, p.guid = nd, ib.PortNum(i), source.Ports[i].GUID
		p.reset()
		if p.isEnd() {
			p.setLID(p.profile().LID, p.profile().LMC)
		}
	}
}

func (nd *node) isSwitch() bool { return nd.Type == ib.Switch }

// port is nil if the node has no such port.
func (nd *node) port(number uint32) *port {
	if number >= uint32(len(nd.ports)) || number == 0 && !nd.isSwitch() {
		return nil
	}
	return &nd.ports[number]
}

// allPorts includes a switch's port 0.
func (nd *node) allPorts() []port {
	if nd.isSwitch() {
		return nd.ports
	}
	return nd.ports[1:]
}

func (nd *node) resetSwitch() {
	if !nd.isSwitch() {
		return
	}
	enforces := nd.PartitionEnforcementCap > 0
	nd.switchInfo = mad.SwitchInfo{
		LinearFDBCap: nd.LinearFDBCap, MulticastFDBCap: nd.MulticastFDBCap, PortStateChange: true,
		PartitionEnforcementCap: nd.PartitionEnforcementCap,
		InboundEnforcementCap:   enforces && nd.EnforcesInbound, OutboundEnforcementCap: enforces && nd.EnforcesOutbound,
		DefaultMulticastPrimaryPort: ib.NoRoute, DefaultMulticastNotPrimaryPort: ib.NoRoute,
		FilterRawInboundCap: true, FilterRawOutboundCap: true, EnhancedPort0: nd.EnhancedPort0,
	}
	if nd.WildcardMaps {
		nd.switchInfo.OptimizedSLToVL = 1
	}
	nd.changeCleared, nd.linear, nd.multicast, nd.adaptive = false, nil, multicastTable{}, nil
}

// reset gives the port its power-on settings. Its link must be down.
func (p *port) reset() {
	profile, isSM := p.profile(), p.info.CapMask&mad.CapIsSM
	p.settleLoad()
	p.tables, p.lease, p.sent, p.received = nil, nil, traffic{}, traffic{}
	p.info = mad.PortInfo{
		State: ib.StateDown, PhysState: ib.PhysPolling, DownDefault: ib.PhysPolling,
		MTUCap: profile.MTUCap, NeighborMTU: min(profile.NeighborMTU, p.largestMTU()),
		VLCap: profile.VLCap, OperationalVLs: min(profile.OperationalVLs, p.mostVLs()),
	}
	if p.mostVLs() > ib.VLs1 && !p.isBasePort0() {
		p.info.VLArbHighCap, p.info.VLArbLowCap = profile.VLArbCap, profile.VLArbCap
	}
	if p.isEnd() {
		p.info.Prefix, p.info.MasterSMSL, p.info.ResponseTime = ib.DefaultPrefix, unsetSL, 16
		p.info.CapMask, p.info.CapMask2, p.info.GUIDCap = p.node.CapMask|isSM, p.node.CapMask2, p.node.GUIDCap
	}
	p.resetSpeeds()
	p.powerOnVPorts()
	if p.number == 0 {
		p.comeUp(negotiate(p, p))
	}
	if p.isBasePort0() {
		p.info.State = ib.StateActive
	}
}

func (p *port) profile() *PortProfile { return &p.node.Ports[p.number] }

// isEnd reports whether the port has an address of its own.
func (p *port) isEnd() bool { return p.number == 0 || !p.node.isSwitch() }

// end is the port that holds p's address.
func (p *port) end() *port {
	if p.node.isSwitch() {
		return &p.node.ports[0]
	}
	return p
}

func (p *port) isBasePort0() bool { return p.number == 0 && !p.node.EnhancedPort0 }

func (p *port) largestMTU() ib.MTU {
	if limit := p.profile().MTUCap; limit.IsValid() {
		return limit
	}
	return ib.MTU256
}

func (p *port) mostVLs() ib.VLs {
	if limit := p.profile().VLCap; limit.IsValid() {
		return limit
	}
	return ib.VLs1
}

func (p *port) setLID(lid ib.LID, lmc ib.LMC) {
	p.info.LID = lid
	if !p.isBasePort0() {
		p.info.LMC = min(lmc, ib.MaxLMC)
	}
}

// pathMask covers the bits in which the port's LIDs differ.
func (p *port) pathMask() ib.LID { return ib.LID(p.info.LMC.Count() - 1) }

func (p *port) owns(lid ib.LID) bool {
	return lid.IsUnicast() && p.info.LID != 0 && lid&^p.pathMask() == p.info.LID&^p.pathMask()
}

func (p *port) nodeInfo() mad.NodeInfo {
	info := p.node.identity
	info.PortGUID, info.LocalPort = p.end().guid, p.number
	return info
}

func (p *port) String() string { return p.place().String() }
