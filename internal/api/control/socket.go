// Package control makes and finds the Unix sockets on which running managers take commands.
package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxAddress is the longest path that fits a socket's address.
const maxAddress = len(unix.RawSockaddrUnix{}.Path) - 1

// Dial connects to a socket, however long its path is.
func Dial(ctx context.Context, path string) (conn net.Conn, err error) {
	err = withAddress(path, func(address string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return conn, err
}

// Listen makes a socket that only this user and root can open. It replaces one that a dead process left, and nothing else.
func Listen(path string) (net.Listener, error) {
	if err := removeStale(path); err != nil {
		return nil, err
	}
	// Linux gives the file the socket's mode, so there is no moment at which others may connect.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var err error
		return errors.Join(raw.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), 0o600) }), err)
	}}
	l := &listener{path: path}
	err := withAddress(path, func(address string) error {
		inner, err := config.Listen(context.Background(), "unix", address)
		l.UnixListener, _ = inner.(*net.UnixListener)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	l.SetUnlinkOnClose(false)
	l.file, _ = os.Lstat(path)
	return l, nil
}

func removeStale(path string) error {
	file, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if file.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s is there already, and is not a socket", path)
	}
	switch err := probe(path); {
	case err == nil:
		return fmt.Errorf("another program listens on %s", path)
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

func probe(path string) error {
	_, err := identify(path)
	return err
}

// identify asks the kernel which process listens on a socket.
func identify(path string) (process int32, err error) {
	conn, err := Dial(context.Background(), path)
	if err != nil {
		return 0, err
	}
	if peer := peerOf(conn); peer != nil {
		process = peer.Pid
	}
	return process, conn.Close()
}

// withAddress reaches a long path through a descriptor of its folder. Its errors do not name the address, which may mean nothing to a reader.
func withAddress(path string, use func(address string) error) error {
	// To package net, a leading @ means an abstract socket, which has no permissions.
	address, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if len(address) > maxAddress {
		folder, err := unix.Open(filepath.Dir(address), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(folder)
		if address = fmt.Sprintf("/proc/self/fd/%d/%s", folder, filepath.Base(address)); len(address) > maxAddress {
			return syscall.ENAMETOOLONG
		}
	}
	err = use(address)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

type listener struct {
	*net.UnixListener
	path string
	file fs.FileInfo
}

// Addr is the path, and not the address by which a long one was reached.
func (l *listener) Addr() net.Addr { return &net.UnixAddr{Name: l.path, Net: "unix"} }

// Accept asks the kernel who is calling, as some file systems do not keep modes.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if isOwnUser(conn) {
			return conn, nil
		}
		_ = conn.Close()
	}
}

func isOwnUser(conn net.Conn) bool {
	peer := peerOf(conn)
	return peer != nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid())
}

// peerOf is nil if the kernel does not say.
func peerOf(conn net.Conn) (peer *unix.Ucred) {
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil
	}
	raw, err := local.SyscallConn()
	if err != nil {
		return nil
	}
	if raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }) != nil || err != nil {
		return nil
	}
	return peer
}

// Close removes the file, unless it is a successor's by now.
func (l *listener) Close() error {
	if now, err := os.Lstat(l.path); err == nil && l.isOpen() && os.SameFile(now, l.file) {
		_ = os.Remove(l.path)
	}
	return l.UnixListener.Close()
}

// isOpen matters as a closed socket's inode number may be given out again.
func (l *listener) isOpen() bool {
	raw, err := l.SyscallConn()
	return err == nil && raw.Control(func(uintptr) {}) == nil
}
