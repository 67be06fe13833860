package umad

import (
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"

	"weft/internal/mad"
	"weft/internal/transport"
)

// Places in a MAD. They are read in place, since every packet passes here.
const (
	classOffset     = 1
	methodOffset    = 3
	hopCountOffset  = 7
	rmppFlagsOffset = mad.HeaderSize + 2
)

// segmentRetries is how often the kernel resends a table's segments when no acknowledgement comes.
const segmentRetries = 3

// Send implements transport.Port. Unless the device has gone, an error is for this packet alone.
func (p *port) Send(packet transport.Packet) error {
	message := packet.MAD
	if len(message) < mad.HeaderSize {
		return mad.ErrShort
	}
	class, isResponse := mad.Class(message[classOffset]), mad.Method(message[methodOffset]).IsResponse()
	sender, ok := p.agents[class]
	if !ok {
		return fmt.Errorf("%s cannot send management class 0x%02x", p.name, uint8(class))
	}
	h, size := header{agent: sender.id, peer: packet.Peer}, mad.Size
	if !isResponse {
		h.timeoutMS = milliseconds(packet.ReplyWithin)
	}
	switch {
	case isTransfer(message):
		size = len(message)
		if isResponse {
			h.retries = segmentRetries
		}
	case len(message) > mad.Size:
		return fmt.Errorf("a message of %d bytes is not marked as an RMPP transfer", len(message))
	}
	err := sender.queue.write(&h, message, size)
	if class == mad.ClassDirectedSMP && message[hopCountOffset] == 0 && errors.Is(err, syscall.EINVAL) {
		// Some drivers fail the write of an SMP that their own port drops for its M_Key.
		// Like any drop, that has to time out, so that the next key is tried.
		err = nil
	}
	return p.sent(err, isResponse)
}

// sent interprets the outcome of a write.
func (p *port) sent(err error, isResponse bool) error {
	if errors.Is(err, syscall.EIO) {
		p.lose(err)
	}
	switch {
	case p.life.Err() != nil:
		return context.Cause(p.life)
	case err == nil:
		return nil
	case isResponse && errors.Is(err, syscall.EINVAL):
		// The client repeated its query, and the first answer is still on its way.
		return nil
	default:
		return fmt.Errorf("%s refused a packet: %w", p.name, err)
	}
}

func isTransfer(message []byte) bool {
	return mad.Class(message[classOffset]) == mad.ClassSA && len(message) >= mad.SAHeaderSize &&
		mad.RMPPFlags(message[rmppFlagsOffset])&mad.RMPPActive != 0
}

// milliseconds rounds up, because with a timeout of 0 the kernel drops the response.
func milliseconds(d time.Duration) uint32 {
	d = min(max(d, 0), math.MaxInt32*time.Millisecond)
	return uint32((d + time.Millisecond - 1) / time.Millisecond)
}
