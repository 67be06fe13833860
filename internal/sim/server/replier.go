package server

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"weft/internal/transport/simwire"
)

const (
	// maxStrikes is far below the 270 or so unread replies that fill a socket.
	maxStrikes = 32
	// maxAskers bounds the memory of who has asked.
	maxAskers = 4096
)

// replier sends control replies without ever waiting. The kernel charges a
// reply to our socket until it is read, so a program that asks and never
// reads would leave no room to answer the others. The control goroutine owns it.
type replier struct {
	raw    syscall.RawConn
	askers map[string]asker
}

type asker struct {
	// unread is how many bytes of replies, to anyone, were unread at its last request.
	unread int
	// strikes counts the requests in a row at which that had grown.
	strikes int
}

func newReplier(conn *net.UnixConn) (*replier, error) {
	raw, err := conn.SyscallConn()
	return &replier{raw: raw, askers: map[string]asker{}}, err
}

// isReading notes a request, and is false if its sender lets replies pile up.
func (r *replier) isReading(from string) bool {
	var unread int
	// If this fails, nobody is shut out.
	_ = r.raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCOUTQ) })
	if unread == 0 || len(r.askers) == maxAskers {
		clear(r.askers)
		return true
	}
	last := r.askers[from]
	if last.strikes == maxStrikes {
		return false
	}
	next := asker{unread: unread}
	if unread > last.unread {
		next.strikes = last.strikes + 1
	}
	r.askers[from] = next
	return true
}

// send drops a reply that cannot be delivered at once.
func (r *replier) send(reply simwire.Control, to *net.UnixAddr) {
	_ = r.raw.Control(func(fd uintptr) {
		// The name may or may not have ended in a NUL, though the stock library's does.
		for _, address := range []*net.UnixAddr{simwire.Sender(to), to} {
			if err := unix.Sendto(int(fd), reply.Marshal(), 0, &unix.SockaddrUnix{Name: address.Name}); !errors.Is(err, unix.ECONNREFUSED) {
				return
			}
		}
	})
}
