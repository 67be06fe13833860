package acm

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// line is one client's socket on a poller.
type line struct {
	board *poller
	fd    int
	inbox inbox
	stall *time.Timer
	// ended is closed when no operator will use fd again.
	ended chan struct{}

	// mu is held by the operator that attends to the line, and guards the rest.
	mu   sync.Mutex
	take func(n int) bool
	talk conversation
	// private says that the operator has left the other lines to a new one.
	private bool
}

// newLine is nil if conn is no socket, or descriptors have run out.
func newLine(ctx context.Context, b *poller, s *Service, conn net.Conn) *line {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	l := &line{board: b, stall: time.NewTimer(stallLimit), ended: make(chan struct{})}
	l.stall.Stop()
	if raw.Control(func(fd uintptr) { l.fd, err = duplicate(fd) }) != nil || err != nil {
		return nil
	}
	l.inbox.open(l.fd)
	l.talk.service, l.talk.client = s, l
	ctx = withWaitNotice(ctx, l.makePrivate)
	l.take = func(n int) bool { return l.talk.take(ctx, n) }
	return l
}

func duplicate(fd uintptr) (int, error) { return unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }

func (l *line) close() {
	l.inbox.empty()
	_ = unix.Close(l.fd)
}

func (l *line) awaitEnd(ctx context.Context) {
	select {
	case <-l.ended:
		return
	case <-ctx.Done():
	case <-l.stall.C:
	}
	// The operator then finds the client gone.
	_ = unix.Shutdown(l.fd, unix.SHUT_RDWR)
	<-l.ended
}

// attend answers what has come, and reports whether a new operator has taken over meanwhile.
func (l *line) attend(hungUp bool) (replaced bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := l.talk.room()
	n, err := l.inbox.read(room)
	goesOn := errors.Is(err, unix.EAGAIN) || n > 0 && l.take(n)
	if replaced, l.private = l.private, false; goesOn && replaced {
		goesOn = l.board.watch(unix.EPOLL_CTL_ADD, l.fd) == nil
	} else if goesOn && (n == len(room) || hungUp) {
		// The rest, or the end, has its turn after the other lines.
		goesOn = l.board.watch(unix.EPOLL_CTL_MOD, l.fd) == nil
	}
	if !goesOn {
		l.board.ignore(l.fd)
		close(l.ended)
	}
	return replaced
}

// makePrivate comes before any wait. That wait is not the client's stall.
func (l *line) makePrivate() {
	if l.stall.Stop(); !l.private {
		l.private = true
		l.board.ignore(l.fd)
		l.board.operators.Go(l.board.operate)
	}
}

func (l *line) Write(reply []byte) (int, error) {
	sent, err := move(unix.SYS_SENDTO, l.fd, reply, 0)
	if sent == len(reply) || err != nil && !errors.Is(err, unix.EAGAIN) {
		return sent, err
	}
	// The runtime's poller waits for a client that does not read, so that it costs no thread.
	l.makePrivate()
	fd, err := duplicate(uintptr(l.fd))
	if err != nil {
		return sent, err
	}
	socket := os.NewFile(uintptr(fd), "client")
	rest, err := socket.Write(reply[sent:])
	return sent + rest, errors.Join(err, socket.Close())
}

func (l *line) SetReadDeadline(deadline time.Time) error {
	if l.stall.Stop(); !deadline.IsZero() {
		l.stall.Reset(time.Until(deadline))
	}
	return nil
}
