package sim

import "weft/internal/ib"

func join(a, b *port) {
	a.peer, b.peer, a.formerPeer, b.formerPeer = b, a, nil, nil
	if a.node.isSwitch() && b.node.isSwitch() {
		for _, p := range []*port{a, b} {
			p.node.interSwitch[p.number/portsPerPosition] |= 1 << (p.number % portsPerPosition)
		}
	}
}

// train brings a Down link to Init, and reports whether it could. One end must
// be polling: two that sleep never wake each other.
func (p *port) train() bool {
	peer := p.peer
	if peer == nil || p.info.IsUp() {
		return false
	}
	here, there := p.info.PhysState, peer.info.PhysState
	if here == ib.PhysDisabled || there == ib.PhysDisabled || here != ib.PhysPolling && there != ib.PhysPolling {
		return false
	}
	width, speed := negotiate(p, peer)
	if width == 0 || speed == 0 {
		return false
	}
	p.comeUp(width, speed)
	peer.comeUp(width, speed)
	return true
}

func (p *port) comeUp(width ib.Width, speed ib.Speed) {
	p.info.State, p.info.PhysState, p.unsettled = ib.StateInit, ib.PhysLinkUp, false
	p.showRate(width, speed)
}

func (p *port) goDown() {
	p.info.State, p.info.PhysState = ib.StateDown, p.info.DownDefault
	p.showRate(0, 0)
	p.bounces++
	p.count(linkDowned)
}

// dropLink takes both ends Down. Only the peer notices: p's node did it on purpose.
func (n *Network) dropLink(p *port) {
	if p.peer == nil {
		return
	}
	p.training++
	p.peer.training++
	if p.info.IsUp() {
		p.goDown()
		p.peer.goDown()
		n.resetVPorts(p)
		n.resetVPorts(p.peer)
		n.noticeLinkChange(p.peer)
	}
}

// retrain brings p's link up as soon as its ends can.
func (n *Network) retrain(p *port) {
	if p.peer == nil {
		return
	}
	attempt := p.training
	n.after(max(p.node.RetrainTime, p.peer.node.RetrainTime), func() {
		if p.training == attempt && p.train() {
			n.noticeLinkChange(p)
			n.noticeLinkChange(p.peer)
			n.noteVPortStates(p)
			n.noteVPortStates(p.peer)
		}
	})
}

func (n *Network) noticeLinkChange(p *port) {
	if p.node.isSwitch() {
		p.node.switchInfo.PortStateChange = true
		n.raiseLinkTrap(p.end())
	}
}

// carries reports whether p's link passes a packet. SMPs need only a trained link.
func (p *port) carries(qp ib.QP) bool {
	if p.peer == nil || !p.info.IsUp() {
		return false
	}
	return qp == ib.QP0 || p.passesData() && p.peer.passesData()
}

func (p *port) passesData() bool { return p.info.State == ib.StateActive && !p.unsettled }
