package acm

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"weft/internal/acm/files"
	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// endpoint is an Active port's part in one partition.
type endpoint struct {
	*transport.PortStatus
	port *port
	// key is the port's own entry: the full member's, if it has both.
	key       ib.PKey
	addresses []wire.Address
	// links are the indexes of its IPoIB interfaces.
	links  []int
	counts *counters
}

// owner is the endpoint that has an address, and the interface that it is on, or 0.
type owner struct {
	*endpoint
	link int
}

// view is the endpoints of one moment. Once it is published, only its routes change.
type view struct {
	// endpoints are in the order of the ports, and of their P_Key tables.
	endpoints []*endpoint
	owners    map[wire.Address]owner
	hosts     map[wire.Address]ib.GID
	routes    routes
}

// addPort makes an endpoint for each partition.
func (v *view) addPort(status *transport.PortStatus, p *port, countsFor func(ib.PKey) *counters) {
	first := len(v.endpoints)
	for _, key := range status.PKeys {
		switch i := slices.IndexFunc(v.endpoints[first:], func(e *endpoint) bool { return e.key.SamePartition(key) }); {
		case !key.IsValid():
		case i < 0:
			v.endpoints = append(v.endpoints, &endpoint{PortStatus: status, port: p, key: key, counts: countsFor(key.Partition())})
		case key.IsFull():
			v.endpoints[first+i].key = key
		}
	}
}

// give adds an address to the first endpoint that fits. An address belongs to the first that was given it.
func (v *view) give(address wire.Address, link int, fits func(*endpoint) bool) {
	if i := slices.IndexFunc(v.endpoints, fits); i >= 0 && v.owners[address].endpoint == nil {
		e := v.endpoints[i]
		v.owners[address], e.addresses = owner{e, link}, append(e.addresses, address)
	}
}

func (v *view) addInterface(i *Interface) {
	fits := func(e *endpoint) bool { return e.key.SamePartition(i.PKey) && e.hasGUID(i.PortGUID) }
	if at := slices.IndexFunc(v.endpoints, fits); at >= 0 {
		v.endpoints[at].links = append(v.endpoints[at].links, i.Index)
	}
	for _, ip := range i.Addresses {
		v.give(wire.Address{IP: ip}, i.Index, fits)
	}
}

func (v *view) assign(a *files.Assignment) {
	v.give(a.Address, 0, func(e *endpoint) bool { return e.isOn(a.Device, a.Port) && e.isIn(a.PKey) })
}

// defaultNames are those that ib_acme -A would write: the host's name for its first Active port, and a numbered one for each port.
func defaultNames(hostname string, ports []transport.PortStatus) (names []files.Assignment) {
	short, _, _ := strings.Cut(hostname, ".")
	for i, p := range ports {
		for _, name := range []string{short, fmt.Sprintf("%s-%d", short, i+1)} {
			names = append(names, files.Assignment{Address: wire.Address{Name: name}, Device: p.Device, Port: p.Number})
		}
	}
	return names
}

func (e *endpoint) isOn(device string, number ib.PortNum) bool {
	return e.Number == number && (e.Device == "" || strings.EqualFold(e.Device, device))
}

// isIn takes zero for any partition.
func (e *endpoint) isIn(key ib.PKey) bool { return key == 0 || e.key.SamePartition(key) }

func (e *endpoint) hasGUID(guid ib.GUID) bool {
	return guid != 0 && slices.ContainsFunc(e.GIDs, func(gid ib.GID) bool { return gid.GUID() == guid })
}

// mayStart reports whether a path with that source and P_Key, as far as it has them, can start here.
func (e *endpoint) mayStart(path *mad.PathRecord) bool {
	switch {
	case !e.isIn(path.PKey):
		return false
	case path.SGID != ib.GID{}:
		return slices.Contains(e.GIDs, path.SGID)
	default:
		return path.SLID == 0 || e.hasLID(path.SLID)
	}
}

func (e *endpoint) hasLID(lid ib.LID) bool { return lid >= e.LIDs.Base && lid <= e.LIDs.Last() }

// questionFor spells alike all requests that want the same path, so that they share an entry. It
// keeps what a QoS policy may go by. A reversible path serves those who need only one way, too.
func (e *endpoint) questionFor(want *mad.PathRecord) question {
	r := mad.PathRecord{
		SGID: e.GIDs[0], SLID: e.LIDs.Base, PKey: e.key, Reversible: true, NumPaths: 1,
		ServiceID: want.ServiceID, TrafficClass: want.TrafficClass, QoSClass: want.QoSClass,
	}
	if want.SGID != (ib.GID{}) {
		r.SGID = want.SGID
	}
	if e.hasLID(want.SLID) {
		r.SLID = want.SLID
	}
	if r.DLID = want.DLID; r.DLID == 0 {
		r.DGID = want.DGID
	}
	return question{r, maskOf(&r)}
}

// sourceLike is the first IP address of any endpoint that is of ip's family.
func (v *view) sourceLike(ip netip.Addr) wire.Address {
	for _, e := range v.endpoints {
		for _, address := range e.addresses {
			if address.IP.IsValid() && address.IP.Is4() == ip.Is4() {
				return address
			}
		}
	}
	return wire.Address{}
}
