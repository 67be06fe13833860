package acm

import (
	"context"
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runDirectly holds the conversation with two system calls of its own for each answer. It is false if the connection is no socket.
//
// They never block, so the runtime is not told of them: that would wake its monitor thread, which costs more than the answer.
// And all of it happens within one Read, where no readiness is lost, so a read that empties the socket needs no second to prove that.
func (c *conversation) runDirectly(ctx context.Context) bool {
	socket, ok := c.conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	// However it ends, the client is gone or has stalled.
	_ = raw.Read(func(fd uintptr) (done bool) {
		if c.send == nil {
			c.send = func(reply []byte) bool {
				sent, _ := move(unix.SYS_SENDTO, fd, reply)
				return sent == len(reply) || c.write(reply[max(sent, 0):])
			}
		}
		room := c.room()
		n, err := move(unix.SYS_RECVFROM, fd, room)
		for n > 0 {
			if goesOn := c.take(ctx, n); !goesOn || n < len(room) {
				return !goesOn
			}
			// An ordinary call lets the runtime share the processor with the other clients.
			room = c.room()
			n, err = unix.Read(int(fd), room)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	return true
}

func move(call, fd uintptr, buffer []byte) (int, error) {
	moved, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return -1, errno
	}
	return int(moved), nil
}
