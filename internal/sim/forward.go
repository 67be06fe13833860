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
	if f.vport != 0 && f.Class.IsSMP() {
		// A function has no QP0.
		return arrival{}
	}
	if f.Class == mad.ClassDirectedSMP {
		return n.routeDirected(f)
	}
	pk := f.packet()
	if pk.qp != ib.QP0 && !pk.PKey.IsValid() {
		return arrival{}
	}
	at, reason := n.forward(f.from, pk)
	if reason != delivered {
		return arrival{}
	}
	to, _ := at.end().receiver(pk)
	peer := transport.Address{LID: pk.SLID, QP: f.qp(), SL: f.to.SL, PathBits: uint8(f.to.LID & to.pathMask()), HasGlobal: pk.hasGRH()}
	if pk.qp != ib.QP0 {
		peer.PKeyIndex, _ = to.keys().match(pk.PKey)
	}
	if f.to.HasGlobal {
		peer.Global = f.to.Global
	}
	peer.Global.GID, peer.Global.LocalGIDIndex = pk.SGID, 0
	return arrival{port: at, vport: to.index, peer: peer}
}

// packet is the headers of a message that is routed by LID.
func (f *flight) packet() *packet {
	from, pk := endpoint{f.from, f.vport}, smpTo(f.to.LID)
	pk.SLID = from.lid() | ib.LID(f.to.PathBits)&from.pathMask()
	if pk.qp = f.qp(); pk.qp != ib.QP0 {
		pk.SL, pk.PKey = f.to.SL, from.keys().at(f.to.PKeyIndex)
	}
	switch {
	case f.to.HasGlobal:
		pk.DGID, pk.SGID = f.to.Global.GID, from.gid()
	case f.Class == mad.ClassSA && from.isShared():
		pk.DGID = ib.MakeGID(f.from.info.Prefix, wellKnownSA)
	}
	from.address(&pk.Datagram)
	return pk
}

func (n *Network) forwardSMP(from *port, lid ib.LID) *port {
	if at, reason := n.forward(from, smpTo(lid)); reason == delivered {
		return at
	}
	return nil
}

// forward sends a packet from an end port to a unicast LID. It returns the
// port by which the packet entered its destination, or the one that dropped it.
func (n *Network) forward(from *port, pk *packet) (*port, Reason) {
	at, reason := n.walk(from, pk, n.cross)
	n.countDrop(at, pk, reason)
	return at, reason
}

// crossing is told the sending end of each link, and says whether the packet arrives whole.
type crossing func(out *port, pk *packet) bool

// walk follows the LFTs, and returns the port at which the packet stops.
func (n *Network) walk(from *port, pk *packet, cross crossing) (*port, Reason) {
	if reason := (endpoint{from, pk.VPort}).checkSend(pk); reason != delivered {
		return from, reason
	}
	if from.holds(pk.DLID) {
		return from.accept(pk)
	}
	at := from
	for hop := range n.switches + 2 {
		out := at
		if at.node.isSwitch() {
			out = at.node.port(uint32(at.chooseExit(pk)))
		}
		switch {
		case out == nil:
			return at, NoEntry
		case out.number == 0 || hop > 0 && out.isEnd():
			return at.accept(pk)
		case hop > 0 && out == at:
			return at, TurnsBack
		}
		var reason Reason
		if at, reason = transmit(at, out, pk, cross); reason != delivered {
			return at, reason
		}
	}
	return at, Looping
}

// cross moves a packet over out's link, and reports whether it arrived whole.
func (n *Network) cross(out *port, pk *packet) bool {
	out.sent.add(pk)
	if rate := n.errorRates[out.peer]; rate.attr == 0 && n.chance(rate.loss) {
		out.peer.count(receiveErrors)
		return false
	}
	out.peer.received.add(pk)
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

// Trace follows a data packet between two LIDs, whatever its P_Key and SL, and
// changes nothing. If the packet is dropped, it returns the links crossed until
// then, and the reason.
func (n *Network) Trace(from, to ib.LID) ([]Hop, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	source, found := n.ownerOf(from)
	if !found {
		return nil, fmt.Errorf("no port has LID %d", from)
	}
	var hops []Hop
	at, stop := n.walk(source.port, &packet{Datagram: Datagram{DLID: to, VPort: source.index}, qp: ib.QP1, isProbe: true}, func(out *port, _ *packet) bool {
		hops = append(hops, Hop{out.place(), out.peer.place()})
		return true
	})
	if stop != delivered {
		return hops, fmt.Errorf("a packet for LID %d is dropped: %v %s", to, at, stop)
	}
	return hops, nil
}

func (n *Network) ownerOf(lid ib.LID) (endpoint, bool) {
	for p := range n.eachPort {
		if !p.isEnd() {
			continue
		}
		if e, found := p.holder(lid); found {
			return e, true
		}
	}
	return endpoint{}, false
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
