package transport

import (
	"bytes"
	"time"

	"weft/internal/mad"
)

// tagShift places a requester's number above the window's token in a TID.
const tagShift = serialBits + tryBits

// UnansweredTID is for a request whose response nobody waits for. It has the last tag, which no requester gets.
const UnansweredTID uint32 = 15 << tagShift

// Mux shares one Port among requesters, and a handler for what arrives unasked.
type Mux struct {
	port Port
	// requesters is complete before Serve starts, and never changes after.
	requesters []*Requester
}

// NewMux takes over the receiving side of port.
func NewMux(port Port) *Mux { return &Mux{port: port} }

// NewRequester adds a requester with a window of its own. There may be 15, all made before Serve.
func (m *Mux) NewRequester(limits Limits) *Requester {
	r := &Requester{
		port:     m.port,
		tag:      uint32(len(m.requesters)) << tagShift,
		window:   NewWindow(limits),
		timer:    time.NewTimer(time.Hour),
		finished: make(chan struct{}, 1),
		urged:    make(chan struct{}, 1),
		alert:    alert{raised: make(chan struct{}, 1), timer: time.NewTimer(time.Hour)},
		outcomes: make(chan outcome, 4*MaxInFlight),
	}
	m.requesters = append(m.requesters, r)
	return r
}

// Serve receives until the port fails or is closed. It passes each incoming
// request to handle, which must not block or keep the packet's MAD:
// ibsim stops serving everyone while a client does not read.
func (m *Mux) Serve(handle func(mad.Header, Packet)) error {
	for {
		p, err := m.port.Receive()
		if err != nil {
			return err
		}
		var header mad.Header
		if mad.Decode(&header, p.MAD) != nil {
			continue
		}
		switch isResponse := header.Method.IsResponse(); {
		case p.Undelivered && isResponse:
			// Whoever asked will ask again.
		case p.Undelivered:
			m.deliver(uint32(header.TID), nil)
		case isResponse:
			m.deliver(uint32(header.TID), p.MAD)
		default:
			handle(header, p)
		}
	}
}

func (m *Mux) deliver(tid uint32, response []byte) {
	if tag := int(tid >> tagShift); tag < len(m.requesters) {
		if m.requesters[tag].takeAtOnce(tid, response) {
			return
		}
		o := outcome{tid: tid}
		if o.length = copy(o.packet[:], response); o.length < len(response) {
			o.long = bytes.Clone(response)
		}
		select {
		case m.requesters[tag].outcomes <- o:
		default: // A flood of stray responses. If a real one is lost here, its request is repeated.
		}
	}
}

// outcome is a try's response, or with none, word that it was lost.
type outcome struct {
	tid uint32
	// The response is that much of packet, unless it is long.
	length int
	packet [mad.Size]byte
	long   []byte
}
