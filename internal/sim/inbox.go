package sim

import (
	"sync"

	"weft/internal/transport"
)

// inboxSize is how many packets may wait for one attachment. More are lost, as in a full receive queue.
const inboxSize = 16384

// inbox is a bounded queue that takes memory only as it fills.
type inbox struct {
	// mu guards the rest. It is taken after Network.mu, or alone.
	mu      sync.Mutex
	ready   sync.Cond
	packets []transport.Packet
	closed  bool
}

func newInbox() *inbox {
	in := &inbox{}
	in.ready.L = &in.mu
	return in
}

func (in *inbox) put(p transport.Packet) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed || len(in.packets) >= inboxSize {
		return false
	}
	in.packets = append(in.packets, p)
	in.ready.Signal()
	return true
}

func (in *inbox) take() (transport.Packet, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.packets) == 0 {
		if in.closed {
			return transport.Packet{}, transport.ErrClosed
		}
		in.ready.Wait()
	}
	p := in.packets[0]
	in.packets[0] = transport.Packet{}
	in.packets = in.packets[1:]
	return p, nil
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed, in.packets = true, nil
	in.ready.Broadcast()
}
