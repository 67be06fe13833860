package sim

import (
	"bytes"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// maxMessage bounds an SA transfer. A record for every port of a full subnet needs a tenth of it.
const maxMessage = 64 << 20

// flight is one message on its way.
type flight struct {
	// SMP is the whole message in the two SMP classes. In others only its Header is used, and overrides body's.
	mad.SMP
	body []byte
	from *port
	// vport is the function of from that sends it, or 0.
	vport ib.VPortIndex
	to    transport.Address
	// sender is nil if a device sent the message.
	sender *Attachment
	// request is what a device's reply answers.
	request *flight
}

func newFlight(sender *Attachment, p transport.Packet) (*flight, error) {
	f := &flight{from: sender.port, vport: sender.vport, to: p.Peer, sender: sender}
	if err := mad.Decode(&f.Header, p.MAD); err != nil {
		return nil, fmt.Errorf("sending %d bytes: %w", len(p.MAD), err)
	}
	limit := mad.Size
	if f.Class == mad.ClassSA {
		limit = maxMessage
	}
	if len(p.MAD) > limit {
		return nil, fmt.Errorf("a message of class %#02x holds at most %d bytes, not %d", uint8(f.Class), limit, len(p.MAD))
	}
	if f.Class.IsSMP() {
		var padded [mad.Size]byte
		copy(padded[:], p.MAD)
		decode(&f.SMP, padded[:])
	} else {
		f.body = bytes.Clone(p.MAD)
	}
	if !f.Method.IsResponse() {
		f.TID = f.TID&(1<<numberShift-1) | mad.TID(sender.number)<<numberShift
	}
	return f, nil
}

// decode is for a buffer that is known to be long enough.
func decode(f mad.Format, b []byte) {
	if err := mad.Decode(f, b); err != nil {
		panic(err)
	}
}

func (f *flight) qp() ib.QP {
	if f.Class.IsSMP() {
		return ib.QP0
	}
	return ib.QP1
}

// expectsReply is false for the methods that no device answers, even with an error.
func (f *flight) expectsReply() bool {
	return !f.Method.IsResponse() && f.Method != mad.MethodTrap && f.Method != mad.MethodSend
}

// wire gives the message up as bytes.
func (f *flight) wire() []byte {
	if !f.Class.IsSMP() {
		mad.Encode(&f.Header, f.body)
		return f.body
	}
	b := make([]byte, mad.Size)
	mad.Encode(&f.SMP, b)
	return b
}

// reply starts a device's answer to f, as a copy of it.
func (f *flight) reply(at arrival) *flight {
	r := &flight{SMP: f.SMP, from: at.port.end(), vport: at.vport, to: at.peer, request: f}
	if !f.Class.IsSMP() {
		r.body = make([]byte, mad.Size)
		copy(r.body, f.body)
	}
	r.Answer(mad.StatusOK)
	return r
}

// asked is the request that a lost message leaves unanswered. Of one that a
// manager answered, only the header can be rebuilt.
func (f *flight) asked() *flight {
	switch {
	case f.request != nil:
		return f.request
	case !f.Method.IsResponse():
		return f
	}
	request := &flight{SMP: f.SMP, body: make([]byte, mad.Size), to: transport.Address{LID: endpoint{f.from, f.vport}.lid(), QP: f.qp()}}
	request.Method, request.Status, request.Returning = f.Method&0x7f, mad.StatusOK, false
	if f.Class == mad.ClassDirectedSMP {
		request.to = transport.Directed()
	}
	return request
}
