package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// numberShift is where an attachment's number sits in the TIDs of its requests.
const numberShift = 48

// Attachment is a program's hold on one simulated port, or on one of its functions.
type Attachment struct {
	network *Network
	port    *port
	vport   ib.VPortIndex
	number  uint16
	inbox   *inbox
	role    transport.Role

	// Network.mu guards these.
	closed, isSM, reportUndelivered bool
	relay                           Relay
}

var _ transport.Port = (*Attachment)(nil)

// Attach opens a port of the node with that ID or description, or of the first
// node if the name is empty. Port 0 is a switch's own, and means port 1 elsewhere.
func (n *Network) Attach(node string, number ib.PortNum, role transport.Role) (*Attachment, error) {
	return n.AttachVPort(node, number, 0, role)
}

// AttachVPort is Attach for a function that has been brought up. The attachment stays with the index, whatever becomes of the function.
func (n *Network) AttachVPort(node string, number ib.PortNum, index ib.VPortIndex, role transport.Role) (*Attachment, error) {
	n.mu.Lock()
	defer n.unlock()
	e, err := n.findEndpoint(node, number, index)
	p := e.port
	switch {
	case err != nil:
		return nil, err
	case role == transport.Manager && index != 0:
		return nil, fmt.Errorf("vport %d of %v has no QP0, so no manager can run on it", index, p)
	case n.closed:
		return nil, transport.ErrClosed
	case role == transport.Manager && n.managerOf(p) != nil:
		return nil, fmt.Errorf("%v: %w", p, transport.ErrManagerRunning)
	case len(n.attachments) == math.MaxUint16:
		return nil, errors.New("all 65535 attachments are in use")
	}
	// Numbers rotate, so that a late reply does not reach the next program.
	n.lastNumber++
	for n.lastNumber == 0 || n.attachments[n.lastNumber] != nil {
		n.lastNumber++
	}
	a := &Attachment{network: n, port: p, vport: index, number: n.lastNumber, inbox: newInbox(), role: role}
	n.attachments[a.number] = a
	if role == transport.Subscriber {
		n.subscribers[p] = append(n.subscribers[p], a)
	}
	a.setIsSM(role == transport.Manager)
	return a, nil
}

func (a *Attachment) endpoint() endpoint { return endpoint{a.port, a.vport} }

func (n *Network) findEndpoint(name string, number ib.PortNum, index ib.VPortIndex) (endpoint, error) {
	p, err := n.findAttachable(name, number)
	e := endpoint{p, index}
	if err == nil && index != 0 && e.function() == nil {
		err = fmt.Errorf("%v has no vport %d", p, index)
	}
	return e, err
}

func (n *Network) findAttachable(name string, number ib.PortNum) (*port, error) {
	if name == "" {
		name, number = n.nodes[0].ID, cmp.Or(number, n.home)
	}
	nd, err := n.findNode(name)
	switch {
	case err != nil:
		return nil, err
	case !nd.isSwitch():
		return n.findPort(nd.ID, max(number, 1))
	case number != 0:
		return nil, fmt.Errorf("a program on switch %q can use port 0 only", nd.ID)
	default:
		return &nd.ports[0], nil
	}
}

// managerOf is the attachment that has held IsSM on p the longest, or nil.
func (n *Network) managerOf(p *port) *Attachment {
	if list := n.managers[p]; len(list) > 0 {
		return list[0]
	}
	return nil
}

// subscriberOf is the attachment with the lowest number that takes Reports on e, or nil.
func (n *Network) subscriberOf(e endpoint) (first *Attachment) {
	for _, a := range n.subscribers[e.port] {
		if a.vport == e.index && (first == nil || a.number < first.number) {
			first = a
		}
	}
	return first
}

// Send implements transport.Port. It never blocks, and a lost packet is no error.
func (a *Attachment) Send(p transport.Packet) error {
	f, err := newFlight(a, p)
	if err != nil {
		return err
	}
	n := a.network
	n.mu.Lock()
	defer n.unlock()
	if a.closed {
		return transport.ErrClosed
	}
	n.carry(f, n.route(f))
	return nil
}

// Receive implements transport.Port. The packet's MAD is the caller's to keep.
func (a *Attachment) Receive() (transport.Packet, error) { return a.inbox.take() }

// Relay takes a packet that has arrived at the port with that LID, and reports whether it had room.
// It is called with the network locked, so it must neither wait nor use the network.
type Relay func(p transport.Packet, local ib.LID) bool

