package simwire

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"weft/internal/ib"
	"weft/internal/mad"
)

// MaxBacklog is the number of messages for each QP that a Link holds for a peer that is not reading.
const MaxBacklog = 16384

// ErrBacklog means that one message was dropped, because MaxBacklog others are waiting.
var ErrBacklog = errors.New("the other end of the simulator's socket is not reading")

// Link is one end of a data connection. Its Send never waits: ibsim stops
// reading while its own write is blocked, so a client that waited could
// deadlock with it, and a server that waited would stall for one client.
type Link struct {
	socket *os.File
	raw    syscall.RawConn
	// attempt is l.writeOnce, bound once so that Send does not allocate.
	attempt    func(fd uintptr) bool
	carriesGRH bool

	// calls is held for reading by the calls that may wait.
	calls sync.RWMutex
	// awaited counts the requests that have had no answer.
	awaited atomic.Int32

	// mu guards the rest.
	mu         sync.Mutex
	out        message
	attemptErr error
	// backlogs is indexed by QP. As on a wire, SMPs have room of their own and go first.
	backlogs [2][]message
	// flushing says that flush runs, which it does while there is any backlog.
	flushing bool
	failure  error
}

// message is a data message as it is sent.
type message struct {
	room [maxDataSize]byte
	size uint16
}

func (m *message) bytes() []byte { return m.room[:m.size] }

// NewLink takes over a connected socket. It keeps it from the runtime's poller, which
// would wake a thread each time that the peer reads, at a cost to both.
func NewLink(conn *net.UnixConn) (*Link, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	var fd int
	if controlErr := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) }); controlErr != nil || err != nil {
		return nil, errors.Join(controlErr, err, conn.Close())
	}
	// Nothing can fail on a descriptor that is new.
	_, _ = conn.Close(), unix.SetNonblock(fd, false)
	l := &Link{socket: os.NewFile(uintptr(fd), "simulator")}
	l.raw, _ = l.socket.SyscallConn()
	l.attempt = l.writeOnce
	return l, nil
}

// CarryGRH is for two ends that have agreed on it. It comes before any other call.
func (l *Link) CarryGRH() { l.carriesGRH = true }

// Send writes or queues d, cut to one packet. Any goroutine may call it. If
// the peer has gone, the link fails.
func (l *Link) Send(d Data) error {
	if len(d.MAD) < mad.HeaderSize {
		return fmt.Errorf("sending %d bytes: %w", len(d.MAD), mad.ErrShort)
	}
	if d.MAD = fit(d.MAD); !d.isAnswer() {
		l.awaited.Add(1)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return l.failure
	}
	d.Encode((*[DataSize]byte)(l.out.room[:]))
	if l.out.size = DataSize; d.HasGlobal && l.carriesGRH {
		l.out.size = uint16(len(appendGlobal(l.out.bytes(), &d.Global)))
	}
	markWhole(l.out.room[dataHeaderSize:][:len(d.MAD)])
	if !l.flushing {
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
		l.flushing = true
		go l.flush()
	}
	backlog := &l.backlogs[QPOf(d.MAD)]
	if len(*backlog) >= MaxBacklog {
		return ErrBacklog
	}
	*backlog = append(*backlog, l.out)
	return nil
}

func (l *Link) writeOnce(fd uintptr) bool {
	l.attemptErr = unix.Send(int(fd), l.out.bytes(), unix.MSG_DONTWAIT)
	return true
}

func (l *Link) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.backlogs[ib.QP0])+len(l.backlogs[ib.QP1]) > 0 {
		backlog := &l.backlogs[ib.QP0]
		if len(*backlog) == 0 {
			backlog = &l.backlogs[ib.QP1]
		}
		next := &(*backlog)[0]
		l.mu.Unlock()
		l.calls.RLock()
		_, err := l.socket.Write(next.bytes())
		l.calls.RUnlock()
		l.mu.Lock()
		if err != nil {
			_ = l.failLocked(err) // the next Send or Receive reports it
			break
		}
		*backlog = (*backlog)[1:]
	}
	clear(l.backlogs[:])
	l.flushing = false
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
		// Closing alone would wake no call that waits. A datagram socket has nothing to flush.
		_ = l.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
		_ = l.socket.Close()
		// The socket's name is free only when they have returned.
		l.calls.Lock()
		defer l.calls.Unlock()
	}
	return l.failure
}
