package ibsim

import (
	"errors"
	"fmt"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

// becomeManager sets IsSM unless a live manager holds it. ibsim lets any
// number of clients set the bit, and keeps it for one that was killed until a
// delivery fails. An SMInfo Get finds the live one, and clears out the dead.
func (p *port) becomeManager(timeout time.Duration) error {
	info, err := p.portInfo()
	if err != nil {
		return err
	}
	if err := p.learnGUID(info.LocalPort); err != nil {
		return err
	}
	if info.CapMask.Has(mad.CapIsSM) {
		if err := p.askManager(timeout); err != nil {
			return err
		}
	}
	_, err = p.control.call(simwire.OpSetIsSM, simwire.IsSMPayload(true))
	if errors.Is(err, errRefused) {
		return p.managerRunning()
	}
	p.isManager = err == nil
	return err
}

func (p *port) portInfo() (info mad.PortInfo, err error) {
	payload, err := p.control.call(simwire.OpPortInfo, simwire.Payload{})
	if err != nil {
		return info, err
	}
	err = mad.Decode(&info, payload[:])
	return info, err
}

// askManager returns nil if nobody takes an SMInfo Get on this port.
func (p *port) askManager(timeout time.Duration) error {
	smp := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrSMInfo, 0)
	if err := p.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp)}); err != nil {
		return err
	}
	// A process that takes the request and is silent is alive, if stuck.
	defer time.AfterFunc(timeout, func() { _ = p.link.Fail(transport.ErrManagerRunning) }).Stop()
	for {
		reply, err := p.link.Receive(&p.buffer)
		if errors.Is(err, transport.ErrManagerRunning) {
			return p.managerRunning()
		}
		if err != nil {
			return p.explain(err)
		}
		if mad.Decode(&smp.Header, reply.MAD) != nil || smp.Attr != mad.AttrSMInfo {
			continue
		}
		if reply.Undelivered || smp.Status == mad.StatusUnsupportedAttribute {
			return nil
		}
		return p.managerRunning()
	}
}

func (p *port) managerRunning() error {
	return fmt.Errorf("node %s of the simulator %q: %w: stop it, or set SIM_HOST to another node",
		ib.Printable(p.control.node), p.control.name, transport.ErrManagerRunning)
}
