package sim

import (
	"slices"

	"weft/internal/ib"
)

// wellKnownSA is the GUID by which a function that needs a GRH addresses the SA.
const wellKnownSA ib.GUID = 0x0200000000000002

// endpoint is what sends and receives: a port with an address, which is its own vport 0, or one of its functions.
type endpoint struct {
	port  *port
	index ib.VPortIndex
}

// function is nil for vport 0, and for an index that the host never brought up.
func (e endpoint) function() *vport {
	if e.index == 0 || e.port.virtual == nil {
		return nil
	}
	return e.port.virtual.find(e.index)
}

func (e endpoint) isShared() bool {
	vp := e.function()
	return vp != nil && vp.Shared
}

func (e endpoint) state() ib.PortState {
	z, physical := e.port.virtual, e.port.info.State
	switch vp := e.function(); {
	case z != nil && z.enabled && z.HiddenUntilActive && physical != ib.StateActive, physical == ib.StateDown:
		return ib.StateDown
	case vp != nil:
		return vp.State
	case e.index != 0:
		return ib.StateDown
	case z != nil && z.governsHost():
		return z.vports[0].State
	default:
		return physical
	}
}

func (e endpoint) isActive() bool {
	return e.port.info.State == ib.StateActive && e.state() == ib.StateActive
}

func (e endpoint) guid() ib.GUID {
	if vp := e.function(); vp != nil {
		return vp.GUID
	}
	return e.port.guid
}

func (e endpoint) gid() ib.GID { return ib.MakeGID(e.port.info.Prefix, e.guid()) }

// lid is the one that its packets have.
func (e endpoint) lid() ib.LID {
	vp := e.function()
	if vp != nil && vp.Shared {
		vp = endpoint{e.port, vp.LIDIndex}.function()
	}
	if vp != nil {
		return vp.LID
	}
	return e.port.info.LID
}

// pathMask is zero for a function, which has one LID whatever the LMC.
func (e endpoint) pathMask() ib.LID {
	if e.index != 0 {
		return 0
	}
	return e.port.pathMask()
}

// ownTable is the vport that holds e's P_Keys, or nil if the physical table does.
func (e endpoint) ownTable() *vport {
	if z := e.port.virtual; e.index == 0 && z != nil && z.enabled && !z.SharedPKeys {
		return z.vports[0]
	}
	return e.function()
}

func (e endpoint) keys() keyTable {
	if vp := e.ownTable(); vp != nil {
		return vp.PKeys
	}
	if e.index != 0 {
		return nil
	}
	return e.port.keys()
}

func (e endpoint) pkeyCap() int {
	if vp := e.function(); vp != nil {
		return int(vp.PartitionCap)
	}
	return e.port.pkeyCap()
}

func (e endpoint) needsUnion() bool { return e.ownTable() != nil && e.port.virtual.NeedsUnion }

// address puts on a packet what the adapter does. Only a host can forge its source: a function cannot.
func (e endpoint) address(d *Datagram) {
	if d.VPort = e.index; e.index != 0 || d.SLID == 0 {
		d.SLID = e.lid()
	}
	if (e.index != 0 || d.SGID == ib.GID{}) && (d.hasGRH() || e.isShared()) {
		d.SGID = e.gid()
	}
}

func (e endpoint) checkSend(pk *packet) Reason {
	switch {
	case pk.qp == ib.QP0:
		return delivered
	case !e.isActive():
		return NotActive
	case !pk.isChecked():
		return delivered
	case e.index != 0 && (!pk.PKey.IsValid() || !slices.Contains(e.keys(), pk.PKey)):
		return KeyNotHeld
	case e.needsUnion() && !e.port.keys().admits(pk.PKey):
		return NotInUnion
	default:
		return delivered
	}
}

func (e endpoint) checkReceive(pk *packet) Reason {
	switch {
	case pk.qp != ib.QP0 && !e.isActive():
		return NotActive
	case !pk.isChecked():
		return delivered
	case e.needsUnion() && !e.port.keys().matches(pk.PKey):
		return NotInUnion
	case !e.keys().matches(pk.PKey):
		return KeyMismatch
	default:
		return delivered
	}
}

// holder is the endpoint of p that has a LID as its own.
func (p *port) holder(lid ib.LID) (endpoint, bool) {
	if p.owns(lid) || p.virtual == nil || !lid.IsUnicast() {
		return endpoint{p, 0}, p.owns(lid)
	}
	for _, vp := range p.virtual.vports[1:] {
		if vp.LID == lid {
			return endpoint{p, vp.Index}, true
		}
	}
	return endpoint{p, 0}, false
}

func (p *port) holds(lid ib.LID) bool {
	_, found := p.holder(lid)
	return found
}

// addressee is the endpoint of p that a unicast packet is for. Only a port that has vports looks at the GID.
func (p *port) addressee(pk *packet) (endpoint, Reason) {
	holder, found := p.holder(pk.DLID)
	switch {
	case !found || holder.index != 0 && pk.qp == ib.QP0:
		return holder, NotOwner
	case p.virtual == nil || pk.DGID == ib.GID{}:
		return holder, delivered
	case pk.DGID.Prefix() != p.info.Prefix && pk.DGID.Prefix() != ib.DefaultPrefix:
		return holder, UnknownGID
	}
	guid := pk.DGID.GUID()
	if guid == holder.guid() || holder.index == 0 && (guid == wellKnownSA || guid != 0 && slices.Contains(p.stored().guids, guid)) {
		return holder, delivered
	}
	for _, vp := range p.virtual.vports[1:] {
		if vp.up && vp.Shared && vp.LIDIndex == holder.index && vp.GUID == guid {
			return endpoint{p, vp.Index}, delivered
		}
	}
	return holder, UnknownGID
}

// listeners are the endpoints of p that take a multicast packet.
func (p *port) listeners(pk *packet) (found []endpoint) {
	if (endpoint{p, 0}).checkReceive(pk) == delivered {
		found = append(found, endpoint{p, 0})
	}
	if p.virtual != nil {
		for _, vp := range p.virtual.vports[1:] {
			if e := (endpoint{p, vp.Index}); e.checkReceive(pk) == delivered {
				found = append(found, e)
			}
		}
	}
	return found
}
