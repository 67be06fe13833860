package server

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"syscall"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

// The methods in this file are called with Server.mu held.

// connect gives a slot to the program whose control socket is owner, or returns nil.
func (s *Server) connect(request simwire.Connect, owner string) *client {
	s.reap()
	for _, c := range s.clients {
		if c != nil && c.owner == owner {
			s.drop(c) // Its process ID has been reused.
		}
	}
	if s.closed || request.ID <= 0 || s.find(func(c *client) bool { return c.id == request.ID }) != nil {
		return nil
	}
	attachment, err := s.attach(request.Node)
	if err != nil {
		return nil
	}
	if !request.IsSM || s.managerAt(attachment) == nil {
		for slot, taken := range s.clients {
			if taken != nil {
				continue
			}
			c := &client{slot: simwire.Slot(slot), id: request.ID, owner: owner, attachment: attachment, takesGRH: request.Extension == simwire.OffersGRH}
			if s.start(c) == nil {
				return c
			}
		}
	}
	_ = attachment.Close() // cannot fail
	return nil
}

// attach takes a name that no node has for NODE/INDEX.
func (s *Server) attach(name string) (*sim.Attachment, error) {
	attachment, err := s.network.Attach(name, 0, transport.Client)
	if slash := strings.LastIndexByte(name, '/'); err != nil && slash > 0 {
		if index, bad := strconv.ParseUint(name[slash+1:], 10, 16); bad == nil {
			return s.network.AttachVPort(name[:slash], 0, ib.VPortIndex(index), transport.Client)
		}
	}
	return attachment, err
}

// start binds the slot's socket afresh, so that nothing is left in it from the last client.
func (s *Server) start(c *client) error {
	conn, err := net.DialUnix(simwire.Network, s.name.Data(c.slot), s.name.ClientData(c.id))
	if err != nil {
		return err
	}
	if c.link, err = simwire.NewLink(conn); err != nil {
		return err
	}
	if c.takesGRH {
		c.link.CarryGRH()
	}
	// The stock library has no timeouts: OpenSM would wait for a lost packet for ever.
	c.attachment.ReportUndelivered(true)
	c.attachment.RelayTo(c.relayToClient)
	s.clients[c.slot] = c
	for _, relay := range []func(){c.relayToNetwork, c.awaitClose} {
		s.tasks.Go(func() {
			relay()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.drop(c)
		})
	}
	return nil
}

// drop frees c's slot, unless that has been done. c may be nil.
func (s *Server) drop(c *client) {
	if c != nil && s.clients[c.slot] == c {
		s.clients[c.slot] = nil
		_ = c.attachment.Close() // cannot fail
		_ = c.link.Fail(net.ErrClosed)
	}
}

// reap drops the clients that were killed. A datagram socket gives no word of
// that, but connecting to one that is gone is refused.
func (s *Server) reap() {
	for _, c := range s.clients {
		if c == nil {
			continue
		}
		conn, err := net.DialUnix(simwire.Network, nil, s.name.ClientData(c.id))
		if err == nil {
			_ = conn.Close() // nothing was sent
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			s.drop(c)
		}
	}
}

// setIsSM admits one holder for each port, as a kernel does.
func (s *Server) setIsSM(c *client, isSM bool) bool {
	s.reap()
	if holder := s.managerAt(c.attachment); isSM && holder != nil && holder != c {
		return false
	}
	c.isSM = isSM
	c.attachment.SetIsSM(isSM)
	return true
}

func (s *Server) managerAt(a *sim.Attachment) *client {
	return s.find(func(c *client) bool {
		return c.isSM && c.attachment.NodeID() == a.NodeID() && c.attachment.VPort() == a.VPort()
	})
}

func (s *Server) find(matches func(*client) bool) *client {
	for _, c := range s.clients {
		if c != nil && matches(c) {
			return c
		}
	}
	return nil
}
