package simwire

import (
	"encoding/binary"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	dataHeaderSize = 32
	// DataSize is the length of every data message without a GRH, however much of its MAD is used.
	DataSize    = dataHeaderSize + mad.Size
	maxDataSize = DataSize + globalSize

	// statusUndelivered is Linux's ETIMEDOUT, which the stock library hands to its program.
	statusUndelivered = 110
)

var wire = binary.BigEndian

// Data is one MAD between a client and the simulator.
type Data struct {
	// Both LIDs are permissive for a directed route. A client may leave SLID 0 for its port's base LID.
	DLID, SLID ib.LID
	DQP, SQP   ib.QP
	// Undelivered marks a client's own message, handed back.
	Undelivered bool
	// MAD holds at least a common header, and at most one packet.
	MAD []byte
	// Global has the GID of the far end, whichever way the message goes. Only a Link that carries GRHs passes it on.
	HasGlobal bool
	Global    transport.GlobalRoute
}

// Encode overwrites all of b. It leaves out the GRH.
func (d *Data) Encode(b *[DataSize]byte) {
	clear(b[:])
	wire.PutUint16(b[0:], uint16(d.DLID))
	wire.PutUint16(b[4:], uint16(d.SLID))
	wire.PutUint32(b[8:], uint32(d.DQP))
	wire.PutUint32(b[12:], uint32(d.SQP))
	if d.Undelivered {
		wire.PutUint32(b[16:], statusUndelivered)
	}
	wire.PutUint64(b[24:], uint64(copy(b[dataHeaderSize:], d.MAD)))
}

// ParseData decodes one datagram. The MAD is a part of b.
func ParseData(b []byte) (Data, error) {
	if len(b) != DataSize && len(b) != maxDataSize {
		return Data{}, fmt.Errorf("%w: a data message of %d bytes", ErrGarbled, len(b))
	}
	length := wire.Uint64(b[24:])
	if length < mad.HeaderSize || length > mad.Size {
		return Data{}, fmt.Errorf("%w: a MAD of %d bytes", ErrGarbled, length)
	}
	d := Data{
		DLID: ib.LID(wire.Uint16(b[0:])), SLID: ib.LID(wire.Uint16(b[4:])),
		DQP: ib.QP(wire.Uint32(b[8:])), SQP: ib.QP(wire.Uint32(b[12:])),
		Undelivered: wire.Uint32(b[16:]) != 0,
		MAD:         b[dataHeaderSize:][:length],
	}
	if d.HasGlobal = len(b) > DataSize; d.HasGlobal {
		d.Global = parseGlobal(b[DataSize:])
	}
	return d, nil
}

// QPOf is the queue pair that sends and receives a MAD, which has at least its common header.
func QPOf(packet []byte) ib.QP {
	if mad.Class(packet[1]).IsSMP() {
		return ib.QP0
	}
	return ib.QP1
}
