package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"weft/internal/fault"
)

// The names in the run folder. ib_acme looks for the first of each pair, and librdmacm for the second.
const (
	socketName, socketLink = "ibacm-unix.sock", "ibacm.sock"
	portName, portLink     = "ibacm-tcp.port", "ibacm.port"
	lockName               = "ibacm.pid"
)

// listen opens the sockets that the flags and options ask for.
func (d *daemon) listen() error {
	ownsRunDir := d.Socket == ""
	if lock := d.options.LockFile; lock != "" || ownsRunDir {
		if lock == "" {
			lock = d.inRunDir(lockName)
		}
		if err := d.lock(lock); err != nil {
			return err
		}
	}
	if len(d.listeners) > 0 {
		// systemd owns the socket. librdmacm would prefer a port file that was left behind.
		d.remove(portName, portLink)
		return nil
	}
	if ownsRunDir {
		d.remove(portName, portLink, socketLink)
	}
	if d.options.TCP {
		if err := d.listenTCP(); err != nil || ownsRunDir {
			return err
		}
	}
	if !ownsRunDir {
		return d.listenUnix(d.Socket)
	}
	if err := d.listenUnix(d.inRunDir(socketName)); err != nil {
		return err
	}
	return d.link(socketName, socketLink)
}

func (d *daemon) inRunDir(name string) string { return filepath.Join(d.RunDir, name) }

func (d *daemon) remove(names ...string) {
	for _, name := range names {
		_ = os.Remove(d.inRunDir(name)) // Most are not there.
	}
}

// lock takes the same kind of lock as ibacm does, so that the two exclude each other.
func (d *daemon) lock(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o640)
	if err != nil {
		return fmt.Errorf("cannot open the lock file: %w; run as root, or name another socket with --socket", err)
	}
	d.atEnd(func() { _ = file.Close() })
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return fmt.Errorf("ibacm or another weft acm is running, and holds %s; stop it first", path)
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, os.Getpid())
	return err
}

// listenUnix replaces a socket that nobody serves, and nothing else.
func (d *daemon) listenUnix(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", path)
		if err == nil {
			return errors.Join(fmt.Errorf("%s is being served already; if by ibacm.socket, stop that, or have it start weft acm --systemd", path), conn.Close())
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // If it stays, Listen says so.
		}
	}
	if most := len(unix.RawSockaddrUnix{}.Path) - 1; len(path) > most {
		return fmt.Errorf("the path of a socket has at most %d bytes, and %s has %d", most, path, len(path))
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	d.serve(listener)
	// Every user's jobs ask for paths.
	return os.Chmod(path, 0o777)
}

func (d *daemon) listenTCP() error {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), d.options.TCPPort)))
	if err != nil {
		return err
	}
	d.serve(listener)
	if err = renameio.WriteFile(d.inRunDir(portName), fmt.Appendln(nil, d.options.TCPPort), 0o644, renameio.WithTempDir(d.RunDir), renameio.IgnoreUmask()); err == nil {
		d.atEnd(func() { d.remove(portName) })
		err = d.link(portName, portLink)
	}
	if err != nil {
		d.warn(fault.ACMFile, "clients will not find the TCP port by themselves: %v", err)
	}
	return nil
}

func (d *daemon) serve(listener net.Listener) {
	d.listeners = append(d.listeners, listener)
	d.atEnd(func() { _ = listener.Close() })
}

// link shows the service to librdmacm, unless the options hide it.
func (d *daemon) link(target, name string) error {
	if d.options.KernelOnly {
		return nil
	}
	d.atEnd(func() { d.remove(name) })
	return renameio.Symlink(target, d.inRunDir(name))
}
