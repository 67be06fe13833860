package sim

import (
	"weft/internal/mad"
)

// call is one request that a device is answering. A handler writes its
// attribute into the reply, which starts as a copy of the request.
type call struct {
	network *Network
	// at is the port by which the request arrived.
	at             *port
	request, reply *flight
}

func (n *Network) answer(c *call) mad.Status {
	request := c.request
	version, served := c.at.node.classVersion(request.Class)
	switch {
	case !served:
		return mad.StatusUnsupportedAttribute
	case request.BaseVersion != mad.BaseVersion || request.ClassVersion != version:
		n.violate(c.at, RuleHeader, "base version %d, class version %d", request.BaseVersion, request.ClassVersion)
		return mad.StatusBadVersion
	case request.Method != mad.MethodGet && request.Method != mad.MethodSet:
		n.violate(c.at, RuleHeader, "method %#02x is neither Get nor Set", uint8(request.Method))
		return mad.StatusUnsupportedMethod
	case request.Class == mad.ClassPerformance:
		return c.performance()
	case request.Class == mad.ClassCongestion:
		return c.congestionControl()
	case request.Class == mad.ClassVendor:
		return c.vendorClass()
	default:
		return c.subnetManagement()
	}
}

// classVersion says whether the node has an agent for a class, and which version that speaks.
func (nd *node) classVersion(class mad.Class) (version uint8, served bool) {
	switch class {
	case mad.ClassPerformance:
		return mad.PerformanceVersion, true
	case mad.ClassCongestion:
		return mad.CongestionVersion, !nd.NoCongestionAgent
	case mad.ClassVendor:
		return mad.VendorVersion, nd.chip() != nil
	default:
		return mad.SMPVersion, class.IsSMP()
	}
}

func (c *call) subnetManagement() mad.Status {
	switch c.request.Attr {
	case mad.AttrNodeInfo:
		info := c.at.nodeInfo()
		return c.readOnly(&info)
	case mad.AttrNodeDescription:
		description := mad.Describe(c.at.node.description)
		return c.readOnly(&description)
	case mad.AttrPortInfo:
		return c.portInfo()
	case mad.AttrExtPortInfo:
		return c.extPortInfo()
	case mad.AttrPortInfoExtended:
		return c.portInfoExtended()
	case mad.AttrGUIDInfo:
		return c.guidInfo()
	case mad.AttrPKeyTable:
		return c.pkeyTable()
	case mad.AttrSLToVL:
		return c.slToVL()
	case mad.AttrVLArbitration:
		return c.vlArbitration()
	case mad.AttrSwitchInfo:
		return c.onSwitch((*call).switchInfo)
	case mad.AttrPortStates:
		return c.onSwitch((*call).portStates)
	case mad.AttrLinearTable:
		return c.onSwitch((*call).linearTable)
	case mad.AttrMulticastTable:
		return c.onSwitch((*call).multicastTable)
	default:
		return c.vendorAttribute()
	}
}

func (c *call) isSet() bool { return c.request.Method == mad.MethodSet }

// data is where the attribute lies, in an SMP, or a congestion-control or vendor MAD. It is the request's until it is written.
func (c *call) data() []byte {
	switch c.request.Class {
	case mad.ClassCongestion:
		return c.reply.body[mad.CongestionDataOffset:]
	case mad.ClassVendor:
		return c.reply.body[mad.VendorDataOffset:]
	default:
		return c.reply.Data[:]
	}
}

func (c *call) read(attribute mad.Attribute) { decode(attribute, c.data()) }

func (c *call) write(attribute mad.Attribute) {
	clear(c.data())
	mad.Encode(attribute, c.data())
}

func (c *call) succeed(attribute mad.Attribute) mad.Status {
	c.write(attribute)
	return mad.StatusOK
}

func (c *call) readOnly(attribute mad.Attribute) mad.Status {
	switch {
	case c.isSet():
		return c.unsupported()
	case c.request.Modifier != 0:
		return c.badModifier()
	default:
		return c.succeed(attribute)
	}
}

func (c *call) onSwitch(handle func(*call) mad.Status) mad.Status {
	if !c.at.node.isSwitch() {
		return c.unsupported()
	}
	return handle(c)
}

// unsupported blames only a Set: a Get is how a program finds out, and a manager may leave at any time.
func (c *call) unsupported() mad.Status {
	if c.isSet() && c.request.Attr != mad.AttrSMInfo {
		c.network.violate(c.at, RuleHeader, "attribute %#04x cannot be set here", uint16(c.request.Attr))
	}
	return mad.StatusUnsupportedAttribute
}

func (c *call) badModifier() mad.Status {
	return c.refuse(c.at, RuleModifier, "attribute %#04x has no modifier %#x here", uint16(c.request.Attr), c.request.Modifier)
}

func (c *call) refuse(p *port, rule Rule, format string, args ...any) mad.Status {
	c.network.violate(p, rule, format, args...)
	return mad.StatusInvalidField
}

// addressed is the port that a request which arrived by p means by a number,
// or nil. An adapter or router takes 0 for p itself.
func (p *port) addressed(number uint32) *port {
	if number == 0 {
		return p.end()
	}
	return p.node.port(number)
}

// tablePort is like addressed for the attributes in which only a switch looks at the number.
func (c *call) tablePort(number uint32) *port {
	if !c.at.node.isSwitch() {
		return c.at
	}
	return c.at.node.port(number)
}
