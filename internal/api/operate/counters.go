package operate

import (
	"context"
	"errors"
	"strconv"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/perf"
)

var errNoCounters = api.Errorf(api.Conflict, "%v", perf.ErrOff)

// counterScope finds the ports that a name stands for, which for "" is all.
func (b *Backend) counterScope(name string) (*inspect.Subnet, perf.Scope, error) {
	s, err := b.inspect()
	switch {
	case b.Manager.Counters() == nil:
		return nil, perf.Scope{}, errNoCounters
	case err != nil || name == "":
		return s, perf.Scope{}, err
	}
	place, err := s.Find(name)
	if err != nil {
		return nil, perf.Scope{}, err
	}
	scope := perf.Scope{Node: s.Node(place.Node).Info.NodeGUID}
	if place.Port != fabric.NoPort {
		scope.Port, scope.OnePort = s.Port(place.Port).Num, true
	}
	return s, scope, nil
}

// Counters implements api.Backend.
func (b *Backend) Counters(name string) ([]api.Counters, error) {
	s, _, err := b.counterScope("")
	var named inspect.Selection
	if err == nil && name != "" {
		named, err = s.FindAll(name)
	}
	if err != nil {
		return nil, err
	}
	snapshot := b.Manager.Counters()
	if snapshot == nil {
		return nil, errNoCounters
	}
	list := []api.Counters{}
	for i := range snapshot.Ports {
		if p := &snapshot.Ports[i]; name == "" || named.Has(p.NodePort) {
			list = append(list, countersOf(s, p))
		}
	}
	return list, nil
}

func countersOf(s *inspect.Subnet, p *perf.Port) api.Counters {
	c := api.Counters{
		End:  api.End{Node: p.Node.String(), Name: p.Node.String(), Port: int(p.Port)},
		Read: p.Read, Totals: make(map[string]uint64, perf.NumCounters), SendRate: p.SendRate, ReceiveRate: p.ReceiveRate, Errors: p.Errors(),
	}
	if id := s.FindPort(p.Node, p.Port); id != fabric.NoPort {
		if c.End = s.End(id); s.Port(id).Peer != fabric.NoPort {
			c.Peer = new(s.End(s.Port(id).Peer))
		}
	}
	for counter := range perf.NumCounters {
		if p.Kept.Has(counter) {
			c.Totals[counter.String()] = p.Totals[counter]
		}
		if p.Full.Has(counter) {
			c.Full = append(c.Full, counter.String())
		}
	}
	return c
}

// ReadCounters implements api.Backend.
func (b *Backend) ReadCounters(ctx context.Context, name string, clearTotals bool) error {
	_, scope, err := b.counterScope(name)
	if err != nil && !clearTotals {
		// For a name that stands for several nodes, all are read.
		_, err = b.Counters(name)
	}
	if err != nil {
		return err
	}
	switch err := b.Manager.ReadCounters(ctx, scope, clearTotals); {
	case err == nil:
		return nil
	case errors.Is(err, perf.ErrOff):
		return errNoCounters
	case errors.Is(err, perf.ErrNotMaster):
		return b.notMaster()
	case errors.Is(err, perf.ErrUnread):
		return api.Errorf(api.Unavailable, "%v", err)
	default:
		return api.Errorf(api.Unavailable, "the counters have not been read yet: %v", err)
	}
}

// addCounters gives a link its errors and load. Either end will do for the load, as one may not be read.
func addCounters(link *api.Link, counters *perf.Snapshot) {
	if counters == nil {
		return
	}
	for _, end := range [...]api.End{link.A, link.B} {
		guid, err := strconv.ParseUint(end.Node, 0, 64)
		p := counters.Find(ib.GUID(guid), ib.PortNum(end.Port))
		if err != nil || p == nil {
			continue
		}
		link.Errors += p.Errors()
		link.Erroring = link.Erroring || p.Erroring
		if link.Gbps > 0 && link.State == "active" {
			link.Load = max(link.Load, min(max(p.SendRate, p.ReceiveRate)*8/(link.Gbps*1e9), 1))
		}
	}
}
