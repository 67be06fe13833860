package differential_test

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/test/expect"
)

const (
	saKey ib.SMKey = 0x1122334455667788
	// patience only ends a test that hangs. silence is how long an answer that should not come is waited for.
	patience = 20 * time.Second
	silence  = 150 * time.Millisecond
)

// asker is a port, and the key that it sends.
type asker struct {
	end
	key ib.SMKey
}

func trusted(e end) asker   { return asker{e, saKey} }
func untrusted(e end) asker { return asker{end: e} }

// request is one SA request.
type request struct {
	asker
	method   mad.Method
	record   mad.Attribute
	mask     mad.ComponentMask
	modifier uint32
	// spoil, if not nil, changes the finished header.
	spoil func(*mad.SAHeader)
	// openSMDrops and weftDrops shorten the wait for that manager's answer.
	openSMDrops, weftDrops bool
}

func (a asker) request(method mad.Method, record mad.Attribute, mask mad.ComponentMask) request {
	return request{asker: a, method: method, record: record, mask: mask}
}

func (q request) String() string {
	return fmt.Sprintf("%v key=%#x method=%#x modifier=%#x mask=%#x %s", q.end, q.key, q.method, q.modifier, q.mask, recordText(q.record))
}

func (q request) encode(tid uint32) []byte {
	packet := mad.NewSARequest(q.method, q.record, q.mask)
	header := mad.PeekSAHeader(packet)
	header.TID, header.Key, header.Modifier = mad.TID(tid), q.key, q.modifier
	if q.method == mad.MethodGetMulti {
		header.RMPP = mad.RMPP{Version: mad.RMPPVersion, Type: mad.RMPPTypeData, Flags: mad.RMPPActive | mad.RMPPFirst | mad.RMPPLast, Segment: 1}
	}
	if q.spoil != nil {
		q.spoil(&header)
	}
	mad.Encode(&header, packet)
	return packet
}

// answer is a response, less what the transport decides.
type answer struct {
	head
	records []mad.Attribute
	// full says that the table may be longer: ibsim's sockets carry only one packet of it.
	full bool
	// rewritten says that a rule has changed it.
	rewritten bool
}

type head struct {
	dropped  bool
	method   mad.Method
	status   mad.Status
	attr     mad.AttrID
	modifier uint32
	key      ib.SMKey
	mask     mad.ComponentMask
}

func (a answer) String() string {
	if a.dropped {
		return "no answer"
	}
	text := fmt.Sprintf("%v, method=%#x attr=%#x modifier=%#x key=%#x mask=%#x, %d records", a.status, a.method, a.attr, a.modifier, a.key, a.mask, len(a.records))
	for _, record := range a.records[:min(len(a.records), 6)] {
		text += "\n\t" + recordText(record)
	}
	return text
}

// client asks one SA from one port, one request at a time.
type client struct {
	port transport.Port
	// responses is filled by the goroutine that receives.
	responses chan []byte
	lastTID   uint32
}

func (s *site) client(e end) *client {
	if s.clients[e] == nil {
		c := &client{port: s.attach(e), responses: make(chan []byte, 64)}
		go c.receive()
		s.clients[e] = c
	}
	return s.clients[e]
}

func (c *client) receive() {
	for {
		p, err := c.port.Receive()
		if err != nil {
			return
		}
		if !p.Undelivered && mad.PeekSAHeader(p.MAD).Method.IsResponse() {
			c.responses <- bytes.Clone(p.MAD)
		}
	}
}

func (s *site) ask(q request, mayDrop bool) answer {
	s.t.Helper()
	c, wait := s.client(q.end), patience
	if mayDrop {
		wait = silence
	}
	c.lastTID++
	to := transport.Address{LID: manager.lid, QP: ib.QP1}
	expect.NoError(s.t, c.port.Send(transport.Packet{Peer: to, MAD: q.encode(c.lastTID), ReplyWithin: wait}))
	for timeout := time.After(wait); ; {
		select {
		case response := <-c.responses:
			if uint32(mad.PeekSAHeader(response).TID) == c.lastTID {
				return s.decode(q, response)
			}
		case <-timeout:
			if !mayDrop {
				s.t.Fatalf("no answer to %v\n%s", q, s.manager.Tail())
			}
			return answer{head: head{dropped: true}}
		}
	}
}

func (s *site) decode(q request, response []byte) answer {
	s.t.Helper()
	h := mad.PeekSAHeader(response)
	a := answer{head: head{method: h.Method, status: h.Status, attr: h.Attr, modifier: h.Modifier, key: h.Key, mask: h.Mask}}
	data, stride := response[mad.SAHeaderSize:], 8*int(h.RecordWords)
	switch isTable := q.method == mad.MethodGetTable || q.method == mad.MethodGetMulti; {
	case h.Status != mad.StatusOK:
		return a
	case !isTable:
		stride = len(data)
	case stride == 0:
		return a
	default:
		// OpenSM's table is cut at the end of the packet, and weft's before the first record that passes byte 224.
		a.full = len(response) == mad.Size || s.isWeft && len(response)+stride > 224
	}
	like := q.record
	if q.method == mad.MethodGetMulti {
		like = &mad.PathRecord{}
	}
	for ; len(data) >= stride; data = data[stride:] {
		if stride < mad.SizeOf(like) {
			s.t.Fatalf("%v was answered with records of %d bytes", q, stride)
		}
		a.records = append(a.records, settled(decodeLike(like, data)))
	}
	return a
}

// settled clears what two runs of one manager would not agree on.
func settled(record mad.Attribute) mad.Attribute {
	switch r := record.(type) {
	case *mad.SMInfoRecord:
		r.Info.Activity = 0
	case *mad.ServiceRecord:
		// These bytes of a request are past the 224 that ibsim-run hands to OpenSM.
		r.Data64[1] = 0
	}
	return record
}

// decodeLike decodes a record of the same type as another, from enough bytes.
func decodeLike(like mad.Attribute, data []byte) mad.Attribute {
	record, _ := reflect.TypeAssert[mad.Attribute](reflect.New(reflect.TypeOf(like).Elem()))
	if err := mad.Decode(record, data); err != nil {
		panic(err)
	}
	return record
}

var trailingZeros = regexp.MustCompile(`( 0(x0+)?)+\]$`)

// recordText leaves out the fields that are zero.
func recordText(record mad.Attribute) string {
	value := reflect.ValueOf(record).Elem()
	return value.Type().Name() + "{" + strings.Join(fieldTexts(value), " ") + "}"
}

func fieldTexts(value reflect.Value) []string {
	var texts []string
	for field, v := range value.Fields() {
		switch {
		case v.IsZero():
		case v.Kind() == reflect.Struct:
			texts = slices.Concat(texts, fieldTexts(v))
		default:
			texts = append(texts, field.Name+":"+trailingZeros.ReplaceAllString(fmt.Sprint(v), "]"))
		}
	}
	return texts
}
