package ibsim

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"weft/internal/transport/simwire"
)

const redialInterval = 20 * time.Millisecond

var (
	errRefused = errors.New("refused the request")
	errSilent  = errors.New("does not answer: it is stopped or stuck, or is an ibsim that was started without -s")
	errGone    = errors.New("has gone away")
)

// control makes control requests, for one goroutine at a time.
type control struct {
	name    simwire.Name
	conn    *net.UnixConn
	timeout time.Duration
	// These are known once connected.
	slot       simwire.Slot
	node       string
	carriesGRH bool
}

func dialControl(name simwire.Name, id simwire.ClientID, waits timing) (*control, error) {
	for deadline := time.Now().Add(waits.start); ; time.Sleep(redialInterval) {
		conn, err := net.DialUnix(simwire.Network, name.ClientControl(id), name.Control())
		switch {
		case err == nil:
			return &control{name: name, conn: conn, timeout: waits.reply}, nil
		case !errors.Is(err, syscall.ECONNREFUSED):
			return nil, fmt.Errorf("reaching the simulator %q: %w", name, err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("no simulator is listening at the socket name %q: "+
				"start `weft sim TOPOLOGY` or `ibsim -s -n FILE`, with the same IBSIM_SOCKNAME", name)
		}
	}
}

// connect takes a slot.
func (c *control) connect(id simwire.ClientID, host string) error {
	err := c.tryConnect(id, host)
	if !errors.Is(err, errRefused) {
		return err
	}
	// A refusal gives no cause, but only a full simulator refuses the first node.
	if host != "" && c.tryConnect(id, "") == nil {
		_, err := c.call(simwire.OpDisconnect, simwire.Payload{})
		return errors.Join(fmt.Errorf("the simulator %q has no node with the id or description %q: "+
			"set SIM_HOST to one from its topology, such as %q", c.name, host, c.node), err)
	}
	return fmt.Errorf("all %d client slots of the simulator %q are taken: stop a client, or free the slot of "+
		"a killed one with the console's Attached and X commands", simwire.Slots, c.name)
}

func (c *control) tryConnect(id simwire.ClientID, host string) error {
	payload, err := c.call(simwire.OpConnect, simwire.Connect{ID: id, Node: host, Extension: simwire.OffersGRH}.Payload())
	if err != nil {
		return err
	}
	reply := payload.Connect()
	c.slot, c.node, c.carriesGRH = simwire.Slot(reply.ID), reply.Node, reply.Extension == simwire.AcceptsGRH
	return nil
}

func (c *control) call(op simwire.Op, payload simwire.Payload) (simwire.Payload, error) {
	reply, err := c.exchange(simwire.Control{Slot: c.slot, Op: op, Payload: payload})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return reply.Payload, c.blame(errSilent)
	case err != nil:
		return reply.Payload, c.blame(errGone)
	case reply.Op == simwire.OpRefused:
		return reply.Payload, c.blame(errRefused)
	}
	return reply.Payload, nil
}

func (c *control) exchange(request simwire.Control) (simwire.Control, error) {
	if err := c.conn.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return simwire.Control{}, err
	}
	if _, err := c.conn.Write(request.Marshal()); err != nil {
		return simwire.Control{}, err
	}
	var b [simwire.ControlSize + 1]byte
	for {
		n, err := c.conn.Read(b[:])
		if err != nil {
			return simwire.Control{}, err
		}
		// The reply to a request that timed out may come first.
		if reply, err := simwire.ParseControl(b[:n]); err == nil && (reply.Op == request.Op || reply.Op == simwire.OpRefused) {
			return reply, nil
		}
	}
}

func (c *control) blame(fault error) error { return fmt.Errorf("the simulator %q %w", c.name, fault) }

func (c *control) close() error { return c.conn.Close() }
