package sim

import (
	"sync"

	"weft/internal/ib"
	"weft/internal/transport"
)

// inboxSize is how many packets may wait for one QP of an attachment. More are lost, as in a full receive queue.
const inboxSize = 16384

// inbox is a bounded queue that takes memory only as it fills.
type inbox struct {
	// mu guards the rest. It is taken after Network.mu, or alone.
	mu    sync.Mutex
	ready sync.Cond
	// queues is indexed by QP. Each has its own room, and SMPs are taken first.
	queues [2][]transport.Packet
	closed bool
}

func newInbox() *inbox {
	in := &inbox{}
	in.ready.L = &in.mu
	return in
}

func (in *inbox) put(qp ib.QP, p transport.Packet) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	queue := &in.queues[qp]
	if in.closed || len(*queue) >= inboxSize {
		return false
	}
	*queue = append(*queue, p)
	in.ready.Signal()
	return true
}

func (in *inbox) take() (transport.Packet, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for ; !in.closed; in.ready.Wait() {
		for qp, queue := range in.queues {
			if len(queue) > 0 {
				p := queue[0]
				queue[0], in.queues[qp] = transport.Packet{}, queue[1:]
				return p, nil
			}
		}
	}
	return transport.Packet{}, transport.ErrClosed
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	clear(in.queues[:])
	in.ready.Broadcast()
}
