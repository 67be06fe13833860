// Package acm is the hosts' address and path cache. It serves ibacm's clients and the kernel.
package acm

import (
	"context"
	"net/netip"

	"weft/internal/ib"
	"weft/internal/transport"
)

// Host is the machine, real or simulated, that the service runs on.
type Host interface {
	// Ports lists the InfiniBand ports. Unless thorough, it may miss entries of a table that follow a gap.
	Ports(ctx context.Context, thorough bool) ([]transport.PortStatus, error)
	// Open says whether the port will receive the SA's Reports.
	Open(port *transport.PortStatus) (opened transport.Port, getsReports bool, err error)
	// Interfaces lists the IPoIB interfaces.
	Interfaces() []Interface
	// Neighbour is the GID of an address on an interface's link. Any goroutine may call it.
	Neighbour(link int, ip netip.Addr) (ib.GID, bool)
	// FindNeighbour is Neighbour for one that has to be asked for on the link.
	FindNeighbour(ctx context.Context, link int, ip netip.Addr) (ib.GID, bool)
	// Changes signals that interfaces or addresses may have changed.
	Changes() <-chan struct{}
}

// Interface is an IPoIB interface.
type Interface struct {
	Index    int
	PortGUID ib.GUID
	// PKey has the membership bit set, even on a limited member.
	PKey      ib.PKey
	Addresses []netip.Addr
}
