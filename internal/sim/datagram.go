package sim

import (
	"fmt"

	"weft/internal/ib"
)

// Datagram is what switches and ports look at in a data packet. What it carries stays with the caller.
type Datagram struct {
	// DLID is unicast or multicast. An SLID of zero stands for the sender's base LID.
	DLID, SLID ib.LID
	SL         ib.SL
	PKey       ib.PKey
	// Size is the bytes of payload, which must fit the MTU of each link.
	Size int
	// VPort is the function that sends it, or 0 for the port itself. A function has no choice of SLID or SGID, and only its own P_Keys.
	VPort ib.VPortIndex
	// DGID and SGID are the GRH, if either is not zero. A function that shares its LID always sends one.
	// A zero SGID stands for the sender's, and a zero DGID for that of whoever has the DLID as its own.
	DGID, SGID ib.GID
}

func (d *Datagram) hasGRH() bool { return d.DGID != ib.GID{} || d.SGID != ib.GID{} }

// Outcome is what became of a Datagram and its copies.
type Outcome struct {
	// Sent has the SLID, the SGID and the P_Key that were on the wire.
	Sent Datagram
	// Delivered lists a port or vport once for each copy that it accepted.
	Delivered []Delivery
	Dropped   []Drop
	// Err is set, and nothing was sent, if there is no such sender or no such packet.
	Err error
}

// Delivery is one copy's arrival at an adapter, a router or a switch's port 0.
type Delivery struct {
	Place
	// VPort is 0 for the port itself.
	VPort ib.VPortIndex
	// PKeyIndex is the entry of the receiver's table that matched.
	PKeyIndex ib.PKeyIndex
}

// Drop is one copy's end.
type Drop struct {
	Place
	Reason Reason
}

func (d Drop) String() string { return fmt.Sprintf("%v %s", d.Place, d.Reason) }

// Inject sends a packet with whatever P_Key and SLID it has, as a rogue host
// may. The sender is named as for Attach. The packet travels at once: the error
// rates of ports apply to it, but Faults do not. A multicast never returns to its sender by itself,
// but does reach the other vports of its port.
func (n *Network) Inject(node string, number ib.PortNum, d Datagram) Outcome {
	return n.launch(node, number, d, (*journey).start)
}

// SendDatagram is Inject for an honest host, which takes its key from its own
// table: d.PKey if it is there, or else the other membership of that partition.
func (n *Network) SendDatagram(node string, number ib.PortNum, d Datagram) Outcome {
	return n.launch(node, number, d, func(j *journey, from *port) {
		keys := endpoint{from, d.VPort}.keys()
		index, found := keys.find(d.PKey)
		if !found {
			j.finish(from, KeyNotHeld)
			return
		}
		j.packet.PKey = keys.at(index)
		j.start(from)
	})
}

func (n *Network) launch(node string, number ib.PortNum, d Datagram, start func(*journey, *port)) Outcome {
	if largest := ib.MTU4096.Bytes(); d.SL > 15 || d.Size < 0 || d.Size > largest {
		return Outcome{Err: fmt.Errorf("a packet has an SL up to 15 and up to %d bytes, not SL %d and %d bytes", largest, d.SL, d.Size)}
	}
	n.mu.Lock()
	defer n.unlock()
	from, err := n.findEndpoint(node, number, d.VPort)
	if err != nil {
		return Outcome{Err: err}
	}
	from.address(&d)
	j := journey{network: n, packet: packet{Datagram: d, qp: ib.QP1}}
	start(&j, from.port)
	j.outcome.Sent = j.packet.Datagram
	return j.outcome
}

// maxCopies bounds how often one link carries a packet, since garbage tables multiply it without end.
const maxCopies = 64

// journey is one Datagram on its way.
type journey struct {
	network *Network
	packet  packet
	outcome Outcome
	// copies counts those that left by each port, and onPath marks the ports that the present one left by.
	copies    map[*port]int
	onPath    map[*port]bool
	hasLooped bool
}

func (j *journey) start(from *port) {
	if !j.packet.DLID.IsMulticast() {
		j.finish(j.network.walk(from, &j.packet, j.network.cross))
		return
	}
	sender := endpoint{from, j.packet.VPort}
	if reason := sender.checkSend(&j.packet); reason != delivered {
		j.finish(from, reason)
		return
	}
	for _, sibling := range from.listeners(&j.packet) {
		if sibling != sender {
			j.deliver(sibling)
		}
	}
	j.copies, j.onPath = map[*port]int{}, map[*port]bool{}
	if from.node.isSwitch() {
		j.replicate(from)
	} else {
		j.leave(from, from)
	}
}

// replicate copies a packet that has entered a switch.
func (j *journey) replicate(in *port) {
	exits, found := in.node.multicastExits(in, j.packet.DLID, withGarbage)
	if !found {
		j.finish(in, NoEntry)
	}
	for _, out := range exits {
		if out.number == 0 {
			j.finish(in.accept(&j.packet))
		} else {
			j.leave(in, out)
		}
	}
}

func (j *journey) leave(in, out *port) {
	switch {
	case j.onPath[out]:
		j.finish(out, Looping)
		return
	case j.copies[out] == maxCopies || j.hasLooped && j.copies[out] > 0:
		j.finish(out, TooManyCopies)
		return
	}
	j.copies[out]++
	switch at, reason := transmit(in, out, &j.packet, j.network.cross); {
	case reason != delivered:
		j.finish(at, reason)
	case at.node.isSwitch():
		j.onPath[out] = true
		j.replicate(at)
		j.onPath[out] = false
	default:
		j.finish(at.accept(&j.packet))
	}
}

func (j *journey) deliver(to endpoint) {
	index, _ := to.keys().match(j.packet.PKey)
	j.outcome.Delivered = append(j.outcome.Delivered, Delivery{to.port.place(), to.index, index})
}

func (j *journey) finish(at *port, reason Reason) {
	switch {
	case reason != delivered:
		j.drop(at, reason)
	case j.packet.DLID.IsMulticast():
		for _, to := range at.end().listeners(&j.packet) {
			j.deliver(to)
		}
	default:
		to, _ := at.end().addressee(&j.packet)
		j.deliver(to)
	}
}

func (j *journey) drop(at *port, reason Reason) {
	j.network.countDrop(at, &j.packet, reason)
	j.outcome.Dropped = append(j.outcome.Dropped, Drop{at.place(), reason})
	if reason == Looping && !j.hasLooped {
		j.hasLooped = true
		j.network.violate(at, RulePacketLoop, "a packet for LID %#x went round a loop", uint16(j.packet.DLID))
	}
}
