// Package satest is an SA client for tests. It takes whole tables, and works inside testing/synctest.
package satest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// ErrTimeout means that no response came.
var ErrTimeout = errors.New("the SA did not answer")

// Client asks one SA. Any goroutine may use it, and a copy with other settings shares its port.
type Client struct {
	// SA is where requests go. Its PKeyIndex starts at 0.
	SA  transport.Address
	Key ib.SMKey
	// Modifier is the attribute modifier of requests.
	Modifier uint32
	// Timeout is 5 seconds if zero. A request is sent only once.
	Timeout time.Duration

	link *link
}

// link is what the copies of a client share.
type link struct {
	tid      atomic.Uint32
	exchange func(tid uint32, request transport.Packet) ([]byte, error)
	unasked  chan transport.Packet
	// waiting has a channel for each open request, which the receiving goroutine fills.
	waiting sync.Map
}

// New takes over the receiving side of port, until the caller closes that.
func New(port transport.Port, sa ib.LID) *Client {
	l := &link{unasked: make(chan transport.Packet, 4096)}
	l.exchange = func(tid uint32, request transport.Packet) ([]byte, error) { return l.await(port, tid, request) }
	go l.receive(port)
	return &Client{SA: transport.Address{LID: sa, QP: ib.QP1}, link: l}
}

// Direct calls answer, such as sa.Server.Answer, with requests that seem to come from a LID.
func Direct(answer func(transport.Packet) []byte, from ib.LID) *Client {
	exchange := func(_ uint32, request transport.Packet) ([]byte, error) { return answer(request), nil }
	return &Client{SA: transport.Address{LID: from, QP: ib.QP1}, link: &link{exchange: exchange}}
}

// WithKey is a copy of c that sends key.
func (c *Client) WithKey(key ib.SMKey) *Client {
	trusted := *c
	trusted.Key = key
	return &trusted
}

// Unasked yields the requests that reach the port, such as Reports. Nothing acknowledges them.
func (c *Client) Unasked() <-chan transport.Packet { return c.link.unasked }

func (l *link) receive(port transport.Port) {
	for {
		p, err := port.Receive()
		if err != nil {
			return
		}
		p.MAD = bytes.Clone(p.MAD)
		header, to := mad.PeekSAHeader(p.MAD), l.unasked
		if p.Undelivered || header.Method.IsResponse() {
			waiter, _ := l.waiting.Load(uint32(header.TID))
			to, _ = waiter.(chan transport.Packet)
		}
		select {
		case to <- p:
		default:
		}
	}
}

func (l *link) await(port transport.Port, tid uint32, request transport.Packet) ([]byte, error) {
	response := make(chan transport.Packet, 1)
	l.waiting.Store(tid, response)
	defer l.waiting.Delete(tid)
	if err := port.Send(request); err != nil {
		return nil, err
	}
	select {
	case p := <-response:
		if !p.Undelivered {
			return p.MAD, nil
		}
	case <-time.After(request.ReplyWithin):
	}
	return nil, ErrTimeout
}

// Do sends one request, and returns the records of the response. An error status is returned as a mad.Status.
func (c *Client) Do(method mad.Method, record mad.Attribute, mask mad.ComponentMask) ([][]byte, error) {
	request := mad.NewSARequest(method, record, mask)
	header, tid := mad.PeekSAHeader(request), c.link.tid.Add(1)
	header.TID, header.Key, header.Modifier = mad.TID(tid), c.Key, c.Modifier
	mad.Encode(&header, request)
	response, err := c.link.exchange(tid, transport.Packet{Peer: c.SA, MAD: request, ReplyWithin: cmp.Or(c.Timeout, 5*time.Second)})
	if err != nil {
		return nil, err
	}
	if err := mad.Decode(&header, response); err != nil {
		return nil, err
	}
	switch data := response[mad.SAHeaderSize:]; {
	case header.Method != method.Response():
		return nil, fmt.Errorf("method 0x%02x was answered with 0x%02x", method, header.Method)
	case header.Status != mad.StatusOK:
		return nil, header.Status
	case method != mad.MethodGetTable && method != mad.MethodGetMulti:
		return [][]byte{data}, nil
	default:
		return split(data, 8*int(header.RecordWords))
	}
}

func split(data []byte, stride int) ([][]byte, error) {
	var records [][]byte
	for ; len(data) > 0; data = data[stride:] {
		if stride == 0 || len(data) < stride {
			return nil, fmt.Errorf("%d bytes are left of a table whose records have %d", len(data), stride)
		}
		records = append(records, data[:stride])
	}
	return records, nil
}
