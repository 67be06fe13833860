package ibsim

import (
	"errors"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

var errDetached = errors.New("has disconnected this client")

type port struct {
	// control belongs to Open, then to the watcher, then to Close.
	control   *control
	link      *simwire.Link
	isManager bool
	guid      ib.GUID
	// buffer belongs to the caller of Receive.
	buffer simwire.Buffer

	watcher   sync.WaitGroup
	closeOnce sync.Once
	// closing is closed by Close.
	closing chan struct{}
}

// Send implements transport.Port. It never waits for the simulator.
func (p *port) Send(packet transport.Packet) error {
	if len(packet.MAD) < mad.HeaderSize {
		return mad.ErrShort
	}
	to := &packet.Peer
	d := simwire.Data{DLID: to.LID, DQP: to.QP, SQP: simwire.QPOf(packet.MAD), MAD: packet.MAD, HasGlobal: to.HasGlobal, Global: to.Global}
	if d.DLID == ib.PermissiveLID {
		d.SLID = ib.PermissiveLID
	}
	err := p.link.Send(d)
	if d.MAD, d.Undelivered = timeoutFor(packet.MAD), true; d.MAD != nil && err == nil {
		err = p.link.Send(d)
	}
	if err != nil {
		return p.explain(err)
	}
	return nil
}

// Receive implements transport.Port.
func (p *port) Receive() (transport.Packet, error) {
	d, err := p.link.Receive(&p.buffer)
	if err != nil {
		return transport.Packet{}, p.explain(err)
	}
	peer := transport.Address{LID: d.SLID, QP: d.SQP}
	if d.Undelivered {
		peer = transport.Address{LID: d.DLID, QP: d.DQP}
	}
	peer.HasGlobal, peer.Global = d.HasGlobal, d.Global
	return transport.Packet{Peer: peer, MAD: d.MAD, Undelivered: d.Undelivered}, nil
}

// explain turns an error of the data socket into its cause.
func (p *port) explain(err error) error {
	select {
	case <-p.closing:
		return transport.ErrClosed
	default:
	}
	switch {
	case errors.Is(err, simwire.ErrBacklog):
		return err
	case errors.Is(err, errDetached):
		return p.control.blame(errDetached)
	default:
		return p.control.blame(errGone)
	}
}

// watch fails the link once the simulator has gone, which a datagram socket only notices when it writes.
func (p *port) watch(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-p.closing:
			return
		case <-ticker.C:
		}
		_, err := p.control.call(simwire.OpPort, simwire.Payload{})
		if errors.Is(err, errRefused) {
			err = errDetached
		}
		if err != nil && !errors.Is(err, errSilent) {
			_ = p.link.Fail(err) // Receive reports it
			return
		}
	}
}

// Close implements transport.Port.
func (p *port) Close() error {
	var err error
	p.closeOnce.Do(func() {
		close(p.closing)
		// ibsim hears no control request while it is stuck writing to us.
		var drainer sync.WaitGroup
		drainer.Go(p.drain)
		p.watcher.Wait()
		err = p.leave()
		_ = p.link.Fail(transport.ErrClosed) // an earlier failure has been reported already
		drainer.Wait()
		err = errors.Join(err, p.control.close())
	})
	return err
}

func (p *port) drain() {
	var discard simwire.Buffer
	for {
		if _, err := p.link.Receive(&discard); err != nil {
			return
		}
	}
}

// leave frees the slot. Disconnecting alone would leave IsSM set in ibsim.
func (p *port) leave() error {
	var err error
	if p.isManager {
		_, err = p.control.call(simwire.OpSetIsSM, simwire.IsSMPayload(false))
	}
	if err == nil {
		_, err = p.control.call(simwire.OpDisconnect, simwire.Payload{})
	}
	if errors.Is(err, errGone) || errors.Is(err, errRefused) {
		return nil // there is nothing left to give up
	}
	return err
}
