package host

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"weft/internal/ib"
)

const (
	// neighbourWait is a little more than the kernel's three requests take.
	neighbourWait = 3500 * time.Millisecond
	// maxSearches keeps clients from filling the kernel's table with addresses that nobody has.
	maxSearches = 512

	usable = unix.NUD_PERMANENT | unix.NUD_REACHABLE | unix.NUD_STALE | unix.NUD_DELAY | unix.NUD_PROBE
)

type neighbour struct {
	link int
	ip   netip.Addr
}

// neighbours mirrors the IPoIB part of the kernel's table.
type neighbours struct {
	mu    sync.Mutex
	known map[neighbour]ib.GID
	// searches has a channel for each address that the kernel is asking for. It is closed when that ends.
	searches map[neighbour]chan struct{}
}

func newNeighbours() *neighbours {
	return &neighbours{known: map[neighbour]ib.GID{}, searches: map[neighbour]chan struct{}{}}
}

func (n *neighbours) follow(done <-chan struct{}) {
	updates := make(chan netlink.NeighUpdate)
	if netlink.NeighSubscribeWithOptions(updates, done, netlink.NeighSubscribeOptions{ListExisting: true, ReceiveBufferSize: 4 << 20}) != nil {
		return
	}
	for update := range updates {
		n.take(&update)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.known)
}

func (n *neighbours) take(update *netlink.NeighUpdate) {
	ip, _ := netip.AddrFromSlice(update.IP)
	key := neighbour{update.LinkIndex, ip.Unmap()}
	n.mu.Lock()
	defer n.mu.Unlock()
	isKnown := update.Type == unix.RTM_NEWNEIGH && update.State&usable != 0 && len(update.HardwareAddr) == linkAddressSize
	if delete(n.known, key); isKnown {
		n.known[key] = gidOf(update.HardwareAddr)
	}
	if isKnown || update.State&unix.NUD_FAILED != 0 {
		n.endSearch(key, n.searches[key])
	}
}

// endSearch is called with mu held.
func (n *neighbours) endSearch(key neighbour, search chan struct{}) {
	if search != nil && n.searches[key] == search {
		close(search)
		delete(n.searches, key)
	}
}

func (n *neighbours) Neighbour(link int, ip netip.Addr) (ib.GID, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	gid, found := n.known[neighbour{link, ip}]
	return gid, found
}

func (n *neighbours) FindNeighbour(ctx context.Context, link int, ip netip.Addr) (ib.GID, bool) {
	if search := n.search(neighbour{link, ip}); search != nil {
		select {
		case <-search:
		case <-ctx.Done():
		}
	}
	return n.Neighbour(link, ip)
}

// search has the kernel ask for an address, unless it is doing so. It is nil if there is nothing to wait for.
func (n *neighbours) search(key neighbour) chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.known[key]; known || n.searches[key] != nil || len(n.searches) == maxSearches {
		return n.searches[key]
	}
	search := make(chan struct{})
	n.searches[key] = search
	go func() {
		if isOnLink(key) && netlink.NeighSet(&netlink.Neigh{LinkIndex: key.link, IP: key.ip.AsSlice(), Flags: unix.NTF_USE}) == nil {
			select {
			case <-search:
			case <-time.After(neighbourWait):
			}
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.endSearch(key, search)
	}()
	return search
}

// isOnLink reports whether the interface has a route to the address that needs no gateway.
func isOnLink(key neighbour) bool {
	filter := &netlink.Route{LinkIndex: key.link, Table: unix.RT_TABLE_UNSPEC}
	routes, _ := netlink.RouteListFiltered(netlink.FAMILY_ALL, filter, netlink.RT_FILTER_OIF|netlink.RT_FILTER_TABLE)
	return !key.ip.IsMulticast() && slices.ContainsFunc(routes, func(r netlink.Route) bool {
		return r.Gw == nil && r.Type == unix.RTN_UNICAST && r.Dst != nil && r.Dst.Contains(key.ip.AsSlice())
	})
}
