package acm

import (
	"net"

	"golang.org/x/sys/unix"
)

func userOf(conn net.Conn) user {
	u := anonymous
	if local, ok := conn.(*net.UnixConn); ok {
		if raw, err := local.SyscallConn(); err == nil {
			// A client that cannot be told stays anonymous.
			_ = raw.Control(func(fd uintptr) {
				if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
					u = user(peer.Uid)
				}
			})
		}
	}
	return u
}
