package capture

import (
	"encoding/binary"
	"math"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// linkTypeERF is the one link type in which tshark takes InfiniBand from a pcap file.
	linkTypeERF    = 197
	erfInfiniBand  = 21
	erfVaryingSize = 4
	erfHeaderSize  = 16
	pcapHeaderSize = 16
	// A packet is LRH, BTH and DETH, then the MAD, then the two checksums.
	headersSize = 8 + 12 + 8
	icrcSize    = 4
	packetSize  = headersSize + mad.Size + icrcSize + 2
	recordSize  = pcapHeaderSize + erfHeaderSize + packetSize

	nextIsBTH      = 2
	opcodeDatagram = 0x64
	managementLane = 15
)

var big, little = binary.BigEndian, binary.LittleEndian

func fileHeader() []byte {
	const magic, version, snapLength = 0xa1b2c3d4, 4<<16 | 2, 65535
	var b []byte
	for _, word := range []uint32{magic, version, 0, 0, snapLength, linkTypeERF} {
		b = little.AppendUint32(b, word)
	}
	return b
}

// entry is a message on its way to the file.
type entry struct {
	at time.Time
	// message is the entry's own. Beyond length it is padded to one MAD.
	message []byte
	length  int
	peer    transport.Address
	sent    bool
	own     Own
	// lost counts the messages that were left out just before this one.
	lost uint64
}

// appendTo writes a record for each packet. The kernel splits and joins RMPP transfers, so their segments are made again here.
func (e *entry) appendTo(b []byte) []byte {
	h := mad.PeekSAHeader(e.message)
	if h.Class != mad.ClassSA || h.RMPP.Flags&mad.RMPPActive == 0 || len(e.message) <= mad.Size && h.RMPP.Flags != mad.RMPPActive {
		return e.appendPacket(b, e.message[:mad.Size])
	}
	// RMPP counts the SA's own header as payload, in each segment.
	const repeated = 20
	data := e.message[mad.SAHeaderSize:e.size()]
	segments := max(1, (len(data)+mad.SADataSize-1)/mad.SADataSize)
	for i := range segments {
		part := data[i*mad.SADataSize : min((i+1)*mad.SADataSize, len(data))]
		h.RMPP.Flags, h.RMPP.Segment, h.RMPP.PayloadLength = mad.RMPPActive, uint32(i+1), 0
		if i == 0 {
			h.RMPP.Flags, h.RMPP.PayloadLength = h.RMPP.Flags|mad.RMPPFirst, uint32(len(data)+segments*repeated)
		}
		if i == segments-1 {
			h.RMPP.Flags, h.RMPP.PayloadLength = h.RMPP.Flags|mad.RMPPLast, uint32(len(part)+repeated)
		}
		var segment [mad.Size]byte
		mad.Encode(&h, segment[:])
		copy(segment[mad.SAHeaderSize:], part)
		b, e.lost = e.appendPacket(b, segment[:]), 0
	}
	return b
}

func (e *entry) size() int { return max(e.length, mad.SAHeaderSize) }

func (e *entry) appendPacket(b, packet []byte) []byte {
	seconds, nanoseconds := uint64(e.at.Unix()), uint64(e.at.Nanosecond())
	for _, word := range [...]uint64{seconds, nanoseconds / 1000, erfHeaderSize + packetSize, erfHeaderSize + packetSize} {
		b = little.AppendUint32(b, uint32(word))
	}
	b = append(little.AppendUint64(b, seconds<<32|nanoseconds<<32/1e9), erfInfiniBand, erfVaryingSize)
	for _, half := range [...]uint64{erfHeaderSize + packetSize, min(e.lost, math.MaxUint16), packetSize} {
		b = big.AppendUint16(b, uint16(half))
	}
	return append(append(e.appendHeaders(b), packet...), 0, 0, 0, 0, 0, 0)
}

func (e *entry) appendHeaders(b []byte) []byte {
	type end struct {
		lid ib.LID
		qp  ib.QP
	}
	from, to := end{e.own.LID | ib.LID(e.peer.PathBits), ib.QP1}, end{e.peer.LID, e.peer.QP}
	lane, pkey, qkey := byte(0), e.own.PKey, ib.ManagementQKey
	if e.peer.QP == ib.QP0 {
		from.qp, lane, pkey, qkey = ib.QP0, managementLane, ib.DefaultPKey, 0
	}
	if e.peer.LID == ib.PermissiveLID {
		from.lid = ib.PermissiveLID
	}
	if !e.sent {
		from, to = to, from
	}
	b = append(b, lane<<4, byte(e.peer.SL)<<4|nextIsBTH)
	for _, half := range [...]uint16{uint16(to.lid), (headersSize + mad.Size + icrcSize) / 4, uint16(from.lid), opcodeDatagram << 8, uint16(pkey)} {
		b = big.AppendUint16(b, half)
	}
	for _, word := range [...]uint32{uint32(to.qp), 0, uint32(qkey), uint32(from.qp)} {
		b = big.AppendUint32(b, word)
	}
	return b
}
