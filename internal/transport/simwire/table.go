package simwire

import "weft/internal/mad"

// Places in an SA message. They are read in place, since every MAD passes here.
const (
	rmppOffset        = mad.HeaderSize
	rmppFlagsOffset   = rmppOffset + 2
	rmppSegmentOffset = rmppOffset + 4
	rmppLengthOffset  = rmppOffset + 8
	rmppEnd           = rmppOffset + 12
	recordWordsOffset = rmppEnd + 8
)

func isSA(message []byte) bool {
	return len(message) >= mad.SAHeaderSize && mad.Class(message[1]) == mad.ClassSA
}

// intactData is how much of a message's data the stock library hands to its program undamaged.
const intactData = 224 - mad.SAHeaderSize

// fit cuts a message to one packet, because the protocol has no RMPP. A table
// keeps whole records only, as clients count them by the message's length, and
// after the first only those that stock programs would not see garbled.
func fit(message []byte) []byte {
	if isSA(message) && mad.RMPPFlags(message[rmppFlagsOffset])&mad.RMPPActive != 0 {
		if record := 8 * int(wire.Uint16(message[recordWordsOffset:])); record > 0 {
			kept := min(max(intactData/record, 1), mad.SADataSize/record)
			return message[:min(len(message), mad.SAHeaderSize+kept*record)]
		}
	}
	return message[:min(len(message), mad.Size)]
}

// markWhole makes an RMPP transfer say that it is this one segment, as a kernel would have.
func markWhole(packet []byte) {
	if !isSA(packet) || mad.RMPPFlags(packet[rmppFlagsOffset])&mad.RMPPActive == 0 {
		return
	}
	packet[rmppOffset], packet[rmppOffset+1] = mad.RMPPVersion, mad.RMPPTypeData
	packet[rmppFlagsOffset] |= byte(mad.RMPPFirst | mad.RMPPLast)
	wire.PutUint32(packet[rmppSegmentOffset:], 1)
	wire.PutUint32(packet[rmppLengthOffset:], uint32(len(packet)-rmppEnd))
}
