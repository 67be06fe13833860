package sa

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// backlogLimits say how many packets' worth of requests may wait.
type backlogLimits struct{ perRequester, total int }

// turn names a requester: by its base LID, and among the vports that share one by its index.
type turn struct {
	lid   ib.LID
	index ib.VPortIndex
}

// request is a copy of a packet that waits for its answer.
type request struct {
	transport.Packet
	requester turn
	next      *request
	queued    time.Time
	// buf holds the MAD if it is a single packet.
	buf [mad.Size]byte
}

// packets is the room that a message takes.
func packets(message []byte) int { return (len(message) + mad.Size - 1) / mad.Size }

// line is one requester's waiting requests, oldest first.
type line struct {
	first, last *request
	packets     int32
	// behind is the requester whose turn follows.
	behind turn
}

const (
	// fewPackets is the most that one requester may have waiting in a backlog that is half full.
	fewPackets = 64
	// spareRequests is how many answered requests are kept for their memory.
	spareRequests = 1024
	// A requester whose request has kept others waiting for over longRequest sits out for pauseFactor times as long, up to longestPause.
	longRequest, pauseFactor, longestPause = time.Millisecond, 3, 2 * time.Second
)

// backlog takes requesters in turn. Any goroutine may push, and one takes.
type backlog struct {
	limits backlogLimits
	// wake holds a token after a push, for the goroutine that takes.
	wake chan struct{}
	// unanswered counts the requests that wait, and the one that has been taken.
	unanswered atomic.Int32

	// mu guards the rest.
	mu    sync.Mutex
	lines map[turn]line
	// paused has the requesters that sit out. Their lines move here from the order of turns.
	paused map[turn]line
	// front and back are the ends of the order of turns, if there are any lines.
	front, back turn
	packets     int
	spare       []*request
}

func newBacklog(limits backlogLimits) *backlog {
	return &backlog{limits: limits, wake: make(chan struct{}, 1), lines: map[turn]line{}, paused: map[turn]line{}}
}

// push queues a copy of p, if there is room. The second half of the backlog is kept for requesters
// that have few waiting, and no more than an equal share, so that greedy ones cannot shut others out.
func (b *backlog) push(requester turn, p transport.Packet) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	l, waiting := b.lines[requester]
	held := b.lines
	if aside, pausing := b.paused[requester]; pausing && !waiting {
		l, waiting, held = aside, aside.first != nil, b.paused
	}
	size, half := packets(p.MAD), b.limits.total/2
	greedy := waiting && b.packets >= half && int(l.packets)+size > min(fewPackets, half/max(len(b.lines), 1))
	if greedy || int(l.packets)+size > b.limits.perRequester || b.packets+size > b.limits.total {
		return false
	}
	r := b.copyOf(p)
	r.requester = requester
	b.unanswered.Add(1)
	if waiting {
		l.last.next = r
	} else if l.first = r; !b.isPaused(requester) {
		b.joinTurns(requester)
	}
	l.last, l.packets = r, l.packets+int32(size)
	held[requester], b.packets = l, b.packets+size
	signal(b.wake)
	return true
}

func (b *backlog) isPaused(requester turn) bool {
	_, paused := b.paused[requester]
	return paused
}

// charge follows each answer. Turns alone would give a requester with costly requests nearly all of the time.
func (b *backlog) charge(requester turn, took time.Duration) {
	if took <= longRequest {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, waiting := b.lines[requester]; len(b.lines) == 0 || len(b.lines) == 1 && waiting {
		return
	}
	b.paused[requester] = line{}
	time.AfterFunc(min(pauseFactor*took, longestPause), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if l := b.paused[requester]; l.first != nil {
			b.joinTurns(requester)
			b.lines[requester] = l
			signal(b.wake)
		}
		delete(b.paused, requester)
	})
}

func (b *backlog) isIdle() bool { return b.unanswered.Load() == 0 }

func (b *backlog) copyOf(p transport.Packet) *request {
	var r *request
	if last := len(b.spare) - 1; last >= 0 {
		r, b.spare = b.spare[last], b.spare[:last]
	} else {
		r = new(request)
	}
	r.Peer, r.MAD, r.queued = p.Peer, append(r.buf[:0], p.MAD...), time.Now()
	return r
}

// joinTurns puts last a requester that is not in lines.
func (b *backlog) joinTurns(requester turn) {
	if last, ok := b.lines[b.back]; ok {
		last.behind = requester
		b.lines[b.back] = last
	} else {
		b.front = requester
	}
	b.back = requester
}

// next waits for a request, and returns nil when ctx ends. It takes back the one before, if any.
func (b *backlog) next(ctx context.Context, answered *request) *request {
	for ; ctx.Err() == nil; answered = nil {
		if r := b.take(answered); r != nil {
			return r
		}
		select {
		case <-b.wake:
		case <-ctx.Done():
		}
	}
	return nil
}

func (b *backlog) take(answered *request) *request {
	b.mu.Lock()
	defer b.mu.Unlock()
	if answered != nil {
		b.unanswered.Add(-1)
	}
	if answered != nil && len(b.spare) < spareRequests {
		answered.MAD, answered.next = nil, nil
		b.spare = append(b.spare, answered)
	}
	requester := b.front
	l, ok := b.lines[requester]
	for ; ok && b.isPaused(requester); l, ok = b.lines[requester] {
		delete(b.lines, requester)
		b.paused[requester], b.front, requester = l, l.behind, l.behind
	}
	if !ok {
		return nil
	}
	delete(b.lines, requester)
	r, size := l.first, packets(l.first.MAD)
	b.front, b.packets = l.behind, b.packets-size
	if l.first, l.packets = r.next, l.packets-int32(size); l.first != nil {
		b.joinTurns(requester)
		b.lines[requester] = l
	}
	return r
}
