package sim

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// DefaultVPorts is a port's capacity, unless it is given one.
const DefaultVPorts = 64

// Virtualization is an adapter port's support for virtual ports, and the state that another manager left it in.
type Virtualization struct {
	VPortTraits
	// Capacity is DefaultVPorts if zero. It and Top rise to the highest index that is brought up.
	Capacity uint16
	Top      ib.VPortIndex
	// Enabled also means that vport 0 has been put in service.
	Enabled bool
	// VPorts are the functions that the host has brought up. Vport 0 is there anyway: an entry gives it PKeys, unless SharedPKeys.
	VPorts []VPort
}

// VPort is one function of an adapter port.
type VPort struct {
	Index ib.VPortIndex
	// GUID may be zero, or another port's: the host chooses it.
	GUID ib.GUID
	// Shared uses the LID of the vport at LIDIndex, and is told from it by the GRH.
	Shared   bool
	LIDIndex ib.VPortIndex

	// These describe its vnode. If zero they are the vport's GUID, a fixed text, port 1 of 1, and 128 P_Keys.
	NodeGUID            ib.GUID
	Description         string
	LocalPort, NumPorts ib.PortNum
	PartitionCap        uint16

	// These are what a manager gave it. They count only in a Virtualization that is Enabled, where zero is Init.
	State ib.PortState
	LID   ib.LID
	PKeys []ib.PKey
}

// Virtualize gives an adapter port virtual ports, in place of any that it had. Where switches have routes and
// P_Keys for the port, its Active vports get theirs too, as from the manager that left them so.
func (n *Network) Virtualize(node string, number ib.PortNum, v Virtualization) error {
	return n.changeVirtual(node, number, func(p *port) error {
		for i, function := range v.VPorts {
			if err := function.check(); err != nil {
				return err
			}
			if slices.ContainsFunc(v.VPorts[:i], func(other VPort) bool { return other.Index == function.Index }) {
				return fmt.Errorf("vport %d is given twice", function.Index)
			}
		}
		p.virtual = nil
		p.makeVirtual()
		p.setTraits(v.VPortTraits)
		p.inheritVPorts(&v)
		n.inheritVPortPaths(p)
		return nil
	})
}

// SetVPortTraits changes how a port behaves, and gives it the capability if it has none. A change first disables virtualization.
func (n *Network) SetVPortTraits(node string, number ib.PortNum, traits VPortTraits) error {
	return n.changeVirtual(node, number, func(p *port) error {
		if p.makeVirtual(); traits != p.virtual.VPortTraits {
			n.enableVirtualization(p, false)
			p.setTraits(traits)
		}
		return nil
	})
}

// EnableVirtualization writes the enable bit behind the manager's back. It gives the port the capability if it has none.
func (n *Network) EnableVirtualization(node string, number ib.PortNum, on bool) error {
	return n.changeVirtual(node, number, func(p *port) error {
		p.makeVirtual()
		n.enableVirtualization(p, on)
		return nil
	})
}

// VPortUp has the host bring a function up, after taking down any that has its index. It gives the
// port the capability if it has none, and leaves the enable bit as it is.
func (n *Network) VPortUp(node string, number ib.PortNum, function VPort) error {
	return n.changeVirtual(node, number, func(p *port) error {
		if function.Index == 0 {
			return fmt.Errorf("vport 0 is %v itself: a function's index starts at 1", p)
		}
		function.State, function.LID, function.PKeys = 0, 0, nil
		if err := function.check(); err != nil {
			return err
		}
		p.makeVirtual()
		if old := p.virtual.find(function.Index); old != nil {
			n.takeDown(p, old)
		}
		if vp := p.virtual.add(function); p.virtual.enabled {
			vp.restart(ib.StateInit)
		}
		n.noteVPortStates(p)
		return nil
	})
}

// VPortDown has the host take a function down.
func (n *Network) VPortDown(node string, number ib.PortNum, index ib.VPortIndex) error {
	return n.changeFunction(node, number, index, n.takeDown)
}

// DescribeVPort has a guest change the description of its vnode.
func (n *Network) DescribeVPort(node string, number ib.PortNum, index ib.VPortIndex, description string) error {
	return n.changeFunction(node, number, index, func(p *port, vp *vport) {
		vp.Description = description
		n.raiseVPortChange(p, vp, changedDescription)
	})
}

func (n *Network) changeVirtual(node string, number ib.PortNum, change func(*port) error) error {
	n.mu.Lock()
	defer n.unlock()
	p, err := n.findPort(node, number)
	switch {
	case err != nil:
		return err
	case p.node.Type != ib.Adapter:
		return fmt.Errorf("only an adapter has virtual ports, and %q is a %v", p.node.ID, p.node.Type)
	}
	declared := p.info.CapMask2
	if err = change(p); p.info.CapMask2 != declared {
		n.raiseCapabilityTrap(p)
	}
	return err
}

func (n *Network) changeFunction(node string, number ib.PortNum, index ib.VPortIndex, change func(*port, *vport)) error {
	return n.changeVirtual(node, number, func(p *port) error {
		vp := endpoint{p, index}.function()
		if vp == nil || !vp.up {
			return fmt.Errorf("%v has no function up at index %d", p, index)
		}
		change(p, vp)
		return nil
	})
}

func (v *VPort) check() error {
	switch {
	case v.Shared && v.LID != 0:
		return fmt.Errorf("vport %d shares a LID, and cannot have LID %d", v.Index, v.LID)
	case v.LID != 0 && !v.LID.IsUnicast():
		return fmt.Errorf("vport %d cannot have LID %#x", v.Index, uint16(v.LID))
	case v.State == ib.StateDown || v.State > ib.StateActive:
		return fmt.Errorf("vport %d is up, and cannot be in state %v", v.Index, v.State)
	case len(v.PKeys) > int(cmp.Or(v.PartitionCap, defaultVPortPKeys)):
		return fmt.Errorf("vport %d has no room for %d P_Keys", v.Index, len(v.PKeys))
	}
	return nil
}

func (p *port) makeVirtual() {
	if p.virtual == nil {
		p.virtual = newVirtual()
		p.declareVirtualization()
	}
}

func (p *port) setTraits(traits VPortTraits) {
	const connectX5 = 0x1017
	p.virtual.VPortTraits = traits
	p.declareVirtualization()
	if nd := p.node; traits.ByGeneralInfo {
		if nd.vendor.caps.Add(mad.VendorVirtualization); !nd.chip().isRecent() {
			nd.identity.VendorID, nd.identity.DeviceID = mellanox, connectX5
		}
	}
}

func (p *port) declareVirtualization() {
	switch {
	case p.virtual == nil:
	case p.virtual.ByGeneralInfo:
		p.info.CapMask2 &^= mad.Cap2Virtualization
	default:
		p.info.CapMask |= mad.CapHasMask2
		p.info.CapMask2 |= mad.Cap2Virtualization
	}
}
