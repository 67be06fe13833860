package operate

import (
	"context"
	"errors"
	"strconv"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/perf"
)

// refreshPatience covers the two readings of a small fabric.
const refreshPatience = 2 * time.Second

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
	for _, p := range snapshot.All() {
		if name == "" || named.Has(p.NodePort) {
			list = append(list, countersOf(s, &p))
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
	c.Stopped = namesOf(p.Full)
	return c
}

func namesOf(set perf.Set) (names []string) {
	for counter := range set.All() {
		names = append(names, counter.String())
	}
	return names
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
	var stopped perf.Set
	for _, end := range [...]api.End{link.A, link.B} {
		p := countersAt(counters, end)
		if link.Unmeasured = link.Unmeasured || p == nil || p.Stale; p == nil {
			continue
		}
		link.Errors, link.CableErrors, stopped = link.Errors+p.Errors(), link.CableErrors+p.CableErrors(), stopped|p.Full
		link.Erroring = link.Erroring || p.Erroring
		if link.Gbps > 0 && link.State == "active" {
			link.Load = max(link.Load, min(max(p.SendRate, p.ReceiveRate)*8/(link.Gbps*1e9), 1))
		}
	}
	link.Stopped = namesOf(stopped)
}

func countersAt(counters *perf.Snapshot, end api.End) *perf.Port {
	guid, _ := strconv.ParseUint(end.Node, 0, 64)
	return counters.Find(ib.GUID(guid), ib.PortNum(end.Port))
}

func (b *Backend) counterStatus() *api.CounterStatus {
	switch counters := b.Manager.Counters(); {
	case counters == nil:
		return &api.CounterStatus{State: "off"}
	case counters.Len() == 0 || counters.Sweeps < 2:
		return &api.CounterStatus{State: "unread", UnreadPorts: counters.Unread}
	default:
		return &api.CounterStatus{State: "read", Read: new(counters.Ended), UnreadPorts: counters.Unread}
	}
}

// erroringLinks is list for a filter that asks for errors. It has fresh counters if that is quick, and no empty answer without any.
func (b *Backend) erroringLinks(list func() ([]api.Link, error)) ([]api.Link, error) {
	ctx, cancel := context.WithTimeout(context.Background(), refreshPatience)
	defer cancel()
	b.Manager.RefreshCounters(ctx)
	const unknown = "whether links have errors is not known, and none is listed for another reason: "
	links, err := list()
	switch state := b.counterStatus().State; {
	case err != nil || len(links) > 0 || state == "read":
		return links, err
	case state == "off":
		return nil, api.Errorf(api.Conflict, unknown+"%v", perf.ErrOff)
	default:
		return nil, api.Errorf(api.Unavailable, unknown+"the counters have not been read twice yet")
	}
}
