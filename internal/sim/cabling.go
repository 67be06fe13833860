package sim

import (
	"fmt"
	"time"

	"weft/internal/ib"
)

// Link plugs a new cable into two free ports.
func (n *Network) Link(a string, portA ib.PortNum, b string, portB ib.PortNum) error {
	n.mu.Lock()
	defer n.unlock()
	here, err := n.findPort(a, portA)
	if err != nil {
		return err
	}
	there, err := n.findPort(b, portB)
	if err != nil {
		return err
	}
	return n.plug(here, there)
}

// Unlink pulls the cable of a port, or with port 0 every cable of the node.
func (n *Network) Unlink(node string, number ib.PortNum) error {
	return n.eachConnector(node, number, func(p *port) error {
		if p.peer == nil && number != 0 {
			return fmt.Errorf("%v has no cable", p)
		}
		n.unplug(p)
		return nil
	})
}

// Relink puts back what Unlink or Clear pulled. With port 0 it puts back every cable that it can.
func (n *Network) Relink(node string, number ib.PortNum) error {
	return n.eachConnector(node, number, func(p *port) error {
		switch {
		case number == 0 && (p.formerPeer == nil || p.formerPeer.peer != nil):
			return nil
		case p.formerPeer == nil:
			return fmt.Errorf("%v has no pulled cable to put back", p)
		default:
			return n.plug(p, p.formerPeer)
		}
	})
}

// Clear pulls a port's cable and resets the port. With port 0 the node loses
// every cable, setting and table.
func (n *Network) Clear(node string, number ib.PortNum) error {
	return n.eachConnector(node, number, func(p *port) error {
		n.unplug(p)
		n.resetPort(p)
		if number == 0 && p.number == p.node.identity.NumPorts {
			n.resetNode(p.node)
		}
		return nil
	})
}

// Reboot makes a node lose every setting and table. Its links retrain, and its attachments stay.
func (n *Network) Reboot(node string) error {
	n.mu.Lock()
	defer n.unlock()
	nd, err := n.findNode(node)
	if err != nil {
		return err
	}
	for i := 1; i < len(nd.ports); i++ {
		n.dropLink(&nd.ports[i])
		n.resetPort(&nd.ports[i])
	}
	n.resetNode(nd)
	for i := 1; i < len(nd.ports); i++ {
		n.retrain(&nd.ports[i])
	}
	return nil
}

// eachConnector changes one port, or with number 0 each that can hold a cable, in order.
func (n *Network) eachConnector(name string, number ib.PortNum, change func(*port) error) error {
	n.mu.Lock()
	defer n.unlock()
	first, err := n.findPort(name, max(number, 1))
	if err != nil {
		return err
	}
	if number != 0 {
		return change(first)
	}
	for i := 1; i < len(first.node.ports) && err == nil; i++ {
		err = change(&first.node.ports[i])
	}
	return err
}

func (n *Network) plug(a, b *port) error {
	if a == b {
		return fmt.Errorf("%v cannot be cabled to itself", a)
	}
	for _, p := range []*port{a, b} {
		if p.number == 0 {
			return fmt.Errorf("%v has no connector", p)
		}
		if p.peer != nil {
			return fmt.Errorf("%v is already cabled to %v", p, p.peer)
		}
	}
	join(a, b)
	n.retrain(a)
	return nil
}

func (n *Network) unplug(p *port) {
	peer := p.peer
	if peer == nil {
		return
	}
	if p.info.IsUp() {
		n.noticeLinkChange(p)
	}
	n.dropLink(p)
	p.peer, peer.peer, p.formerPeer, peer.formerPeer = nil, nil, peer, p
}

func (n *Network) resetPort(p *port) {
	p.reset()
	n.forgetTraps(p)
}

// resetNode resets what belongs to no connector.
func (n *Network) resetNode(nd *node) {
	nd.vendor.booted = time.Now()
	if nd.isSwitch() {
		nd.resetSwitch()
		n.resetPort(&nd.ports[0])
	}
}

// SetNodeGUID changes a node's GUID, as replacing its board would.
func (n *Network) SetNodeGUID(node string, guid ib.GUID) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	nd, err := n.findNode(node)
	if err != nil {
		return err
	}
	nd.identity.NodeGUID = guid
	return nil
}

// SetPortGUID changes a port's GUID. A switch has one for all of its ports.
func (n *Network) SetPortGUID(node string, number ib.PortNum, guid ib.GUID) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	if err != nil {
		return err
	}
	p.end().guid = guid
	return nil
}

// SetLID changes a port's address behind the manager's back. The nearest
// switch sets PortStateChange, so that the next sweep looks.
func (n *Network) SetLID(node string, number ib.PortNum, lid ib.LID, lmc ib.LMC) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	if err != nil {
		return err
	}
	if lmc > ib.MaxLMC {
		return fmt.Errorf("LMC %d is above %d", lmc, ib.MaxLMC)
	}
	p.end().setLID(lid, lmc)
	if !p.node.isSwitch() && p.peer != nil {
		p = p.peer
	}
	if p.node.isSwitch() {
		p.node.switchInfo.PortStateChange = true
	}
	return nil
}
