package umad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

type port struct {
	// These are fixed once the port is open.
	name   string
	guid   ib.GUID
	queues []*queue
	agents map[mad.Class]agent
	// issm holds the IsSM bit for as long as it is open.
	issm io.Closer

	// life ends with the first final error as its cause.
	life    context.Context
	end     context.CancelCauseFunc
	readers sync.WaitGroup
	// arrivals goes from the readers to Receive. It has room for every buffer.
	arrivals chan arrival
	// held is the arrival that the caller of Receive is using.
	held      arrival
	closeOnce sync.Once
}

type agent struct {
	queue *queue
	id    agentID
}

type arrival struct {
	message []byte
	buffer  *buffer
	from    *queue
}

func newPort(name string) *port {
	p := &port{name: name, agents: map[mad.Class]agent{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// String names the adapter and the port that Open chose.
func (p *port) String() string { return p.name }

// GUID is that of the port that Open chose.
func (p *port) GUID() ib.GUID { return p.guid }

func (p *port) start() {
	p.arrivals = make(chan arrival, len(p.queues)*readAhead)
	for _, q := range p.queues {
		p.readers.Go(func() { p.readFrom(q) })
	}
}

func (p *port) readFrom(q *queue) {
	for {
		select {
		case <-p.life.Done():
			return
		case b := <-q.free:
			message, err := q.read(b[:])
			if err != nil {
				p.lose(err)
				return
			}
			p.arrivals <- arrival{message: message, buffer: b, from: q}
		}
	}
}

func (p *port) lose(err error) {
	p.end(fmt.Errorf("%s has gone: the adapter was removed or reset, or its driver unloaded: %w", p.name, err))
}

// Receive implements transport.Port.
func (p *port) Receive() (transport.Packet, error) {
	for p.life.Err() == nil {
		if p.held.buffer != nil {
			p.held.from.free <- p.held.buffer
			p.held = arrival{}
		}
		select {
		case <-p.life.Done():
		case p.held = <-p.arrivals:
			if message := p.held.message; len(message) >= headerSize+mad.HeaderSize {
				h := decodeHeader((*[headerSize]byte)(message))
				return transport.Packet{Peer: h.peer, MAD: message[headerSize:], Undelivered: h.status != 0}, nil
			}
		}
	}
	return transport.Packet{}, context.Cause(p.life)
}

// Close implements transport.Port.
func (p *port) Close() error {
	var err error
	p.closeOnce.Do(func() {
		p.end(transport.ErrClosed)
		if p.issm != nil {
			err = p.issm.Close()
		}
		for _, q := range p.queues {
			err = errors.Join(err, q.device.Close())
		}
		p.readers.Wait()
	})
	return err
}
