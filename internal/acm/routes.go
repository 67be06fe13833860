package acm

import (
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"
)

// maxRoutes is more peers than a host asks for in the second that a view lasts.
const maxRoutes = 1 << 14

// routes remembers the source that the IP routing table gave for each destination, since a job's ranks ask for the same ones.
type routes struct {
	mu      sync.Mutex
	sources map[netip.Addr]netip.Addr
}

// source is invalid if there is no route.
func (r *routes) source(destination netip.Addr) netip.Addr {
	r.mu.Lock()
	source, known := r.sources[destination]
	r.mu.Unlock()
	if known {
		return source
	}
	if source = routeSource(destination); source.IsValid() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.sources == nil || len(r.sources) == maxRoutes {
			r.sources = map[netip.Addr]netip.Addr{}
		}
		r.sources[destination] = source
	}
	return source
}

// routeSource connects a datagram socket, which sends nothing. Package net would make twice the system calls.
func routeSource(destination netip.Addr) (source netip.Addr) {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: destination.As16(), Port: 1})
	if destination.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: destination.As4(), Port: 1}
	}
	fd, err := unix.Socket(family, unix.SOCK_DGRAM, 0)
	if err != nil {
		return source
	}
	defer func() { _ = unix.Close(fd) }()
	if unix.Connect(fd, to) != nil {
		return source
	}
	switch local, _ := unix.Getsockname(fd); local := local.(type) {
	case *unix.SockaddrInet4:
		source = netip.AddrFrom4(local.Addr)
	case *unix.SockaddrInet6:
		source = netip.AddrFrom16(local.Addr).Unmap()
	}
	return source
}
