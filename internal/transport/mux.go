package transport

import (
	"bytes"
	"context"
	"time"

	"weft/internal/mad"
)

// tagShift places a requester's number above the window's token in a TID.
const tagShift = serialBits + tryBits

// Mux shares one Port among requesters, and a handler for what arrives unasked.
type Mux struct {
	port Port
	// requesters is complete before Serve starts, and never changes after.
	requesters []*Requester
}

// NewMux takes over the receiving side of port.
func NewMux(port Port) *Mux { return &Mux{port: port} }

// NewRequester adds a requester with a window of its own. There may be 16, all made before Serve.
func (m *Mux) NewRequester(limits Limits) *Requester {
	r := &Requester{
		port:     m.port,
		tag:      uint32(len(m.requesters)) << tagShift,
		window:   NewWindow(limits),
		outcomes: make(chan outcome, 4*MaxInFlight),
	}
	m.requesters = append(m.requesters, r)
	return r
}

// Serve receives until the port fails or is closed. It passes each incoming
// request to handle, which must not block, send, or keep the packet's MAD:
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
			m.deliver(outcome{tid: uint32(header.TID)})
		case isResponse:
			m.deliver(outcome{tid: uint32(header.TID), response: bytes.Clone(p.MAD)})
		default:
			handle(header, p)
		}
	}
}

func (m *Mux) deliver(o outcome) {
	if tag := int(o.tid >> tagShift); tag < len(m.requesters) {
		select {
		case m.requesters[tag].outcomes <- o:
		default: // A flood of stray responses. If a real one is lost here, its request is repeated.
		}
	}
}

// outcome is a try's response, or with none, word that it was lost.
type outcome struct {
	tid      uint32
	response []byte
}

// Requester drives a Window with a port and the clock. One goroutine owns it,
// and every Request method runs on that goroutine, inside Wait.
type Requester struct {
	port   Port
	tag    uint32
	window *Window
	// outcomes is filled by the Mux and drained by Wait.
	outcomes chan outcome
	buf      [mad.Size]byte
}

// Submit queues a request. Nothing is sent before Wait.
func (r *Requester) Submit(request Request) { r.window.Submit(request) }

// Wait sends until every request has finished, those submitted meanwhile too.
// If ctx ends first, the rest are dropped unfinished.
func (r *Requester) Wait(ctx context.Context) error {
	defer r.window.Reset()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		r.fill()
		deadline, pending := r.window.Deadline()
		if !pending {
			return nil
		}
		// Responses come before timeouts, or a pause of our own would look like loss.
		if r.drain() {
			continue
		}
		timer.Reset(time.Until(deadline))
		select {
		case o := <-r.outcomes:
			r.take(o)
		case <-timer.C:
			r.drain()
			r.window.Expire(time.Now())
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (r *Requester) fill() {
	for {
		try, ok := r.window.Next(time.Now())
		if !ok {
			return
		}
		peer := try.Request.Encode(r.buf[:], r.tag|try.Token)
		if err := r.port.Send(Packet{Peer: peer, MAD: r.buf[:], ReplyWithin: try.Patience}); err != nil {
			r.window.Abort(try.Token, err)
		}
	}
}

// drain takes what has arrived, and reports whether there was anything.
func (r *Requester) drain() bool {
	arrived := len(r.outcomes)
	for range arrived {
		r.take(<-r.outcomes)
	}
	return arrived > 0
}

func (r *Requester) take(o outcome) {
	if o.response == nil {
		r.window.Lost(o.tid)
		return
	}
	r.window.Answered(o.tid, o.response)
}
