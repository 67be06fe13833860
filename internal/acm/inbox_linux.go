package acm

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// keptReads is a small part of the requests that fit a client's send buffer.
	keptReads = 16
	// keptFor frees a client that has filled its buffer all the same.
	keptFor = 250 * time.Millisecond
)

// inbox reads a socket without waking its client.
//
// Linux wakes the sender when its bytes are taken from a Unix socket, even if it sleeps for the answer. That doubles
// the context switches. So requests are only peeked at, and taken several at a time.
type inbox struct {
	fd    int
	peeks bool

	mu sync.Mutex
	// kept is how many bytes of the socket have been peeked at, in that many reads.
	kept, reads int
	// timer is nil unless it runs.
	timer *time.Timer
}

func (i *inbox) open(fd int) {
	domain, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	i.fd, i.peeks = fd, domain == unix.AF_UNIX && unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PEEK_OFF, 0) == nil
}

// read never blocks.
func (i *inbox) read(room []byte) (int, error) {
	if !i.peeks {
		return move(unix.SYS_RECVFROM, i.fd, room, 0)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	n, err := move(unix.SYS_RECVFROM, i.fd, room, unix.MSG_PEEK)
	i.kept += n
	if i.reads++; i.reads == keptReads || n == len(room) {
		i.discard()
	} else if i.timer == nil {
		i.timer = time.AfterFunc(keptFor, i.empty)
	}
	return n, err
}

// empty must also come before the socket is closed, or the client would see a reset.
func (i *inbox) empty() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.discard(); i.timer != nil {
		i.timer.Stop()
		i.timer = nil
	}
}

func (i *inbox) discard() {
	var waste [2048]byte
	for n := 1; i.kept > 0 && n > 0; i.kept -= n {
		n, _ = move(unix.SYS_RECVFROM, i.fd, waste[:min(i.kept, len(waste))], 0)
	}
	i.kept, i.reads = 0, 0
}

// move sends or receives. It never blocks, so the runtime need not be told.
func move(call uintptr, fd int, buffer []byte, flags uintptr) (int, error) {
	moved, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)),
		flags|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(moved), nil
}
