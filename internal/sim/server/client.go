package server

import (
	"errors"
	"fmt"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

// client joins a program's data socket to its port in the network.
type client struct {
	slot simwire.Slot
	id   simwire.ClientID
	// owner is the address of the program's control socket.
	owner      string
	attachment *sim.Attachment
	link       *simwire.Link
	takesGRH   bool
	// isSM is guarded by Server.mu.
	isSM bool
}

// String has the form of a line of ibsim's Attached command.
func (c *client) String() string {
	line := fmt.Sprintf("Client %d: pid %d connected at %q port %#x, lid %d, qp 0",
		c.slot, c.id, c.attachment.NodeID(), uint64(c.attachment.NodeInfo().PortGUID), c.attachment.PortInfo(0).LID)
	if index := c.attachment.VPort(); index != 0 {
		line += fmt.Sprint(" vport ", index)
	}
	if c.isSM {
		line += " SM"
	}
	return line
}

// relayToNetwork leaves TIDs to the network, which like ibsim marks a request's
// top 16 bits and keeps the next 16, where the stock library has its agent.
func (c *client) relayToNetwork() {
	var buffer simwire.Buffer
	for {
		d, err := c.link.Receive(&buffer)
		if err != nil {
			return
		}
		if d.Undelivered {
			// It stands in for a repress, which ibsim drops and this simulator delivers.
			continue
		}
		packet := transport.Packet{Peer: transport.Address{LID: d.DLID, QP: d.DQP, HasGlobal: d.HasGlobal, Global: d.Global}, MAD: d.MAD}
		if d.DQP != ib.QP0 {
			// The socket carries no P_Key, and management belongs in the default partition.
			packet.Peer.PKeyIndex = c.attachment.DefaultPKeyIndex()
		}
		if errors.Is(c.attachment.Send(packet), transport.ErrClosed) {
			return
		}
	}
}

// relayToClient is a sim.Relay. A client that does not read loses packets, as behind a full receive queue.
// If it has gone, the link fails, and that ends relayToNetwork.
func (c *client) relayToClient(packet transport.Packet, lid ib.LID) bool {
	return c.link.Send(wrap(packet, lid)) == nil
}

// awaitClose returns when the attachment is closed, as it is with the network. Receive has nothing else to give.
func (c *client) awaitClose() {
	for {
		if _, err := c.attachment.Receive(); err != nil {
			return
		}
	}
}

func wrap(packet transport.Packet, lid ib.LID) simwire.Data {
	remote, local := packet.Peer, transport.Address{LID: ib.PermissiveLID, QP: simwire.QPOf(packet.MAD)}
	if remote.LID != ib.PermissiveLID {
		local.LID = lid
	}
	from, to := remote, local
	if packet.Undelivered {
		from, to = local, remote
	}
	return simwire.Data{
		SLID: from.LID, SQP: from.QP, DLID: to.LID, DQP: to.QP, Undelivered: packet.Undelivered, MAD: packet.MAD,
		HasGlobal: remote.HasGlobal, Global: remote.Global,
	}
}
