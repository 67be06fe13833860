package ibsim

import (
	"errors"
	"fmt"
	"os"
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
	if err := p.conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	for {
		// This reads past the link, for which a timeout would be final.
		n, err := p.conn.Read(p.buffer[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A process took the request, so it is alive, if stuck.
			return p.managerRunning()
		}
		if err != nil {
			return p.explain(err)
		}
		reply, err := simwire.ParseData(p.buffer[:n])
		if err != nil || mad.Decode(&smp.Header, reply.MAD) != nil || smp.Attr != mad.AttrSMInfo {
			continue
		}
		if reply.Undelivered || smp.Status == mad.StatusUnsupportedAttribute {
			return p.conn.SetReadDeadline(time.Time{})
		}
		return p.managerRunning()
	}
}

func (p *port) managerRunning() error {
	return fmt.Errorf("node %s of the simulator %q: %w: stop it, or set SIM_HOST to another node",
		ib.Printable(p.control.node), p.control.name, transport.ErrManagerRunning)
}
