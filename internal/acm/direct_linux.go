package acm

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// longestRun is how many requests in a row a client may have ready before the runtime gets to hear of it, and shares the processor.
const longestRun = 1024

// directConn makes its system calls without telling the runtime, as they never block. Ordinary ones
// wake the runtime's monitor thread for each answer, which costs more than the answer. One goroutine owns it.
type directConn struct {
	net.Conn
	raw syscall.RawConn
	// run counts the calls since one had to wait.
	run int

	// These are the arguments and results of try, which is made once so that a call allocates nothing.
	try    func(fd uintptr) (done bool)
	call   uintptr
	buffer []byte
	moved  int
	errno  unix.Errno
}

func direct(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	c := &directConn{Conn: conn, raw: raw}
	c.try = func(fd uintptr) bool {
		moved, _, errno := unix.RawSyscall6(c.call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(c.buffer))), uintptr(len(c.buffer)),
			unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
		if c.moved, c.errno = int(moved), errno; errno == unix.EAGAIN {
			c.run = 0
		}
		return errno != unix.EAGAIN
	}
	return c
}

func (c *directConn) Read(buffer []byte) (int, error) {
	if c.run++; c.run%longestRun == 0 {
		return c.Conn.Read(buffer)
	}
	c.call, c.buffer = unix.SYS_RECVFROM, buffer
	switch err := c.raw.Read(c.try); {
	case err != nil:
		return 0, err
	case c.errno != 0:
		return 0, c.errno
	case c.moved == 0:
		return 0, io.EOF
	default:
		return c.moved, nil
	}
}

func (c *directConn) Write(buffer []byte) (int, error) {
	c.call, c.buffer = unix.SYS_SENDTO, buffer
	switch err := c.raw.Write(c.try); {
	case err != nil:
		return 0, err
	case c.errno != 0:
		return 0, c.errno
	case c.moved < len(buffer):
		rest, err := c.Conn.Write(buffer[c.moved:])
		return c.moved + rest, err
	default:
		return c.moved, nil
	}
}
