package sim

import (
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// SendTrap has a port's node send one trap, which is not repeated: 128, or 129 to 131 about that port.
func (n *Network) SendTrap(node string, number ib.PortNum, trap mad.TrapNumber) error {
	n.mu.Lock()
	defer n.unlock()
	p, err := n.findPort(node, number)
	if err != nil {
		return err
	}
	info := &p.end().info
	notice := mad.Notice{Generic: true, Type: mad.NoticeUrgent, Producer: uint32(p.node.Type), Trap: trap, IssuerLID: info.LID}
	switch {
	case trap < mad.TrapLinkStateChanged || trap > mad.TrapFlowControl:
		return fmt.Errorf("trap %d is not one of 128 to 131", trap)
	case info.MasterSMLID == 0:
		return fmt.Errorf("%v knows no manager to send a trap to", p)
	case trap == mad.TrapLinkStateChanged:
		mad.Encode(&mad.LinkStateChange{SwitchLID: info.LID}, notice.Details[:])
	default:
		mad.Encode(&mad.PortError{LID: info.LID, Port: number}, notice.Details[:])
	}
	f := &flight{SMP: mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0), from: p.end(), to: transport.Address{LID: info.MasterSMLID, QP: ib.QP0}}
	n.lastTrap++
	f.TID = mad.TID(n.lastTrap)
	mad.Encode(&notice, f.Data[:])
	n.stats.Traps++
	n.carry(f, n.route(f))
	return nil
}

// Degrade makes a link run at that width and speed until it next trains, as a poor cable does.
func (n *Network) Degrade(node string, number ib.PortNum, width ib.Width, speed ib.Speed) error {
	n.mu.Lock()
	defer n.unlock()
	p, err := n.findPort(node, number)
	switch {
	case err != nil:
		return err
	case p.peer == nil || !p.info.IsUp():
		return fmt.Errorf("%v has no link", p)
	}
	if widest, fastest := negotiate(p, p.peer); width.Lanes() == 0 || width.Lanes() > widest.Lanes() || speed == 0 || speed > fastest {
		return fmt.Errorf("the link of %v can run at up to %v %v", p, widest, fastest)
	}
	for _, end := range [...]*port{p, p.peer} {
		end.showRate(width, speed)
		n.noticeLinkChange(end)
	}
	return nil
}
