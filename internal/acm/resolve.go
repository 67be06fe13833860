package acm

import (
	"context"
	"net/netip"
	"slices"

	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
)

// resolution is the outcome of one request.
type resolution struct {
	answer
	// source is valid if the service has chosen it.
	source netip.Addr
	// counts are those of the endpoint that answered, or nil if none fits.
	counts *counters
}

func refused(status wire.Status) resolution { return resolution{answer: answer{status: status}} }

// origin is where a client's last path by address started. librdmacm turns that path into a pair
// of GIDs, and asks again by those with no P_Key, which would otherwise lead into another partition.
type origin struct {
	gid ib.GID
	key ib.PKey
}

// resolve answers and counts a client's request.
func (s *Service) resolve(ctx context.Context, q *wire.Query, last *origin) resolution {
	r := s.resolveIn(ctx, s.view.Load(), q, last)
	if r.status == wire.BadSource {
		r = s.resolveIn(ctx, s.lookAgain(ctx), q, last)
	}
	s.count(&r)
	return r
}

func (s *Service) count(r *resolution) {
	if r.counts != nil {
		r.counts.count(r.status)
	} else {
		s.total.count(r.status)
	}
}

func (s *Service) resolveIn(ctx context.Context, v *view, q *wire.Query, last *origin) resolution {
	if !q.IsPath {
		r := s.resolveAddress(ctx, v, q)
		if r.status == wire.OK {
			*last = origin{r.path.SGID, r.path.PKey}
		}
		return r
	}
	how, anywhere := patience{noWait: q.NoWait, askSA: q.AskSA}, func(*endpoint) bool { return true }
	if last.key != 0 && q.Path.PKey == 0 && q.Path.SGID == last.gid && !q.AskSA {
		path := q.Path
		path.PKey = last.key
		if r := v.resolvePath(ctx, &path, how, anywhere); r.status != wire.NoData && r.status != wire.BadSource {
			return r
		}
	}
	return v.resolvePath(ctx, &q.Path, how, anywhere)
}

// resolvePath tries each endpoint that fits in turn, as two hosts may be limited members of their first partition.
func (v *view) resolvePath(ctx context.Context, path *mad.PathRecord, how patience, allowed func(*endpoint) bool) resolution {
	if path.DLID == 0 && path.DGID == (ib.GID{}) {
		return refused(wire.BadDestination)
	}
	r := refused(wire.BadSource)
	for _, e := range v.endpoints {
		if !e.mayStart(path) || !allowed(e) {
			continue
		}
		q := e.questionFor(path)
		if how.askSA {
			q = e.verbatim(path)
		}
		a := e.port.lookup(ctx, &q, how, e.counts)
		if a.status == wire.OK || r.counts == nil {
			r.answer, r.counts = a, e.counts
		}
		if a.status != wire.NoData || a.pending {
			break
		}
	}
	// Both spellings share an entry, and the SA would answer in the one that it was asked in.
	if path.PKey != 0 {
		r.path.PKey = path.PKey
	}
	return r
}

// verbatim is a client's own question. The SA needs a source.
func (e *endpoint) verbatim(path *mad.PathRecord) question {
	r := *path
	if r.SLID == 0 && r.SGID == (ib.GID{}) {
		r.SGID = e.GIDs[0]
	}
	return question{r, maskOf(&r)}
}

func (s *Service) resolveAddress(ctx context.Context, v *view, q *wire.Query) (r resolution) {
	source := q.Source
	switch {
	case q.Destination == wire.Address{}, source == wire.Address{} && !q.Destination.IP.IsValid():
		return refused(wire.BadDestinationType)
	case source == wire.Address{} || source.IP.IsUnspecified():
		source = v.chooseSource(q.Destination)
		r.source = source.IP
	}
	from := v.owners[source]
	if from.endpoint == nil {
		return refused(wire.BadSource)
	}
	r.counts = from.counts
	gid, found := s.findGID(ctx, v, from, q)
	if !found {
		r.status = wire.NoData
		return r
	}
	// librdmacm's hint may say what the path is for.
	question := from.questionFor(&mad.PathRecord{DGID: gid, ServiceID: q.Path.ServiceID, TrafficClass: q.Path.TrafficClass, QoSClass: q.Path.QoSClass})
	r.answer = from.port.lookup(ctx, &question, patience{noWait: q.NoWait}, from.counts)
	// As in the RDMA CM's own paths and ibacm's. A full peer's kernel warns of a connection request that lacks the bit.
	r.path.PKey = r.path.PKey.Full()
	return r
}

// chooseSource goes by the IP routing table, or for a peer in the hosts file that it does not lead to, takes the first.
func (v *view) chooseSource(destination wire.Address) (source wire.Address) {
	source.IP = v.routes.source(destination.IP)
	if _, listed := v.hosts[destination]; listed && v.owners[source].endpoint == nil {
		return v.sourceLike(destination.IP)
	}
	return source
}

// findGID looks among the host's own addresses, in the hosts file, and among the IPoIB neighbours.
func (s *Service) findGID(ctx context.Context, v *view, from owner, q *wire.Query) (ib.GID, bool) {
	gid, found := v.hosts[q.Destination]
	if own := v.owners[q.Destination]; own.endpoint != nil {
		gid, found = own.GIDs[0], true
	}
	link, ip, host := from.link, q.Destination.IP, s.options.Host
	if link == 0 && len(from.links) > 0 {
		link = slices.Min(from.links)
	}
	if !found && link != 0 && ip.IsValid() {
		if gid, found = host.Neighbour(link, ip); !found {
			from.counts.add(addressQueries)
			if aboutToWait(ctx); q.NoWait {
				// The lookup starts all the same.
				expired, cancel := context.WithCancel(ctx)
				cancel()
				ctx = expired
			}
			return host.FindNeighbour(ctx, link, ip)
		}
	}
	if found {
		from.counts.add(addressHits)
	}
	return gid, found
}
