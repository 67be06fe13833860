// Package ibsim is the transport.Port of a node in a running simulator: ibsim, or `weft sim`.
package ibsim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"syscall"
	"time"

	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

// Options says where to attach.
type Options struct {
	// SocketName is the simulator's IBSIM_SOCKNAME. Empty means "sim".
	SocketName string
	// Host is a node's id or description. Empty means the topology's first node. In `weft sim`, NODE/INDEX is a vport.
	Host string
	Role transport.Role
	// NoWait fails at once if the simulator is not running yet.
	NoWait bool
}

// timing holds the waits, so that tests can shorten them.
type timing struct {
	// start is for a simulator to bind its sockets, which it does once its topology is loaded.
	start time.Duration
	// reply is for an answer from the simulator, or from a manager on our port.
	reply time.Duration
	// watch is between checks that the simulator is still there.
	watch time.Duration
}

// Open attaches to port 1 of an adapter, or port 0 of a switch.
func Open(options Options) (transport.Port, error) {
	waits := timing{start: 5 * time.Second, reply: 3 * time.Second, watch: time.Second}
	if options.NoWait {
		waits.start = 0
	}
	return open(options, waits)
}

func open(options Options, waits timing) (transport.Port, error) {
	name, err := simwire.ParseName(options.SocketName)
	if err != nil {
		return nil, err
	}
	if len(options.Host) > simwire.MaxNodeName {
		return nil, fmt.Errorf("the host name %q is too long: ibsim's protocol carries %d bytes; give the node's id instead",
			options.Host, simwire.MaxNodeName)
	}
	p, err := attach(name, options.Host, waits)
	if err != nil {
		return nil, err
	}
	if options.Role == transport.Manager {
		if err := p.becomeManager(waits.reply); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	p.watcher.Go(func() { p.watch(waits.watch) })
	return p, nil
}

func attach(name simwire.Name, host string, waits timing) (*port, error) {
	// The top of the range is clear of process IDs, which stock clients use.
	id := simwire.ClientID(math.MaxInt32 - rand.Int32N(1<<30))
	ctl, err := dialControl(name, id, waits)
	if err != nil {
		return nil, err
	}
	// ibsim exits if it is asked to connect before this socket exists.
	conn, err := net.ListenUnixgram(simwire.Network, name.ClientData(id))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening a socket for the simulator: %w", err), ctl.close())
	}
	if err := ctl.connect(id, host); err != nil {
		return nil, errors.Join(err, conn.Close(), ctl.close())
	}
	p := &port{control: ctl, closing: make(chan struct{})}
	if err = connect(conn, name.Data(ctl.slot)); err == nil {
		p.link, err = simwire.NewLink(conn)
	}
	if err != nil {
		_ = conn.Close() // NewLink may have done so.
		return nil, errors.Join(fmt.Errorf("connecting to the simulator %q: %w", name, err), p.leave(), ctl.close())
	}
	if ctl.carriesGRH {
		p.link.CarryGRH()
	}
	return p, nil
}

// connect gives a bound socket its peer, which package net cannot do.
func connect(conn *net.UnixConn, peer *net.UnixAddr) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var connectErr error
	err = raw.Control(func(fd uintptr) { connectErr = syscall.Connect(int(fd), &syscall.SockaddrUnix{Name: peer.Name}) })
	return errors.Join(err, connectErr)
}
