package sim

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Unfinished lists the first 1000 duties that are undone in a fabric that a
// manager calls up. It does not judge the choice of routes.
func (n *Network) Unfinished() []Violation {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := review{owners: make([]*port, ib.MinMulticastLID)}
	for p := range n.eachPort {
		if p.isEnd() && p.inService() {
			r.claimLIDs(p)
		}
	}
	for p := range n.eachPort {
		if p.virtual != nil && p.inService() {
			r.claimVPortLIDs(p)
			r.checkVPorts(p)
		}
	}
	for p := range n.eachPort {
		r.checkPort(p)
	}
	r.checkMulticastLoops(n)
	return r.found
}

type review struct {
	found []Violation
	// owners is indexed by LID, and highest is the last that is in use.
	owners  []*port
	highest ib.LID
}

func (r *review) note(p *port, rule Rule, format string, args ...any) {
	if len(r.found) < maxViolations {
		r.found = append(r.found, Violation{p.node.ID, p.number, rule, fmt.Sprintf(format, args...)})
	}
}

// inService reports whether p, or for port 0 any connector of its switch, is Active.
func (p *port) inService() bool {
	if p.number != 0 {
		return p.info.State == ib.StateActive
	}
	for i := 1; i < len(p.node.ports); i++ {
		if p.node.ports[i].inService() {
			return true
		}
	}
	return false
}

func (r *review) claimLIDs(p *port) {
	if !p.info.LID.IsUnicast() {
		r.note(p, RuleLID, "LID %#x is not a unicast LID", p.info.LID)
		return
	}
	last := p.info.LID | p.pathMask()
	r.highest = max(r.highest, last)
	for lid := p.info.LID; lid <= last; lid++ {
		if other := r.owners[lid]; other != nil {
			r.note(p, RuleLID, "LID %d also belongs to %v", lid, other)
			return
		}
		r.owners[lid] = p
	}
}

func (r *review) checkPort(p *port) {
	inService := p.inService()
	if p.info.IsUp() && p.info.State != ib.StateActive && (p.number != 0 || inService) {
		r.note(p, RuleNotActive, "the port is in %v", p.info.State)
	}
	if !inService {
		return
	}
	if p.isEnd() {
		r.checkEnd(p)
	}
	if p.number == 0 {
		r.checkSwitch(p)
	} else {
		r.checkLink(p)
		r.checkTimers(p)
	}
}

func (r *review) checkEnd(p *port) {
	info := &p.info
	if !info.MasterSMLID.IsUnicast() || r.owners[info.MasterSMLID] == nil {
		r.note(p, RuleMasterSM, "no port in service has MasterSMLID %d", info.MasterSMLID)
	} else if prefix := r.owners[info.MasterSMLID].info.Prefix; info.Prefix != prefix || prefix == 0 {
		r.note(p, RulePrefix, "the prefix is %v, and that of the manager's port %v", info.Prefix, prefix)
	}
	if info.MasterSMSL == unsetSL {
		r.note(p, RuleMasterSM, "MasterSMSL is not set")
	}
	if info.SubnetTimeout == 0 {
		r.note(p, RuleLifetimes, "SubnetTimeout is not set")
	}
	if p.pkeyCap() > 0 && !slices.ContainsFunc(p.pkeys(), ib.DefaultPKey.SamePartition) {
		r.note(p, RuleDefaultPKey, "the port is not in the default partition")
	}
}

func (r *review) checkLink(p *port) {
	info, peer := &p.info, p.peer
	if peer == nil {
		// A snapshot has nothing of a device that was silent.
		return
	}
	if best := min(p.largestMTU(), peer.largestMTU()); info.NeighborMTU != best {
		r.note(p, RuleMTU, "the MTU is %d, and the largest that both ends support is %d", info.NeighborMTU.Bytes(), best.Bytes())
	}
	if info.OperationalVLs > peer.info.OperationalVLs {
		r.note(p, RuleVLs, "%d VLs are in use, and %d at %v", info.OperationalVLs.Count(), peer.info.OperationalVLs.Count(), peer)
	}
	if p.unsettled {
		r.note(p, RuleNotRetrained, "the MTU or VLs changed and the link was not taken down, so it drops data")
	}
	if info.DownDefault != ib.PhysPolling {
		r.note(p, RuleDownDefault, "the port will not poll when its link drops")
	}
}

func (r *review) checkTimers(p *port) {
	info := &p.info
	if info.PhyErrorLimit == 0 || info.OverrunErrorLimit == 0 {
		r.note(p, RuleThresholds, "an error threshold is not set")
	}
	if p.hasHOQLife() && info.HOQLife == 0 {
		r.note(p, RuleLifetimes, "the head-of-queue life is not set")
	}
	if !p.isEnd() && info.VLStallCount == 0 {
		r.note(p, RuleLifetimes, "the VL stall count is not set")
	}
}

func (r *review) checkSwitch(p *port) {
	nd := p.node
	top := nd.switchInfo.LinearFDBTop
	if uint16(r.highest) >= nd.LinearFDBCap {
		r.note(p, RuleLinearCap, "LID %d is beyond a table of %d entries", r.highest, nd.LinearFDBCap)
	} else if r.highest > top {
		r.note(p, RuleLinearTop, "LID %d is above LinearFDBTop %d", r.highest, top)
	}
	for block := 0; top > 0 && block <= int(top)/mad.LinearBlockSize; block++ {
		if !nd.isWritten(block) {
			r.note(p, RuleGarbageRoutes, "block %d is within LinearFDBTop %d and was never written", block, top)
			break
		}
	}
	if block, position, found := nd.exposedGarbage(); found {
		r.note(p, RuleGarbageMulticast, "block %d is within MulticastFDBTop %#x and was never written at position %d", block, nd.switchInfo.MulticastFDBTop, position)
	}
	if nd.switchInfo.LifeTime == 0 {
		r.note(p, RuleLifetimes, "the switch's packet lifetime is not set")
	}
	if nd.adaptive.inUse() {
		r.note(p, RuleAdaptiveLeftOn, "the switch forwards by its AR table, not by its LFT")
	}
	if !nd.changeCleared {
		r.note(p, RulePortStateChange, "PortStateChange was never cleared")
	}
}
