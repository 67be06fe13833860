package sim

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	defaultVPortPKeys  = 128
	defaultDescription = "ConnectX virtual function"
)

// virtual is the virtual ports of one adapter port.
type virtual struct {
	VPortTraits
	capacity         uint16
	top              ib.VPortIndex
	enabled, changed bool
	// vports is in order of index, and starts with vport 0. A function stays in it when it is taken down.
	vports []*vport
	// sets counts those of VirtualizationInfo.
	sets int
	// recorded has a snapshot's fields that are not modelled.
	recorded mad.VirtualizationInfo
}

// vport has in its VPort what the manager has written. Vport 0 uses only State and PKeys, and those only under some traits.
type vport struct {
	VPort
	// up is the host's wish.
	up bool
	// shown is the state at the last look for changes.
	shown             ib.PortState
	caps              mad.VPortCaps
	pkeyViolations    uint16
	reregisters, sets int
	// recorded has the fields that are not modelled.
	recorded mad.VPortInfo
}

func newVirtual() *virtual {
	return &virtual{capacity: DefaultVPorts, vports: []*vport{newVPort(VPort{})}}
}

func newVPort(v VPort) *vport {
	v.NodeGUID, v.Description = cmp.Or(v.NodeGUID, v.GUID), cmp.Or(v.Description, defaultDescription)
	v.LocalPort, v.NumPorts, v.PartitionCap = max(v.LocalPort, 1), max(v.NumPorts, v.LocalPort, 1), cmp.Or(v.PartitionCap, defaultVPortPKeys)
	vp := &vport{VPort: v, up: true, shown: ib.StateDown, recorded: mad.VPortInfo{GUIDCap: 1}}
	vp.restart(ib.StateDown)
	return vp
}

func (z *virtual) search(index ib.VPortIndex) (int, bool) {
	return slices.BinarySearchFunc(z.vports, index, func(vp *vport, index ib.VPortIndex) int { return cmp.Compare(vp.Index, index) })
}

func (z *virtual) find(index ib.VPortIndex) *vport {
	if at, found := z.search(index); found {
		return z.vports[at]
	}
	return nil
}

// add makes a function that is up, and Down. It takes over the counts of any that had its index.
func (z *virtual) add(function VPort) *vport {
	vp := newVPort(function)
	if at, found := z.search(vp.Index); found {
		vp.reregisters, vp.sets = z.vports[at].reregisters, z.vports[at].sets
		z.vports[at] = vp
	} else {
		z.vports = slices.Insert(z.vports, at, vp)
	}
	z.top, z.capacity = max(z.top, vp.Index), max(z.capacity, uint16(vp.Index))
	return vp
}

// restart forgets all that a manager wrote.
func (vp *vport) restart(state ib.PortState) {
	vp.State, vp.LID, vp.PKeys, vp.pkeyViolations = state, 0, nil, 0
}

// governsHost reports whether vport 0 has a state of its own.
func (z *virtual) governsHost() bool { return z.enabled && (z.ActivateVPort0 || z.BreaksVPort0) }

// holdsLink reports whether the physical port cannot leave Init. z may be nil.
func (z *virtual) holdsLink() bool { return z != nil && z.enabled && z.BreaksLink }

func (n *Network) takeDown(p *port, vp *vport) {
	vp.up = false
	vp.restart(ib.StateDown)
	n.noteVPortStates(p)
}

func (n *Network) enableVirtualization(p *port, on bool) {
	z := p.virtual
	if z.enabled == on {
		return
	}
	z.enabled = on
	for _, vp := range z.vports[1:] {
		switch {
		case on && vp.up && vp.State == ib.StateDown:
			vp.restart(ib.StateInit)
		case !on && (vp.State != ib.StateActive || !z.DisableKeepsActive):
			vp.restart(ib.StateDown)
		}
	}
	if z.vports[0].restart(ib.StateInit); !z.ActivateVPort0 {
		z.vports[0].PKeys = slices.Clone(p.pkeys())
	}
	if z.holdsLink() {
		n.dropLink(p)
		n.retrain(p)
	}
	n.noteVPortStates(p)
}

// resetVPorts follows the loss of p's link.
func (n *Network) resetVPorts(p *port) {
	z := p.virtual
	if z == nil {
		return
	}
	z.enabled = z.enabled && (!z.LinkResetDisables || z.BreaksLink)
	for _, vp := range z.vports {
		switch {
		case !z.enabled || !vp.up:
			vp.restart(ib.StateDown)
		case z.LinkResetClears && (vp.Index != 0 || z.governsHost()):
			vp.restart(ib.StateInit)
		default:
			vp.State = ib.StateInit
		}
	}
	n.noteVPortStates(p)
}

// powerOnVPorts leaves the host's functions up, and waiting for a manager.
func (p *port) powerOnVPorts() {
	if z := p.virtual; z != nil {
		z.enabled, z.changed = false, false
		for _, vp := range z.vports {
			vp.restart(ib.StateDown)
			vp.shown = ib.StateDown
		}
		p.declareVirtualization()
	}
}

// noteVPortStates sets the changed bit, and raises the trap, if any vport shows another state than it did.
func (n *Network) noteVPortStates(p *port) {
	z := p.virtual
	if z == nil || !p.refreshVPortStates() || !z.enabled {
		return
	}
	if !z.changed || !z.TrapsOnce {
		n.raiseVPortStateChange(p)
	}
	z.changed = true
}

// refreshVPortStates does not count vport 0's following of PortInfo as a change.
func (p *port) refreshVPortStates() (changed bool) {
	for _, vp := range p.virtual.vports {
		state := endpoint{p, vp.Index}.state()
		changed = changed || state != vp.shown && (vp.Index != 0 || p.virtual.governsHost())
		vp.shown = state
	}
	return changed
}
