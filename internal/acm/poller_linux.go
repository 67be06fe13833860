package acm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lingerMS is how long the operator keeps its processor for the next request.
const lingerMS = 10

// poller answers the clients of one listener from one goroutine, the operator, with an epoll set of its own.
//
// The runtime's poller would also wake it each time that a client reads, and costs more than a cached answer does.
// An operator that has to wait for one client stays with that client, and a new operator takes the others.
type poller struct {
	epoll, closing int
	// lingers needs a second processor, for the other goroutines.
	lingers   bool
	operators sync.WaitGroup
	// ready is the part of events that is left. The newest operator owns both.
	events [64]unix.EpollEvent
	ready  []unix.EpollEvent

	mu    sync.Mutex
	lines map[int32]*line
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll: %w", err)
	}
	b := &poller{epoll: epoll, lingers: runtime.GOMAXPROCS(0) > 1, lines: map[int32]*line{}}
	if b.closing, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, errors.Join(fmt.Errorf("eventfd: %w", err), unix.Close(epoll))
	}
	if err := b.watch(unix.EPOLL_CTL_ADD, b.closing); err != nil {
		return nil, errors.Join(fmt.Errorf("epoll: %w", err), unix.Close(epoll), unix.Close(b.closing))
	}
	b.operators.Go(b.operate)
	return b, nil
}

// close is called once every connect has returned.
func (b *poller) close() {
	_, _ = unix.Write(b.closing, []byte{1, 1, 1, 1, 1, 1, 1, 1})
	b.operators.Wait()
	_, _ = unix.Close(b.closing), unix.Close(b.epoll)
}

// watch asks for one event if there is something to read, and one whenever more comes.
func (b *poller) watch(operation, fd int) error {
	return unix.EpollCtl(b.epoll, operation, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)})
}

func (b *poller) ignore(fd int) { _ = unix.EpollCtl(b.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

// connect has the operator answer a client, and returns when it has gone. It is false, with conn untouched, if that cannot be done.
func (b *poller) connect(ctx context.Context, s *Service, conn net.Conn) bool {
	l := newLine(ctx, b, s, conn)
	if l == nil {
		return false
	}
	defer l.close()
	b.mu.Lock()
	b.lines[int32(l.fd)] = l
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.lines, int32(l.fd))
	}()
	if b.watch(unix.EPOLL_CTL_ADD, l.fd) != nil {
		return false
	}
	// This takes the socket from the runtime's poller.
	_ = conn.Close()
	l.awaitEnd(ctx)
	return true
}

func (b *poller) operate() {
	for {
		for len(b.ready) == 0 {
			b.ready = b.events[:b.wait()]
		}
		event := b.ready[0]
		if b.ready = b.ready[1:]; int(event.Fd) == b.closing {
			return
		}
		b.mu.Lock()
		l := b.lines[event.Fd]
		b.mu.Unlock()
		if replaced := l.attend(event.Events != unix.EPOLLIN); replaced {
			return
		}
	}
}

// wait first sleeps without telling the runtime, whose monitor would take the processor away and then poll for a while.
// The runtime's signals end that sleep.
func (b *poller) wait() (events int) {
	if b.lingers {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(b.epoll), uintptr(unsafe.Pointer(&b.events)), uintptr(len(b.events)), lingerMS, 0, 0)
		if errno == 0 && n > 0 {
			return int(n)
		}
	}
	// It can fail only by a signal.
	n, _ := unix.EpollWait(b.epoll, b.events[:], -1)
	return max(n, 0)
}