// RelayTo has packets go to relay from now on, which saves waking a caller of Receive for each.
func (a *Attachment) RelayTo(relay Relay) {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	a.relay = relay
}

// hand reports whether the program had room for a packet.
func (a *Attachment) hand(qp ib.QP, p transport.Packet) bool {
	if a.relay != nil {
		return !a.closed && a.relay(p, a.endpoint().lid())
	}
	return a.inbox.put(qp, p)
}

// Close implements transport.Port.
func (a *Attachment) Close() error {
	a.network.mu.Lock()
	defer a.network.unlock()
	if !a.closed {
		a.setIsSM(false)
		a.closed = true
		a.inbox.close()
		delete(a.network.attachments, a.number)
		if a.role == transport.Subscriber {
			a.network.subscribers[a.port] = slices.DeleteFunc(a.network.subscribers[a.port], func(other *Attachment) bool { return other == a })
		}
	}
	return nil
}

// SetIsSM claims or gives up the port's IsSM bit. As in ibsim, several
// attachments may hold it; the first receives the requests. A function only shows the bit.
func (a *Attachment) SetIsSM(isSM bool) {
	a.network.mu.Lock()
	defer a.network.unlock()
	a.setIsSM(isSM)
}

func (a *Attachment) setIsSM(isSM bool) {
	if a.closed || a.isSM == isSM {
		return
	}
	n, p := a.network, a.port
	a.isSM = isSM
	if a.vport != 0 {
		if vp := a.endpoint().function(); vp != nil && isSM != (vp.caps&vportIsSM != 0) {
			vp.caps ^= vportIsSM
			n.raiseVPortChange(p, vp, 0)
		}
		return
	}
	if isSM {
		n.managers[p] = append(n.managers[p], a)
	} else {
		n.managers[p] = slices.DeleteFunc(n.managers[p], func(other *Attachment) bool { return other == a })
	}
	if hasManager := n.managerOf(p) != nil || p.recordedSM; hasManager != p.info.CapMask.Has(mad.CapIsSM) {
		p.info.CapMask ^= mad.CapIsSM
		n.raiseCapabilityTrap(p)
	}
}

// ReportUndelivered makes a request come back at once, marked Undelivered, if
// it or its reply is lost. It is for programs that have no timeouts.
func (a *Attachment) ReportUndelivered(report bool) {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	a.reportUndelivered = report && !a.network.silentLoss
}

// NodeID is the ID of the attachment's node.
func (a *Attachment) NodeID() string { return a.port.node.ID }

// VPort is the index of the attachment's function, or 0.
func (a *Attachment) VPort() ib.VPortIndex { return a.vport }

// NodeInfo describes the attachment's node and port.
func (a *Attachment) NodeInfo() mad.NodeInfo {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	info := a.port.nodeInfo()
	if vp := a.endpoint().function(); vp != nil {
		info.NodeGUID, info.PortGUID, info.PartitionCap = vp.NodeGUID, vp.GUID, vp.PartitionCap
	}
	return info
}

// PortInfo is what the local driver knows of a port: nothing is hidden or
// garbled. Port 0 is the attachment's own. One that does not exist is all zero.
func (a *Attachment) PortInfo(number ib.PortNum) mad.PortInfo {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	p := a.port.addressed(uint32(number))
	if p == nil {
		return mad.PortInfo{}
	}
	info := p.info
	info.LocalPort = a.port.number
	if e := a.endpoint(); p == a.port && p.virtual != nil {
		// The driver shows its vport's state as the port's.
		info.State, info.LID = e.state(), e.lid()
		if vp := e.function(); vp != nil {
			info.LMC, info.MKey, info.GUIDCap, info.CapMask, info.PKeyViolations = 0, 0, 1, vp.caps.Over(info.CapMask), vp.pkeyViolations
		}
	}
	return info
}

// PKeys is the whole P_Key table of the attachment's port.
func (a *Attachment) PKeys() []ib.PKey {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	table := make([]ib.PKey, a.endpoint().pkeyCap())
	copy(table, a.endpoint().keys())
	return table
}

// DefaultPKeyIndex is where the port holds the default partition now, as a full member if it can, or else 0.
func (a *Attachment) DefaultPKeyIndex() ib.PKeyIndex {
	a.network.mu.Lock()
	defer a.network.mu.Unlock()
	index, _ := a.endpoint().keys().find(ib.DefaultPKey)
	return index
}
