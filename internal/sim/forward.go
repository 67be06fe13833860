package sim

import (
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// route moves a message through the fabric as it is now.
func (n *Network) route(f *flight) arrival {
	if f.to.QP != f.qp() {
		n.violate(f.from, RuleAddress, "class %#02x was sent to QP %d", uint8(f.Class), f.to.QP)
		return arrival{}
	}
	if f.Class == mad.ClassDirectedSMP {
		return n.routeDirected(f)
	}
	at := n.forward(f.from, f.to.LID, f.qp())
	if at == nil {
		return arrival{}
	}
	from := f.from
	peer := transport.Address{
		LID: from.info.LID | ib.LID(f.to.PathBits)&from.pathMask(), QP: f.qp(), SL: f.to.SL,
		PathBits: uint8(f.to.LID & at.end().pathMask()), HasGlobal: f.to.HasGlobal,
	}
	if peer.HasGlobal {
		peer.Global = f.to.Global
		peer.Global.GID, peer.Global.LocalGIDIndex = ib.MakeGID(from.info.Prefix, from.guid), 0
	}
	return arrival{at, peer}
}

// forward sends a packet from an end port to a LID. It returns the port by
// which the packet entered its destination, or nil.
func (n *Network) forward(from *port, lid ib.LID, qp ib.QP) *port {
	at, stop := n.walk(from, lid, qp, n.cross)
	switch stop {
	case delivered:
		return at
	case noEntry, turnsBack:
		at.count(relayErrors)
	case linkUnusable:
		at.count(discards)
	default:
	}
	return nil
}

// outcome is why a walk ended. All but delivered are phrases that follow a port's name.
type outcome string

const (
	delivered    outcome = ""
	noEntry      outcome = "is on a switch with no route for it"
	turnsBack    outcome = "is told to send it back the way it came"
	linkUnusable outcome = "has no link that is ready for it"
	notActive    outcome = "is not Active"
	notOwner     outcome = "receives it and does not own the LID"
	corrupted    outcome = "loses it to an error"
	looping      outcome = "is part of a forwarding loop"
)

// walk follows the forwarding tables, and returns the port at which the packet
// stops. It calls cross with the sending end of each link.
func (n *Network) walk(from *port, lid ib.LID, qp ib.QP, cross func(*port) bool) (*port, outcome) {
	if qp != ib.QP0 && from.info.State != ib.StateActive {
		return from, notActive
	}
	if from.owns(lid) {
		return from, delivered
	}
	at := from
	for hop := range n.switches + 2 {
		out := at
		if at.node.isSwitch() {
			out = at.node.port(uint32(at.node.wayOut(lid)))
		}
		switch {
		case out == nil:
			return at, noEntry
		case out.number == 0 || hop > 0 && out.isEnd():
			return at, out.accepts(lid, qp)
		case hop > 0 && out == at:
			return at, turnsBack
		case !out.carries(qp):
			return out, linkUnusable
		case !cross(out):
			return out.peer, corrupted
		}
		at = out.peer
	}
	return at, looping
}

func (p *port) accepts(lid ib.LID, qp ib.QP) outcome {
	switch {
	case !p.owns(lid):
		return notOwner
	case qp != ib.QP0 && p.info.State != ib.StateActive:
		return notActive
	default:
		return delivered
	}
}

// cross moves a packet over out's link, and reports whether it arrived whole.
func (n *Network) cross(out *port) bool {
	out.sent++
	if rate := n.errorRates[out.peer]; rate.attr == 0 && n.chance(rate.loss) {
		out.peer.count(receiveErrors)
		return false
	}
	out.peer.received++
	return true
}

// Place names one port. The zero Place is none.
type Place struct {
	Node string
	Port ib.PortNum
}

func (p Place) String() string { return fmt.Sprintf("%q[%d]", p.Node, p.Port) }

func (p *port) place() Place { return Place{p.node.ID, p.number} }

// Hop is one link of a path.
type Hop struct{ From, To Place }

// Trace follows a data packet between two LIDs, and changes nothing. If the
// packet is dropped, it returns the links crossed until then, and the reason.
func (n *Network) Trace(from, to ib.LID) ([]Hop, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	source := n.ownerOf(from)
	if source == nil {
		return nil, fmt.Errorf("no port has LID %d", from)
	}
	var hops []Hop
	at, stop := n.walk(source, to, ib.QP1, func(out *port) bool {
		hops = append(hops, Hop{out.place(), out.peer.place()})
		return true
	})
	if stop != delivered {
		return hops, fmt.Errorf("a packet for LID %d is dropped: %v %s", to, at, stop)
	}
	return hops, nil
}

func (n *Network) ownerOf(lid ib.LID) *port {
	for p := range n.eachPort {
		if p.isEnd() && p.owns(lid) {
			return p
		}
	}
	return nil
}

func (n *Network) eachPort(yield func(*port) bool) {
	for i := range n.nodes {
		ports := n.nodes[i].allPorts()
		for j := range ports {
			if !yield(&ports[j]) {
				return
			}
		}
	}
}
