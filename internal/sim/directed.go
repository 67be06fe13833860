package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// routeDirected moves a directed SMP. Its path may begin or end with a part
// that is routed by LID, and a response retraces it.
func (n *Network) routeDirected(f *flight) arrival {
	if !n.checkDirected(f) {
		return arrival{}
	}
	before, after := f.DrSLID, f.DrDLID
	if f.Returning {
		before, after = after, before
	}
	at := f.from
	if before != ib.PermissiveLID {
		at = n.forwardSMP(at, f.to.LID)
	} else if f.to.LID != ib.PermissiveLID {
		n.violate(f.from, RuleAddress, "a directed route was sent to LID %d, not to the permissive LID", f.to.LID)
		return arrival{}
	}
	if at = n.followPath(f, at); at == nil {
		return arrival{}
	}
	if after == ib.PermissiveLID || at.end().owns(after) && f.Returning {
		return arrival{port: at, peer: transport.Directed()}
	}
	if !at.node.isSwitch() {
		n.violateOnPath(f, at, "only a switch passes a directed route on by LID")
		return arrival{}
	}
	return arrival{port: n.forwardSMP(at.end(), after), peer: transport.Address{LID: at.end().info.LID}}
}

// checkDirected applies the rules for an SMP that leaves a program. A request
// starts with hop pointer 0 and arrives with it one past the hop count, which
// is where its response must start.
func (n *Network) checkDirected(f *flight) bool {
	start := 0
	if f.Returning {
		start = int(f.HopCount) + 1
	}
	switch {
	case f.HopCount > mad.MaxHops:
		n.violate(f.from, RuleDirectedRoute, "hop count %d is above %d", f.HopCount, mad.MaxHops)
	case f.Returning != f.Method.IsResponse():
		n.violate(f.from, RuleDirectedRoute, "the direction bit contradicts method %#02x", uint8(f.Method))
	case int(f.HopPointer) != start:
		n.violate(f.from, RuleDirectedRoute, "hop pointer is %d, not %d", f.HopPointer, start)
	default:
		return true
	}
	return false
}

// followPath crosses the directed part.
func (n *Network) followPath(f *flight, at *port) *port {
	count := int(f.HopCount)
	for hop := 1; hop <= count && at != nil; hop++ {
		number := f.Path[hop]
		if f.Returning {
			number = f.ReturnPath[count+1-hop]
		}
		out := at.node.port(uint32(number))
		switch {
		case out == nil || number == 0:
			n.violateOnPath(f, at, "the path leaves by a port that does not exist")
			return nil
		case !at.node.isSwitch() && (hop > 1 || out != f.from):
			n.violateOnPath(f, at, "an adapter or router forwards nothing, even between its own ports")
			return nil
		case !out.carries(ib.QP0) || !n.cross(out, smpTo(ib.PermissiveLID)):
			return nil
		}
		at = out.peer
		if !f.Returning {
			f.ReturnPath[hop] = at.number
		}
	}
	f.HopPointer = f.HopCount + 1
	if f.Returning {
		f.HopPointer = 0
	}
	return at
}

// violateOnPath blames a path on its author, which a device that retraces one is not.
func (n *Network) violateOnPath(f *flight, at *port, text string) {
	if f.sender != nil {
		n.violate(at, RuleDirectedRoute, "%s", text)
	}
}
