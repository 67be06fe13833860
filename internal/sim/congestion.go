package sim

import (
	"math"
	"time"

	"weft/internal/mad"
)

// congestionBlocks is the size of an adapter's table of delays.
const congestionBlocks = 2

// Congestion is what the congestion-control agent of an end port holds. None of it slows traffic.
type Congestion struct {
	Lock    mad.CongestionKeyInfo
	Switch  mad.SwitchCongestion
	Adapter mad.AdapterCongestion
	// Limit is the last index of Delays that is in use.
	Limit  uint16
	Delays [congestionBlocks * mad.CongestionBlockSize]mad.Delay
	// Sets counts those that got past the key since power-on.
	Sets int
}

type congestionAgent struct {
	Congestion
	// lease is nil unless the CC_Key's is running.
	lease *lease
}

func (p *port) congestion() *congestionAgent {
	tables := p.end().writable()
	if tables.congestion == nil {
		tables.congestion = &congestionAgent{}
	}
	return tables.congestion
}

// admitsCongestion checks a request against the CC_Key of the port that it arrived by, or of a switch.
func (n *Network) admitsCongestion(f *flight, at arrival) bool {
	// A short message is padded with zeros on the wire.
	var padded [mad.Size]byte
	copy(padded[:], f.body)
	var header mad.CongestionHeader
	decode(&header, padded[:])
	agent := at.port.congestion()
	lock := &agent.Lock
	if lock.Key == 0 || header.Key == lock.Key {
		agent.lease = nil
		return true
	}
	if f.Method == mad.MethodGet && !lock.Protected {
		return true
	}
	if lock.Violations < math.MaxUint16 {
		lock.Violations++
	}
	if agent.lease == nil && lock.Lease != 0 {
		running := new(lease)
		agent.lease = running
		n.after(time.Duration(lock.Lease)*time.Second, func() {
			if agent.lease == running {
				agent.lease, lock.Protected = nil, false
			}
		})
	}
	return false
}

func (c *call) congestionControl() mad.Status {
	agent, onSwitch := c.at.congestion(), c.at.node.isSwitch()
	if c.isSet() {
		agent.Sets++
	}
	switch attr := c.request.Attr; {
	case attr == mad.AttrCongestionTable && !onSwitch:
		return c.congestionTable(agent)
	case attr == mad.AttrClassPortInfo:
		return c.readOnly(&mad.ClassPortInfo{BaseVersion: mad.BaseVersion, ClassVersion: mad.CongestionVersion, ResponseTime: 18})
	case attr == mad.AttrCongestionInfo && onSwitch:
		const creditStarvation = 1
		return c.readOnly(&mad.CongestionInfo{Capabilities: creditStarvation})
	case attr == mad.AttrCongestionInfo:
		return c.readOnly(&mad.CongestionInfo{TableBlocks: congestionBlocks})
	case attr == mad.AttrCongestionKeyInfo:
		return exchange(c, &agent.Lock, setCongestionLock)
	case attr == mad.AttrSwitchCongestion && onSwitch:
		return exchange(c, &agent.Switch, setSwitchCongestion)
	case attr == mad.AttrAdapterCongestion && !onSwitch:
		return exchange(c, &agent.Adapter, setAdapterCongestion)
	default:
		return c.unsupported()
	}
}

// exchange serves an attribute that has no modifier.
func exchange[T any, P interface {
	*T
	mad.Attribute
}](c *call, held P, set func(held, asked P)) mad.Status {
	if c.request.Modifier != 0 {
		return c.badModifier()
	}
	if c.isSet() {
		asked := P(new(T))
		c.read(asked)
		set(held, asked)
	}
	return c.succeed(held)
}

func setCongestionLock(held, asked *mad.CongestionKeyInfo) {
	held.Key, held.Protected, held.Lease = asked.Key, asked.Protected, asked.Lease
	if asked.Violations == 0 {
		held.Violations = 0
	}
}

func setSwitchCongestion(held, asked *mad.SwitchCongestion) {
	held.ControlMap = asked.ControlMap
	if asked.ControlMap&mad.SelectVictims != 0 {
		held.Victims = asked.Victims
	}
	if asked.ControlMap&mad.SelectStarved != 0 {
		held.Starved = asked.Starved
	}
	if asked.ControlMap&mad.SelectThreshold != 0 {
		held.Threshold, held.PacketSize = asked.Threshold, asked.PacketSize
	}
	if asked.ControlMap&mad.SelectStarvation != 0 {
		held.StarvationThreshold, held.StarvationDelay = asked.StarvationThreshold, asked.StarvationDelay
	}
	if asked.ControlMap&mad.SelectMarkingRate != 0 {
		held.MarkingRate = asked.MarkingRate
	}
}

func setAdapterCongestion(held, asked *mad.AdapterCongestion) {
	held.PortControl, held.ControlMap = asked.PortControl, asked.ControlMap
	for level := range held.Levels {
		if asked.ControlMap>>level&1 != 0 {
			held.Levels[level] = asked.Levels[level]
		}
	}
}

func (c *call) congestionTable(agent *congestionAgent) mad.Status {
	number := c.request.Modifier
	if number >= congestionBlocks {
		return c.refuse(c.at, RuleTableSize, "block %d is beyond the congestion control table", number)
	}
	held := agent.Delays[number*mad.CongestionBlockSize:][:mad.CongestionBlockSize]
	if c.isSet() {
		var asked mad.CongestionBlock
		if c.read(&asked); int(asked.Limit) >= len(agent.Delays) {
			return c.refuse(c.at, RuleTableSize, "CCTI_Limit %d is beyond the congestion control table", asked.Limit)
		}
		agent.Limit = asked.Limit
		copy(held, asked.Delays[:])
	}
	return c.succeed(&mad.CongestionBlock{Limit: agent.Limit, Delays: [mad.CongestionBlockSize]mad.Delay(held)})
}
