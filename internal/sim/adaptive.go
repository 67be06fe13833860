package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// Adaptive is how another manager has left a switch, and one reading of what is not known about the hardware.
type Adaptive struct {
	AtLFTWrite LFTWrite
	// GarbageLFT loses the LFT, and shows garbage for it while the AR table is in use. Otherwise it stays, and looks right.
	GarbageLFT bool
	// FastRecoveryOnly uses a group only while the static port has no link.
	FastRecoveryOnly bool
	// PrivateLFTs keeps the AR table in use until their mode is 0, and moves packets between switches to VL 1.
	PrivateLFTs bool
	// IgnoresARInfo accepts a Set of ARInfo, and does not keep it.
	IgnoresARInfo bool
}

// LFTWrite is what a Set of the LFT does while adaptive routing is on.
type LFTWrite uint8

// The readings.
const (
	// DropsAR stores the block, and turns adaptive routing off.
	DropsAR LFTWrite = iota
	// KeepsAR stores the block, for when adaptive routing is off.
	KeepsAR
	// IgnoresLFT does nothing.
	IgnoresLFT
)

// adaptiveState is what a switch holds for adaptive routing. Its tests take a nil receiver.
type adaptiveState struct {
	Adaptive
	info    mad.ARInfo
	private mad.PrivateLFTInfo
	// table is indexed by LID. Entries beyond it are zero, and so name group 0.
	table []mad.AREntry
	// groups have one subgroup each.
	groups []mad.ARMask
}

func (a *adaptiveState) inUse() bool {
	return a != nil && (a.info.On || a.info.FastRecovery || a.private.Mode != 0)
}

func (a *adaptiveState) hidesLFT() bool { return a.inUse() && a.GarbageLFT }

// admitLFTWrite reports whether the block is to be stored.
func (a *adaptiveState) admitLFTWrite() bool {
	if !a.inUse() {
		return true
	}
	if a.AtLFTWrite == DropsAR {
		a.info.On, a.info.FastRecovery = false, false
	}
	return a.AtLFTWrite != IgnoresLFT
}

func (a *adaptiveState) entry(lid ib.LID) mad.AREntry {
	if int(lid) >= len(a.table) {
		return mad.AREntry{}
	}
	return a.table[lid]
}

// exits are the ports by which a switch may send data for a LID. There is always one, which may be no port.
func (nd *node) exits(lid ib.LID) (ports []ib.PortNum) {
	a, static := nd.adaptive, []ib.PortNum{nd.wayOut(lid)}
	if !a.inUse() || lid == 0 || lid > nd.switchInfo.LinearFDBTop {
		return static
	}
	entry := a.entry(lid)
	out := nd.port(uint32(entry.Port))
	recovers := a.info.FastRecovery && (out == nil || !out.carries(ib.QP1))
	if entry.State == mad.ARStatic || int(entry.Group) >= len(a.groups) || !a.info.On && !recovers {
		return static
	}
	for i := 1; i < len(nd.ports); i++ {
		if p := &nd.ports[i]; a.groups[entry.Group].Has(p.number) && p.carries(ib.QP1) {
			ports = append(ports, p.number)
		}
	}
	if ports == nil {
		return static
	}
	return ports
}

// chooseExit is the port by which a packet that entered a switch by p leaves it. The same flow always takes the same.
func (p *port) chooseExit(pk *packet) ib.PortNum {
	nd := p.node
	if !nd.adaptive.inUse() || pk.qp == ib.QP0 {
		return nd.wayOut(pk.DLID)
	}
	ports := nd.exits(pk.DLID)
	return ports[scramble(nd.salt^uint64(pk.DLID)<<16^uint64(p.number)<<32)%uint64(len(ports))]
}

// maxGroups is the size of the group table.
const maxGroups = 4096

// adaptiveAttribute lets a manager read everything and turn it off. The tables take no Set.
func (c *call) adaptiveAttribute() mad.Status {
	a := c.at.node.adaptive
	if a == nil {
		a = new(adaptiveState)
	}
	switch attr, index := c.request.Attr, c.request.Modifier; {
	case (attr == mad.AttrARInfo || attr == mad.AttrPrivateLFTInfo) && index != 0:
		return c.badModifier()
	case attr == mad.AttrARInfo:
		if c.isSet() && !a.IgnoresARInfo {
			c.read(&a.info)
		}
		return c.succeed(&a.info)
	case attr == mad.AttrPrivateLFTInfo:
		if c.isSet() {
			c.read(&a.private)
		}
		return c.succeed(&a.private)
	case attr == mad.AttrARTable && !c.isSet():
		if index >= blocksFor(int(c.at.node.LinearFDBCap), mad.ARBlockSize) {
			return c.badModifier()
		}
		var block mad.ARBlock
		loadBlock(block[:], a.table, index)
		return c.succeed(&block)
	case attr == mad.AttrARGroupTable && !c.isSet():
		if index >= maxGroups/mad.ARGroupBlockSize {
			return c.badModifier()
		}
		var block mad.ARGroupBlock
		loadBlock(block[:], a.groups, index)
		return c.succeed(&block)
	default:
		return c.unsupported()
	}
}
