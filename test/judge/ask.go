package judge

import (
	"fmt"
	"math/rand/v2"
	"time"

	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	window   = 32
	maxTries = 10
	silence  = time.Second
	// alarmTID marks the request that wakes Receive after a silence.
	alarmTID = 0
)

// question is one Get, and the place for its answer.
type question struct {
	route    mad.Route
	modifier uint32
	answer   mad.Attribute
	tries    int
}

// asker gathers questions, and then asks them with several in flight.
type asker struct {
	port    transport.Port
	queue   []*question
	waiting map[uint32]*question
	lastTID uint32
}

func newAsker(port transport.Port) asker {
	// Late answers to an earlier reading must not pass for this one's.
	return asker{port: port, waiting: map[uint32]*question{}, lastTID: rand.Uint32N(1 << 31)}
}

func (a *asker) ask(route mad.Route, modifier uint32, answer mad.Attribute) {
	a.queue = append(a.queue, &question{route: route, modifier: modifier, answer: answer})
}

// wait returns when every question has its answer.
func (a *asker) wait() error {
	// Receive has no deadline, and a goroutine left in it would take the next
	// reading's packets. So a timer asks the local node something instead.
	alarm := time.AfterFunc(silence, func() { _ = a.send(&question{answer: &mad.NodeInfo{}}, alarmTID) })
	defer alarm.Stop()
	for len(a.queue) > 0 || len(a.waiting) > 0 {
		if err := a.fillWindow(); err != nil {
			return err
		}
		alarm.Reset(silence)
		packet, err := a.port.Receive()
		if err != nil {
			return err
		}
		if err := a.take(packet); err != nil {
			return err
		}
	}
	return nil
}

func (a *asker) fillWindow() error {
	for len(a.queue) > 0 && len(a.waiting) < window {
		q := a.queue[0]
		if q.tries++; q.tries > maxTries {
			return fmt.Errorf("%T at %s: no answer", q.answer, q.route)
		}
		a.lastTID++
		a.queue, a.waiting[a.lastTID] = a.queue[1:], q
		if err := a.send(q, a.lastTID); err != nil {
			return err
		}
	}
	return nil
}

func (a *asker) send(q *question, tid uint32) error {
	request := mad.NewDirectedSMP(q.route, mad.MethodGet, q.answer.ID(), q.modifier)
	request.TID = mad.TID(tid)
	return a.port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request), ReplyWithin: silence})
}

func (a *asker) take(packet transport.Packet) error {
	var header mad.Header
	if err := mad.Decode(&header, packet.MAD); err != nil {
		return err
	}
	if header.Class != mad.ClassDirectedSMP || !header.Method.IsResponse() && !packet.Undelivered {
		return nil
	}
	tid := uint32(header.TID)
	if tid == alarmTID {
		for _, q := range a.waiting {
			a.queue = append(a.queue, q)
		}
		clear(a.waiting)
	}
	q, ok := a.waiting[tid]
	if !ok {
		return nil
	}
	delete(a.waiting, tid)
	switch {
	case packet.Undelivered || header.Status == mad.StatusBusy:
		a.queue = append(a.queue, q)
		return nil
	case header.Status != mad.StatusOK:
		return fmt.Errorf("%T at %s, modifier %d: %w", q.answer, q.route, q.modifier, header.Status)
	default:
		return mad.Decode(q.answer, packet.MAD[min(mad.SMPDataOffset, len(packet.MAD)):])
	}
}
