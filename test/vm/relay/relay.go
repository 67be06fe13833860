package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

// relay joins the guest's adapters to the simulated fabric.
//
// The simulator's agents play each adapter's firmware, so SMPs and requests
// for counters go through its attachments. Every other packet is a datagram
// that crosses the fabric by its tables, and arrives byte for byte.
type relay struct {
	network *sim.Network
	// mu orders everything that is written to the adapters, so that the kernel
	// knows of a change to a port before it sees the answer to the Set that made it.
	mu sync.Mutex
	// adapters are in the order of their names: vhca0, vhca1 and so on. An unplugged one is nil.
	adapters []*adapter
}

func (r *relay) plug(host string, needsGRH bool) error {
	a, err := newAdapter(r.network, host)
	if err != nil {
		return err
	}
	a.identity.NeedsGRH = a.identity.NeedsGRH || needsGRH
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.find(a.node, a.vport) != nil {
		return fmt.Errorf("%s has an adapter already", host)
	}
	if err := a.register(); err != nil {
		return fmt.Errorf("cannot make the adapter of %s: %w", host, err)
	}
	// The kernel takes the lowest free name.
	if free := slices.Index(r.adapters, nil); free >= 0 {
		r.adapters[free] = a
	} else {
		r.adapters = append(r.adapters, a)
	}
	go r.fromKernel(a)
	for num := range a.attachments {
		go r.fromAgents(a, num)
	}
	return nil
}

func (r *relay) unplug(name string) error {
	r.mu.Lock()
	var a *adapter
	for i := range r.adapters {
		if name == fmt.Sprint("vhca", i) {
			a, r.adapters[i] = r.adapters[i], nil
		}
	}
	r.mu.Unlock()
	if a == nil {
		return fmt.Errorf("there is no adapter %q", name)
	}
	// The kernel's clients send as they leave, so this must not hold up the other adapters.
	return a.close()
}

func (r *relay) find(node string, vport ib.VPortIndex) *adapter {
	for _, a := range r.adapters {
		if a != nil && a.node == node && a.vport == vport {
			return a
		}
	}
	return nil
}

// pushPorts tells the kernel of whatever has changed. The caller holds mu.
func (r *relay) pushPorts() {
	for _, a := range r.adapters {
		if a != nil {
			a.pushPorts()
		}
	}
}

// watchPorts catches the changes that come late, when packets are being delayed.
func (r *relay) watchPorts() {
	for range time.Tick(200 * time.Millisecond) {
		r.mu.Lock()
		r.pushPorts()
		r.mu.Unlock()
	}
}

func (r *relay) fromKernel(a *adapter) {
	buf := make([]byte, maxPacketSize)
	for {
		size, err := a.device.Read(buf)
		if err != nil {
			return
		}
		r.mu.Lock()
		if kind(buf[0]) == kindCapabilities {
			a.setCapabilities(buf[:size])
			a.pushPorts()
		} else {
			r.transmit(a, buf[:size])
		}
		r.mu.Unlock()
	}
}

func (r *relay) transmit(from *adapter, p packet) {
	var header mad.Header
	isMAD := p.destQP() <= ib.QP1 && mad.Decode(&header, p.payload()) == nil
	if isMAD && (p.sourceQP() == ib.QP0 || slices.Contains([]mad.Class{mad.ClassPerformance, mad.ClassCongestion, mad.ClassVendor}, header.Class)) {
		r.toAgent(from, p, &header)
		return
	}
	datagram := sim.Datagram{SLID: p.slid(), DLID: p.dlid(), SL: p.sl(), PKey: p.pkey(), Size: len(p.payload()), VPort: from.vport}
	if p.hasGRH() {
		datagram.SGID, datagram.DGID = p.sgid(), p.dgid()
	}
	port, index := p.port(), p.pkeyIndex()
	for _, delivery := range r.network.Inject(from.node, port, datagram).Delivered {
		// An adapter that needs a GRH gets nothing without one.
		if to := r.find(delivery.Node, delivery.VPort); to != nil && (p.hasGRH() || !to.identity.NeedsGRH) {
			p.arriveAt(delivery.Port, delivery.PKeyIndex)
			to.write(p)
		}
	}
	if p.dlid().IsMulticast() {
		// An adapter hands a multicast to its own members too.
		p.arriveAt(port, index)
		from.write(p)
	}
}

var shownToDrivers = []mad.AttrID{
	mad.AttrPortInfo, mad.AttrPKeyTable, mad.AttrGUIDInfo, mad.AttrVirtualizationInfo, mad.AttrVPortInfo, mad.AttrVPortPKeyTable,
}

// The kernel moves a directed route's hop pointer on the first and the last
// link. The simulator's attachments do that themselves, so the relay undoes it.
func (r *relay) toAgent(from *adapter, p packet, header *mad.Header) {
	if header.Class == mad.ClassDirectedSMP {
		if header.Returning {
			header.HopPointer++
		} else {
			header.HopPointer--
		}
		mad.Encode(header, p.payload())
	}
	to := transport.Address{LID: p.dlid(), QP: p.destQP(), SL: p.sl(), PKeyIndex: p.pkeyIndex()}
	// The wire drops what it cannot carry.
	_ = from.attachments[p.port()].Send(transport.Packet{Peer: to, MAD: p.payload()})
	if header.Method == mad.MethodSet && slices.Contains(shownToDrivers, header.Attr) {
		r.pushPorts()
	}
}

func (r *relay) fromAgents(a *adapter, num ib.PortNum) {
	for {
		received, err := a.attachments[num].Receive()
		var header mad.Header
		if err != nil || mad.Decode(&header, received.MAD) != nil {
			return
		}
		if received.Undelivered {
			if header.Class != mad.ClassDirectedSMP || header.HopCount != 0 || header.Method.IsResponse() {
				continue
			}
			// Loss is for cables. A host always reaches its own adapter, and the kernel waits for
			// that. A request with the wrong M_Key goes back to it unanswered.
			if a.takesKey(num, received.MAD) {
				header.HopPointer = 0
				mad.Encode(&header, received.MAD)
				_ = a.attachments[num].Send(received)
				continue
			}
		}
		if header.Method.IsResponse() || received.Undelivered {
			// The simulator had put its own routing there. The kernel uses these bits only after 65,536 agents.
			header.TID &= 1<<48 - 1
		}
		switch {
		case header.Class != mad.ClassDirectedSMP:
		case header.Returning:
			header.HopPointer++
		default:
			header.HopPointer--
		}
		mad.Encode(&header, received.MAD)
		r.mu.Lock()
		p := managementPacket(received.Peer.LID, a.ports[num].LID, received.Peer.QP, received.MAD)
		p.arriveAt(num, received.Peer.PKeyIndex)
		a.write(p)
		r.mu.Unlock()
	}
}
