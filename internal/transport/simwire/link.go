package simwire

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"weft/internal/mad"
)

// MaxBacklog is the number of messages that a Link holds for a peer that is not reading.
const MaxBacklog = 16384

// ErrBacklog means that one message was dropped, because MaxBacklog others are waiting.
var ErrBacklog = errors.New("the other end of the simulator's socket is not reading")

// Link is one end of a data connection. Its Send never waits: ibsim stops
// reading while its own write is blocked, so a client that waited could
// deadlock with it, and a server that waited would stall for one client.
type Link struct {
	conn *net.UnixConn
	raw  syscall.RawConn
	// attempt is l.writeOnce, bound once so that Send does not allocate.
	attempt func(fd uintptr) bool

	// mu guards the rest.
	mu         sync.Mutex
	out        [DataSize]byte
	attemptErr error
	// backlog's first message is the one that flush is writing. flush runs while there is any.
	backlog [][DataSize]byte
	failure error
}

// NewLink takes over a connected socket.
func NewLink(conn *net.UnixConn) (*Link, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	l := &Link{conn: conn, raw: raw}
	l.attempt = l.writeOnce
	return l, nil
}

// Send writes or queues d, cut to one packet. Any goroutine may call it. If
// the peer has gone, the link fails.
func (l *Link) Send(d Data) error {
	if len(d.MAD) < mad.HeaderSize {
		return fmt.Errorf("sending %d bytes: %w", len(d.MAD), mad.ErrShort)
	}
	d.MAD = fit(d.MAD)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return l.failure
	}
	d.Encode(&l.out)
	markWhole(l.out[dataHeaderSize:][:len(d.MAD)])
	if len(l.backlog) == 0 {
		err := l.raw.Write(l.attempt)
		if err == nil {
			err = l.attemptErr
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EAGAIN) {
			return l.failLocked(err)
		}
		go l.flush()
	}
	if len(l.backlog) >= MaxBacklog {
		return ErrBacklog
	}
	l.backlog = append(l.backlog, l.out)
	return nil
}

func (l *Link) writeOnce(fd uintptr) bool {
	_, l.attemptErr = syscall.Write(int(fd), l.out[:])
	return true
}

func (l *Link) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.backlog) > 0 {
		next := &l.backlog[0]
		l.mu.Unlock()
		_, err := l.conn.Write(next[:])
		l.mu.Lock()
		if err != nil {
			_ = l.failLocked(err) // the next Send or Receive reports it
			break
		}
		l.backlog = l.backlog[1:]
	}
	l.backlog = nil
}

// Buffer is the room for one received message, and a byte by which a longer datagram shows.
type Buffer [DataSize + 1]byte

// Receive waits for a message, whose MAD is a part of b. It skips garbled ones. Any error is final.
func (l *Link) Receive(b *Buffer) (Data, error) {
	for {
		n, err := l.conn.Read(b[:])
		if err != nil {
			return Data{}, l.Fail(err)
		}
		if d, err := ParseData(b[:n]); err == nil {
			return d, nil
		}
	}
}

// Fail closes the link. It returns the first cause given, as Send and Receive do from then on.
func (l *Link) Fail(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failLocked(cause)
}

func (l *Link) failLocked(cause error) error {
	if l.failure == nil {
		l.failure = cause
		_ = l.conn.Close() // a datagram socket has nothing to flush
	}
	return l.failure
}
