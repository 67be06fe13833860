package sim

import (
	"slices"

	"weft/internal/ib"
)

// VirtualState is a copy of the truth about a port's virtual ports.
type VirtualState struct {
	VPortTraits
	Capacity         uint16
	Top              ib.VPortIndex
	Enabled, Changed bool
	// Sets counts those of VirtualizationInfo.
	Sets int
	// VPorts is in order of index. It has vport 0, and each function that was ever brought up.
	VPorts []VPortState
}

// VPortState is a copy of the truth about one vport. Its LID is the one that its packets have,
// shared or not, and its PKeys end at the last entry that is not empty.
type VPortState struct {
	VPort
	// Up is false once the host has taken it down.
	Up             bool
	PKeyViolations uint16
	// Reregisters counts the requests for clients to register again, and Sets the Sets with its index, even refused ones.
	Reregisters, Sets int
}

// VPort is the state of the one at an index, or that of a function which is Down. v may be nil.
func (v *VirtualState) VPort(index ib.VPortIndex) VPortState {
	if v != nil {
		if at := slices.IndexFunc(v.VPorts, func(s VPortState) bool { return s.Index == index }); at >= 0 {
			return v.VPorts[at]
		}
	}
	return VPortState{VPort: VPort{Index: index, State: ib.StateDown}}
}

func (p *port) virtualState() *VirtualState {
	z := p.virtual
	if z == nil {
		return nil
	}
	state := &VirtualState{VPortTraits: z.VPortTraits, Capacity: z.capacity, Top: z.top, Enabled: z.enabled, Changed: z.changed, Sets: z.sets}
	for _, vp := range z.vports {
		e := endpoint{p, vp.Index}
		s := VPortState{VPort: vp.VPort, Up: vp.up, PKeyViolations: vp.pkeyViolations, Reregisters: e.reregisters(), Sets: vp.sets}
		s.GUID, s.State, s.LID, s.PKeys = e.guid(), e.state(), e.lid(), slices.Clone(trimKeys(e.keys()))
		if nd := p.node; vp.Index == 0 {
			s.NodeGUID, s.Description, s.LocalPort, s.NumPorts, s.PartitionCap = nd.identity.NodeGUID, nd.description, p.number, nd.identity.NumPorts, nd.PartitionCap
		}
		state.VPorts = append(state.VPorts, s)
	}
	return state
}

// claimVPortLIDs is for a port in service.
func (r *review) claimVPortLIDs(p *port) {
	for _, vp := range p.virtual.vports[1:] {
		if vp.State != ib.StateActive || vp.LID == 0 {
			continue
		}
		if other := r.owners[vp.LID]; other != nil {
			r.note(p, RuleLID, "LID %d of vport %d also belongs to %v", vp.LID, vp.Index, other)
		}
		r.owners[vp.LID], r.highest = p, max(r.highest, vp.LID)
	}
}

func (r *review) checkVPorts(p *port) {
	for _, vp := range p.virtual.vports {
		e := endpoint{p, vp.Index}
		switch state := e.state(); {
		case state == ib.StateDown:
		case state != ib.StateActive:
			r.note(p, RuleVPortNotActive, "vport %d is in %v", vp.Index, state)
		case e.ownTable() != nil:
			r.checkVPortKeys(e)
		}
	}
}

func (r *review) checkVPortKeys(e endpoint) {
	p := e.port
	if !slices.ContainsFunc(e.keys(), ib.DefaultPKey.SamePartition) {
		r.note(p, RuleDefaultPKey, "vport %d is not in the default partition", e.index)
	}
	enforced := p.peer != nil && (p.peer.info.EnforceInbound || p.peer.info.EnforceOutbound)
	for _, key := range e.keys() {
		switch {
		case !key.IsValid():
		case enforced && !p.peer.keys().admits(key):
			r.note(p, RulePKeyUnion, "P_Key %v of vport %d is not at %v", key, e.index, p.peer)
		case e.needsUnion() && !p.keys().admits(key):
			r.note(p, RulePKeyUnion, "P_Key %v of vport %d is not in the physical table", key, e.index)
		}
	}
}
