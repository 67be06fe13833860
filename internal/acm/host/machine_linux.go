package host

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"weft/internal/acm"
	"weft/internal/ib"
	"weft/internal/transport"
	"weft/internal/transport/umad"
)

const (
	// linkAddressSize is that of IPoIB: a queue pair, and then a GID.
	linkAddressSize = 20
	// resubscribePause follows the loss of a netlink subscription, as when it has overflowed.
	resubscribePause = time.Second
)

// machine is the Linux host that the process runs on.
type machine struct {
	*neighbours
	monitor umad.Monitor
	changes chan struct{}
}

// Machine follows the host's interfaces and neighbours until ctx ends.
func Machine(ctx context.Context) (acm.Host, error) {
	m := &machine{neighbours: newNeighbours(), changes: make(chan struct{}, 1)}
	go keep(ctx, m.follow)
	go keep(ctx, func(done <-chan struct{}) { watch(done, netlink.AddrSubscribe, m.changes) })
	go keep(ctx, func(done <-chan struct{}) { watch(done, netlink.LinkSubscribe, m.changes) })
	return m, nil
}

// keep runs a subscription again whenever it ends.
func keep(ctx context.Context, run func(done <-chan struct{})) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		run(attempt.Done())
		cancel()
		select {
		case <-ctx.Done():
		case <-time.After(resubscribePause):
		}
	}
}

// watch signals each update, and at its start those that it may have missed.
func watch[T netlink.AddrUpdate | netlink.LinkUpdate](done <-chan struct{}, subscribe func(chan<- T, <-chan struct{}) error, changes chan<- struct{}) {
	updates := make(chan T)
	for open := subscribe(updates, done) == nil; open; _, open = <-updates {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
}

func (m *machine) Changes() <-chan struct{} { return m.changes }

func (m *machine) Ports(_ context.Context, thorough bool) ([]transport.PortStatus, error) {
	return m.monitor.Ports(thorough)
}

// Open does without Reports if another program on the port takes them.
func (m *machine) Open(status *transport.PortStatus) (transport.Port, bool, error) {
	if port, err := umad.Open(umad.Options{Name: status.PortName, Role: transport.Subscriber}); err == nil {
		return port, true, nil
	}
	port, err := umad.Open(umad.Options{Name: status.PortName})
	return port, false, err
}

// Interfaces leaves out what cannot be read: interfaces come and go, and another change will be signalled.
func (m *machine) Interfaces() (found []acm.Interface) {
	all, _ := net.Interfaces()
	for _, link := range all {
		if len(link.HardwareAddr) != linkAddressSize {
			continue
		}
		// Unlike the file pkey, the broadcast address is there on a bond too.
		text, _ := os.ReadFile(filepath.Join("/sys/class/net", link.Name, "broadcast"))
		broadcast, err := net.ParseMAC(strings.TrimSpace(string(text)))
		if err != nil || len(broadcast) != linkAddressSize {
			continue
		}
		i := acm.Interface{Index: link.Index, PortGUID: gidOf(link.HardwareAddr).GUID(), PKey: ib.PKey(broadcast[8])<<8 | ib.PKey(broadcast[9])}
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				i.Addresses = append(i.Addresses, prefix.Addr().Unmap())
			}
		}
		found = append(found, i)
	}
	return found
}

func gidOf(address net.HardwareAddr) ib.GID { return ib.GID(address[linkAddressSize-len(ib.GID{}):]) }
