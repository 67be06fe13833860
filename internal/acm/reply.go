package acm

import (
	"context"

	"weft/internal/acm/wire"
	"weft/internal/ib"
)

func (s *Service) reply(ctx context.Context, out []byte, h *wire.Header, body []byte, last *origin) []byte {
	q, status := wire.ParseQuery(body)
	switch {
	case h.Op == wire.Endpoints:
		return s.describe(out, h, int(h.Data[0]), ib.PortNum(h.Data[1]))
	case h.Op == wire.Counters && status == wire.OK:
		return s.showCounters(out, h, int(h.Data[1]), &q)
	case status != wire.OK:
		s.total.count(status)
		return h.Refuse(out, status)
	}
	r := s.resolve(ctx, &q, last)
	if r.status != wire.OK {
		s.options.Log.Debug("not resolved", "source", q.Source, "destination", q.Destination, "dgid", q.Path.DGID, "dlid", q.Path.DLID, "status", r.status)
		return h.Refuse(out, r.status)
	}
	return h.Path(out, &r.path, r.source)
}

// describe numbers the endpoints from 1, among those on ports of that number, or on all for 0.
func (s *Service) describe(out []byte, h *wire.Header, index int, number ib.PortNum) []byte {
	for _, e := range s.view.Load().endpoints {
		if number != 0 && e.Number != number {
			continue
		}
		if index--; index == 0 {
			return h.Endpoint(out, &wire.Endpoint{NodeGUID: e.NodeGUID, Port: e.Number, Ports: e.Ports, PKey: e.key, Addresses: e.addresses})
		}
	}
	return h.Refuse(out, wire.Invalid)
}

func (s *Service) showCounters(out []byte, h *wire.Header, index int, q *wire.Query) []byte {
	switch v := s.view.Load(); {
	case index == 0 && q.Source == wire.Address{}:
		return h.Counters(out, s.total.read())
	case index == 0 && v.owners[q.Source].endpoint != nil:
		return h.Counters(out, v.owners[q.Source].counts.read())
	case index > 0 && index <= len(v.endpoints):
		return h.Counters(out, v.endpoints[index-1].counts.read())
	default:
		return h.Refuse(out, wire.BadSource)
	}
}
