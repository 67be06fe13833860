package umad

import (
	"encoding/binary"

	"weft/internal/ib"
	"weft/internal/transport"
)

const headerSize = 64

// The kernel's own fields are in the host's byte order, and most of the address in the wire's.
var (
	host = binary.NativeEndian
	wire = binary.BigEndian
)

// header is the kernel's struct ib_user_mad_hdr, which starts every message.
type header struct {
	agent agentID
	// status is an errno, on a message of our own that came back.
	status    uint32
	timeoutMS uint32
	retries   uint32
	// length includes the header. The kernel sets it on what it received.
	length uint32
	peer   transport.Address
}

func (h *header) encode(b *[headerSize]byte) {
	clear(b[:])
	host.PutUint32(b[0:], uint32(h.agent))
	host.PutUint32(b[4:], h.status)
	host.PutUint32(b[8:], h.timeoutMS)
	host.PutUint32(b[12:], h.retries)
	host.PutUint32(b[16:], h.length)
	wire.PutUint32(b[20:], uint32(h.peer.QP))
	if h.peer.QP != ib.QP0 {
		wire.PutUint32(b[24:], uint32(ib.ManagementQKey))
	}
	wire.PutUint16(b[28:], uint16(h.peer.LID))
	b[30], b[31] = byte(h.peer.SL), h.peer.PathBits
	if global := &h.peer.Global; h.peer.HasGlobal {
		b[32], b[33], b[34], b[35] = 1, global.LocalGIDIndex, global.HopLimit, global.TrafficClass
		copy(b[36:], global.GID[:])
		wire.PutUint32(b[52:], global.FlowLabel)
	}
	host.PutUint16(b[56:], uint16(h.peer.PKeyIndex))
}

func decodeHeader(b *[headerSize]byte) header {
	h := header{
		agent: agentID(host.Uint32(b[0:])), status: host.Uint32(b[4:]),
		timeoutMS: host.Uint32(b[8:]), retries: host.Uint32(b[12:]), length: host.Uint32(b[16:]),
		peer: transport.Address{
			QP: ib.QP(wire.Uint32(b[20:])), LID: ib.LID(wire.Uint16(b[28:])), SL: ib.SL(b[30]), PathBits: b[31],
			HasGlobal: b[32] != 0, PKeyIndex: ib.PKeyIndex(host.Uint16(b[56:])),
		},
	}
	if h.peer.HasGlobal {
		h.peer.Global = transport.GlobalRoute{
			LocalGIDIndex: b[33], HopLimit: b[34], TrafficClass: b[35], GID: ib.GID(b[36:52]), FlowLabel: wire.Uint32(b[52:]),
		}
	}
	return h
}
