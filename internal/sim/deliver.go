package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// arrival is where a message ends up. Its port is nil if it gets nowhere.
type arrival struct {
	// port is the one by which the message entered its last node.
	port *port
	// vport is the function there that it is for, or 0.
	vport ib.VPortIndex
	// peer is the sender, as the receiver sees it.
	peer transport.Address
}

func (at arrival) endpoint() endpoint { return endpoint{at.port.end(), at.vport} }

// managerAt is nil for a function.
func (n *Network) managerAt(at arrival) *Attachment {
	if at.vport != 0 {
		return nil
	}
	return n.managerOf(at.port.end())
}

// carry exposes a routed message to the faults, and then hands it over.
func (n *Network) carry(f *flight, at arrival) {
	if at.port == nil || n.chance(n.faults.Loss) || n.unmute(f) {
		n.lose(f)
		return
	}
	if delay := n.delay(); delay > 0 {
		n.after(delay, func() { n.arrive(f, at) })
		return
	}
	n.arrive(f, at)
}

func (n *Network) arrive(f *flight, at arrival) {
	switch {
	case f.Method == mad.MethodTrapRepress:
		if !f.Class.IsSMP() || n.admits(f, at) {
			n.repress(at.port.end(), f)
		}
	case f.Method.IsResponse():
		requester := n.attachments[uint16(f.TID>>numberShift)]
		if requester == nil || requester.endpoint() != at.endpoint() {
			n.lose(f)
			return
		}
		n.handOver(f, at, requester)
	case f.Method == mad.MethodReport && n.subscriberOf(at.endpoint()) != nil:
		n.handOver(f, at, n.subscriberOf(at.endpoint()))
	case !f.expectsReply():
		n.handOver(f, at, n.managerAt(at))
	default:
		n.enqueue(f, at)
	}
}

// serve has a request answered by its node, or by the manager that runs there.
func (n *Network) serve(f *flight, at arrival) {
	verdict := n.judge(f, at)
	if verdict == DropRequest {
		n.lose(f)
		return
	}
	n.stats.count(&f.Header)
	status, refused := verdict.refusal()
	forManager := f.Class == mad.ClassSA || f.Class.IsSMP() && f.Attr == mad.AttrSMInfo
	if manager := n.managerAt(at); forManager && manager != nil && !refused {
		if verdict == DropReply {
			n.muted[f.TID] = true
		}
		n.handOver(f, at, manager)
		return
	}
	recorded, isRecorded := n.recorded(f, at)
	if recorded.Silent || f.Class.IsSMP() && !n.admits(f, at) || f.Class == mad.ClassCongestion && !n.admitsCongestion(f, at) {
		n.lose(f)
		return
	}
	// Linux answers only these two methods when nobody has registered for a class.
	if _, served := at.port.node.classVersion(f.Class); !served && f.Method != mad.MethodGet && f.Method != mad.MethodSet {
		n.lose(f)
		return
	}
	// The way back is found first: a reply leaves before its Set takes the link down.
	reply := f.reply(at)
	var back arrival
	if verdict != DropReply {
		back = n.route(reply)
	}
	switch {
	case refused:
	case isRecorded:
		status = reply.replay(recorded)
	default:
		status = n.answer(&call{network: n, at: at.port, request: f, reply: reply})
	}
	reply.Status = status
	n.carry(reply, back)
}

func (n *Network) handOver(f *flight, at arrival, receiver *Attachment) {
	if receiver == nil || !receiver.hand(f.qp(), transport.Packet{Peer: at.peer, MAD: f.wire()}) {
		n.lose(f)
	}
}

// lose drops a message, and tells whoever waits for its outcome if they asked to be told.
func (n *Network) lose(f *flight) {
	n.stats.Lost++
	if f.Method == mad.MethodTrapRepress {
		return
	}
	if waiter := n.attachments[uint16(f.TID>>numberShift)]; waiter != nil && waiter.reportUndelivered {
		request := f.asked()
		waiter.hand(request.qp(), transport.Packet{Peer: request.to, MAD: request.wire(), Undelivered: true})
	}
}
