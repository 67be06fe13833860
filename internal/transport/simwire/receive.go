package simwire

import (
	"errors"
	"io"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"weft/internal/mad"
)

const (
	// With busy requests under way, the peer has work for longer than a nap takes.
	busy = 16
	nap  = 10 * time.Microsecond
	// lull is a silence after which no answer is expected any more.
	lull = 10 * time.Millisecond
)

// Buffer is the room for one received message, and a byte by which a longer datagram shows.
type Buffer [maxDataSize + 1]byte

func (d *Data) isAnswer() bool { return d.Undelivered || mad.Method(d.MAD[3]).IsResponse() }

// Receive waits for a message, whose MAD is a part of b. It skips garbled ones. Any error is final.
func (l *Link) Receive(b *Buffer) (Data, error) {
	for {
		n, err := l.read(b[:])
		// An empty datagram reads like the end.
		if err != nil && !errors.Is(err, io.EOF) {
			return Data{}, l.Fail(err)
		}
		if d, err := ParseData(b[:n]); err == nil && (l.carriesGRH || !d.HasGlobal) {
			if d.isAnswer() && l.awaited.Add(-1) < 0 {
				l.awaited.Store(0)
			}
			return d, nil
		}
	}
}

// read lets a stream of answers gather. If each woke this side, Linux would run it and the peer in turn on one processor.
func (l *Link) read(b []byte) (int, error) {
	l.calls.RLock()
	defer l.calls.RUnlock()
	if l.awaited.Load() < busy {
		return l.socket.Read(b)
	}
	var n int
	var err error
	if l.raw.Control(func(fd uintptr) {
		if n, err = receiveNow(fd, b); err != nil {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(int64(nap))))
			n, err = receiveNow(fd, b)
		}
	}) == nil && err == nil {
		return n, nil
	}
	began := time.Now()
	if n, err = l.socket.Read(b); time.Since(began) > lull {
		l.awaited.Store(0)
	}
	return n, err
}

// receiveNow does without the sender's address, which package unix would allocate.
func receiveNow(fd uintptr, b []byte) (int, error) {
	n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
