package sim

import (
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

// packet is all that the fabric sees of a MAD or a Datagram.
type packet struct {
	Datagram
	// qp is QP0 for an SMP. Any other packet needs Active ports.
	qp ib.QP
	// isProbe marks one that stands for any data, and so has no key or VL to check.
	isProbe bool
}

func smpTo(lid ib.LID) *packet {
	return &packet{Datagram: Datagram{DLID: lid, Size: mad.Size}, qp: ib.QP0}
}

// isChecked is false for SMPs, which have their own VL and belong to no partition.
func (pk *packet) isChecked() bool { return pk.qp != ib.QP0 && !pk.isProbe }

// Reason is why a packet was dropped, as a phrase that follows a port's name.
type Reason string

// The reasons.
const (
	delivered       Reason = ""
	NoEntry         Reason = "is on a switch with no route for it"
	TurnsBack       Reason = "is told to send it back the way it came"
	LinkUnusable    Reason = "has no link that is ready for it"
	NotActive       Reason = "is not Active"
	NotOwner        Reason = "receives it and does not own the LID"
	Corrupted       Reason = "loses it to an error"
	Looping         Reason = "is part of a forwarding loop"
	TooManyCopies   Reason = "has carried too many copies of it to follow"
	TooLarge        Reason = "has an MTU that is too small for it"
	NoVL            Reason = "has no working data VL for its SL"
	KeyNotHeld      Reason = "has no key of its partition to send it with"
	RefusedInbound  Reason = "does not let its P_Key into the switch"
	RefusedOutbound Reason = "does not let its P_Key out of the switch"
	KeyMismatch     Reason = "receives it and has no P_Key that matches"
	UnknownGID      Reason = "receives it and has no vport with its GID"
	NotInUnion      Reason = "does not have its P_Key in the physical table"
)

// transmit takes a packet that entered a node by in over out's link. It
// returns the far end, or the port that drops the packet.
func transmit(in, out *port, pk *packet, cross crossing) (*port, Reason) {
	if !out.carries(pk.qp) {
		return out, LinkUnusable
	}
	if reason := out.checkExit(in, pk); reason != delivered {
		return out, reason
	}
	switch peer := out.peer; {
	case !cross(out, pk):
		return peer, Corrupted
	case !pk.isChecked():
		return peer, delivered
	case !peer.operates(out.lane(in, pk.SL)):
		return peer, NoVL
	case peer.info.EnforceInbound && !peer.keys().admits(pk.PKey):
		return peer, RefusedInbound
	default:
		return peer, delivered
	}
}

func (p *port) checkExit(in *port, pk *packet) Reason {
	switch {
	case !pk.isChecked() || p.isBasePort0():
		return delivered
	case p.info.EnforceOutbound && !p.keys().matches(pk.PKey):
		return RefusedOutbound
	case !p.operates(p.lane(in, pk.SL)):
		return NoVL
	case pk.Size > max(p.info.NeighborMTU.Bytes(), mad.Size):
		return TooLarge
	default:
		return delivered
	}
}

func (p *port) lane(in *port, sl ib.SL) ib.VL {
	if tables := p.stored().slToVL; int(in.number) < len(tables) {
		return tables[in.number][sl&15]
	}
	return 0
}

// operates is never true of VL 15, as a port has at most 15 data VLs.
func (p *port) operates(vl ib.VL) bool { return int(vl) < max(p.info.OperationalVLs.Count(), 1) }

// accept hands a packet that entered its last node by p to the port that holds p's address.
func (p *port) accept(pk *packet) (*port, Reason) {
	end := p.end()
	to, reason := end.receiver(pk)
	switch {
	case reason != delivered:
		return p, reason
	case pk.qp != ib.QP0 && !to.isActive():
		return p, NotActive
	}
	if p != end {
		if reason := end.checkExit(p, pk); reason != delivered {
			return end, reason
		}
	}
	if reason := to.checkReceive(pk); reason != delivered {
		return end, reason
	}
	return p, delivered
}

// receiver is the endpoint of p that decides a packet's fate. For a multicast that is any which takes it, or else vport 0.
func (p *port) receiver(pk *packet) (endpoint, Reason) {
	if !pk.DLID.IsMulticast() {
		return p.addressee(pk)
	}
	if p.virtual != nil {
		if listeners := p.listeners(pk); len(listeners) > 0 {
			return listeners[0], delivered
		}
	}
	return endpoint{p, 0}, delivered
}

func (n *Network) countDrop(p *port, pk *packet, reason Reason) {
	switch reason {
	case NoEntry, TurnsBack:
		p.count(relayErrors)
	case LinkUnusable, TooLarge, NoVL:
		p.count(discards)
	case RefusedInbound:
		p.count(refusedIn)
	case RefusedOutbound:
		p.count(refusedOut)
	case KeyMismatch:
		if to, _ := p.receiver(pk); to.index != 0 {
			n.refuseKey(to, pk)
		} else if p.info.PKeyViolations < math.MaxUint16 {
			p.info.PKeyViolations++
		}
	default:
	}
}
