package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// pathQueries is the mask of the netlink group on which the kernel asks for paths.
	pathQueries = 4
	// kernelBuffer holds the queries of a large job's start.
	kernelBuffer = 4 << 20
)

type kernelSocket struct {
	*os.File
	raw syscall.RawConn
}

// OpenKernel joins the kernel's group for path queries, or takes a socket that has, if inherited is not nil.
func OpenKernel(inherited *os.File) (io.ReadWriteCloser, error) {
	fd, err := kernelDescriptor(inherited)
	if errors.Is(err, unix.EPERM) {
		return nil, errors.New("that needs CAP_NET_ADMIN")
	} else if err != nil {
		return nil, fmt.Errorf("netlink for RDMA: %w", err)
	}
	// The default buffer will do if this is refused.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, kernelBuffer)
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	file := os.NewFile(uintptr(fd), "netlink")
	raw, err := file.SyscallConn()
	return &kernelSocket{file, raw}, err
}

// mayAnswer is checked first, since a listener whose replies are refused would stall every query.
func mayAnswer() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || sets[0].Effective&(1<<unix.CAP_NET_ADMIN) != 0
}

func kernelDescriptor(inherited *os.File) (int, error) {
	if inherited != nil {
		defer inherited.Close()
	}
	switch {
	case !mayAnswer():
		return 0, unix.EPERM
	case inherited != nil:
		return unix.FcntlInt(inherited.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_RDMA)
	if err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: pathQueries}); err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// Read passes over what other processes send, and over an overflow: the kernel has given those queries to the SA.
func (k *kernelSocket) Read(buffer []byte) (n int, err error) {
	waitErr := k.raw.Read(func(fd uintptr) bool {
		for {
			var from unix.Sockaddr
			n, from, err = unix.Recvfrom(int(fd), buffer, 0)
			sender, _ := from.(*unix.SockaddrNetlink)
			if !errors.Is(err, unix.ENOBUFS) && !errors.Is(err, unix.EINTR) && (err != nil || sender != nil && sender.Pid == 0) {
				return !errors.Is(err, unix.EAGAIN)
			}
		}
	})
	if waitErr != nil {
		return 0, waitErr
	}
	return n, err
}

// IsNetlink tells the kernel's socket from a listener, among those that systemd passes.
func IsNetlink(file *os.File) bool {
	domain, err := unix.GetsockoptInt(int(file.Fd()), unix.SOL_SOCKET, unix.SO_DOMAIN)
	return err == nil && domain == unix.AF_NETLINK
}
