package operate

import (
	"context"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/ib"
	"weft/internal/sa"
)

// Hosts implements api.Backend.
func (b *Backend) Hosts(ctx context.Context, filter api.HostFilter) ([]api.Host, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	if filter.Refused && s.Observed != nil {
		return nil, b.notMaster()
	}
	machines, err := b.machines(s).FindAll(s, filter.Names)
	if err != nil {
		return nil, err
	}
	hosts, annotate, jobs := []api.Host{}, b.annotator(s), b.jobsByPort()
	for _, machine := range machines {
		host := s.DescribeHost(machine, annotate)
		host.RefusalsKnown = s.Observed == nil
		for i := range host.Ports {
			port := &host.Ports[i]
			guid, _ := ib.ParseGUID(port.GUID)
			if port.Job = jobs[guid]; host.RefusalsKnown {
				port.Refusals = refusalsOf(b.Manager.SA().Refusals(guid))
				b.addVPortRefusals(port.VPorts)
			}
		}
		if !filter.Refused || slices.ContainsFunc(host.Ports, wasRefused) {
			hosts = append(hosts, host)
		}
	}
	// A list of all hosts, which a page may poll, sends nothing.
	if filter.Names != "" {
		b.readUnknown(ctx, s, unknownPortsOf(hosts))
	}
	return hosts, nil
}

// addVPortRefusals leaves out a vport that is not served, as its GUID may be another's.
func (b *Backend) addVPortRefusals(vports []api.VPort) {
	for i := range vports {
		if guid, _ := ib.ParseGUID(vports[i].GUID); vports[i].Unserved == "" {
			vports[i].Refusals = refusalsOf(b.Manager.SA().Refusals(guid))
		}
	}
}

func wasRefused(p api.HostPort) bool {
	return len(p.Refusals) > 0 || slices.ContainsFunc(p.VPorts, func(v api.VPort) bool { return len(v.Refusals) > 0 })
}

func (b *Backend) machines(s *inspect.Subnet) *inspect.Machines {
	return s.Machines(b.narrator(&s.View.View).missing(b.history.ledger.Down(&s.View.View)))
}

func (b *Backend) jobsByPort() map[ib.GUID]string {
	jobs := map[ib.GUID]string{}
	for name, job := range b.Manager.Intent().Jobs {
		for _, guid := range slices.Concat(job.Machines...) {
			jobs[guid] = name
		}
	}
	return jobs
}

func unknownPortsOf(hosts []api.Host) (unknown []unknownPort) {
	for _, host := range hosts {
		for i := range host.Ports {
			if port := &host.Ports[i]; port.State == api.UnknownState {
				unknown = append(unknown, unknownPort{port.End, &port.State, &port.Subnet})
			}
		}
	}
	return unknown
}

func refusalsOf(refusals []sa.Refusal) []api.Refusal {
	list := []api.Refusal{}
	for _, r := range refusals {
		kind := "path"
		if r.IsJoin {
			kind = "join"
		}
		list = append(list, api.Refusal{Kind: kind, Time: r.Time, Target: r.Target, Reason: r.Reason, Count: r.Count, Joined: r.Joined})
	}
	return list
}
