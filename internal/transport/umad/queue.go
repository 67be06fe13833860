package umad

import (
	"errors"
	"sync"
	"syscall"

	"weft/internal/mad"
)

const (
	packetSize = headerSize + mad.Size
	// readAhead is how many messages of one queue pair wait for Receive. A
	// flood on the other delays an SMP by no more than that many.
	readAhead = 32
)

type buffer [packetSize]byte

// queue is the descriptor of one queue pair. Each has its own, because a local
// SMP runs the driver inside write, under a lock that reads also take.
type queue struct {
	device device
	// free holds idle read buffers: the reader takes them, and Receive puts them back.
	free chan *buffer

	// mu guards out.
	mu  sync.Mutex
	out buffer
}

func newQueue(dev device) *queue {
	q := &queue{device: dev, free: make(chan *buffer, readAhead)}
	for range readAhead {
		q.free <- new(buffer)
	}
	return q
}

// read returns one message, in b unless it is a longer transfer.
func (q *queue) read(b []byte) ([]byte, error) {
	for {
		n, err := q.device.Read(b)
		if err == nil {
			return b[:n], nil
		}
		if !errors.Is(err, syscall.ENOSPC) {
			return nil, err
		}
		// The kernel has filled in the header, and kept the message first in line.
		length := int(decodeHeader((*[headerSize]byte)(b)).length)
		if length <= len(b) {
			return nil, err
		}
		b = make([]byte, length)
	}
}

// write sends h and the first size bytes of message, padded with zeros if it is shorter.
func (q *queue) write(h *header, message []byte, size int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.out[:]
	if size > mad.Size {
		b = make([]byte, headerSize+size)
	}
	h.encode((*[headerSize]byte)(b))
	clear(b[headerSize+copy(b[headerSize:], message):])
	_, err := q.device.Write(b[:headerSize+size])
	return err
}
