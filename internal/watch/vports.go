package watch

import (
	"context"
	"slices"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

const (
	// vportCost is about how many requests a vport takes. A port that has not been read is taken to have usualVPorts.
	vportCost, usualVPorts = 3 + pkeyCost, 8
	// vportPollSize is the most ports that a poll asks about their vports, with two requests each.
	vportPollSize = pollSize / 2
)

// vportTurns has the last port that was polled of those with virtualization on, and of those with it off.
type vportTurns struct{ on, off fabric.PortID }

func vportsCost(p *fabric.Port) int {
	switch {
	case p.Virtualization.IsOn():
		return vportCost * (len(p.Virtualization.VPorts) + 1)
	case p.Virtualization == nil && p.IsEnd && p.Num != 0:
		return vportCost * usualVPorts
	default:
		return 0
	}
}

// readVPorts adds to some ports those that face one whose vports have changed. A master writes
// a switch port's keys before it makes a vport Active, so they are read after it.
func (s *session) readVPorts(ctx context.Context, ports []fabric.PortID) []fabric.PortID {
	f, scope := s.fabric.Fabric, fabric.Scope{}.With(ports...)
	if s.o.Settings().IgnoresVPorts {
		for _, p := range f.PortsIn(scope) {
			p.Virtualization = nil
		}
		return ports
	}
	before := make([]*fabric.Virtualization, len(ports))
	for i, id := range ports {
		before[i] = f.Port(id).Virtualization
	}
	// Its only error is the context's.
	_ = discover.VPorts(ctx, s.client, f, scope, discover.VPortOptions{ReadOnly: true, Anew: scope})
	var changed []fabric.PortID
	for i, was := range before {
		if virt := f.Port(ports[i]).Virtualization; virt != was && virt.IsOn() {
			changed = append(changed, ports[i])
		}
	}
	// A guest takes its LID along, and the port that it has left may not have had its turn.
	if former := otherHolders(f, changed); len(former) > 0 {
		again := fabric.Scope{}.With(former...)
		_ = discover.VPorts(ctx, s.client, f, again, discover.VPortOptions{ReadOnly: true, Anew: again})
		changed = append(changed, former...)
	}
	for _, id := range changed {
		if peer := f.Port(id).Peer; peer != fabric.NoPort && !scope.Has(peer) && !s.tables.isStale[peer] && !slices.Contains(ports[len(before):], peer) {
			ports = append(ports, peer)
		}
	}
	return ports
}

// otherHolders are the ports with a vport whose own LID is also that of a vport on another of some ports.
func otherHolders(f *fabric.Fabric, ports []fabric.PortID) (others []fabric.PortID) {
	holders := map[ib.LID][]fabric.PortID{}
	for _, id := range ports {
		for _, v := range f.Port(id).Virtualization.Guests() {
			if v.IsActive() && v.Info.NeedsLID {
				holders[v.Info.LID] = append(holders[v.Info.LID], id)
			}
		}
	}
	if len(holders) == 0 {
		return nil
	}
	for id, p := range f.AllPorts() {
		if slices.ContainsFunc(p.Virtualization.Guests(), func(v fabric.VPort) bool {
			return v.IsActive() && v.Info.NeedsLID && slices.ContainsFunc(holders[v.Info.LID], func(holder fabric.PortID) bool { return holder != id })
		}) {
			others = append(others, id)
		}
	}
	return others
}

// pollVPorts takes the ports in turn. Virtualization is seldom turned on, so a port that has it off is asked only in slow polls.
func (s *session) pollVPorts(ctx context.Context, isSlow bool) {
	var on, off []fabric.PortID
	for id, p := range s.fabric.AllPorts() {
		switch {
		case !p.IsEnd || !p.Virtualization.IsSupported() || s.tables.isStale[id]:
		case p.Virtualization.IsOn():
			on = append(on, id)
		case isSlow:
			off = append(off, id)
		}
	}
	turns := &s.polling.vports
	ports := slices.Concat(s.nextInTurn(on, &turns.on), s.nextInTurn(off, &turns.off))
	changed, _ := discover.ChangedVPorts(ctx, s.client, s.fabric.Fabric, ports, true)
	for _, id := range changed {
		s.tables.add(id)
	}
}

// nextInTurn has those of some ports that follow the last, as many as leave most of the budget to other requests.
func (s *session) nextInTurn(ports []fabric.PortID, last *fabric.PortID) []fabric.PortID {
	most := vportPollSize
	if s.o.Budget != 0 {
		most = min(most, s.o.Budget/10+1)
	}
	if len(ports) <= most {
		return ports
	}
	slices.Sort(ports)
	first, _ := slices.BinarySearch(ports, *last+1)
	ports = slices.Concat(ports[first:], ports[:first])[:most]
	*last = ports[most-1]
	return ports
}

// markVPorts takes those that are Active for ready, unless their LID is invalid or another's. It follows MarkClashingLIDs.
func markVPorts(f *fabric.InForce) {
	var taken []bool
	for id, p := range f.AllPorts() {
		var ready []ib.VPortIndex
		for _, v := range p.Virtualization.Guests() {
			if taken == nil {
				taken = portLIDs(f)
			}
			lid := p.WorkingLID(&v)
			if !f.IsReadyEnd(id) || !v.IsActive() || v.Info.GUID == 0 || !lid.IsUnicast() || v.Info.NeedsLID && taken[lid] {
				continue
			}
			ready, taken[lid] = append(ready, v.Index), taken[lid] || v.Info.NeedsLID
		}
		f.SetReadyVPorts(id, ready)
	}
}

func portLIDs(f *fabric.InForce) []bool {
	taken := make([]bool, ib.MaxUnicastLID+1)
	for id, p := range f.AllPorts() {
		for offset := 0; f.IsReadyEnd(id) && offset < p.Info.LMC.Count(); offset++ {
			taken[int(p.Info.LID)+offset] = true
		}
	}
	return taken
}

// judgeVPorts leaves the subnet up, as a master does for a vport that is not served.
func (s *session) judgeVPorts(faults *fault.List) {
	v := s.view
	for id, p := range v.AllPorts() {
		if !p.IsEnd || !p.Virtualization.IsOn() {
			continue
		}
		if doubt := p.Virtualization.Doubt; doubt != "" {
			faults.AddAt(v.NameOf(id), fault.VPortsUnknown, "the vports of %s cannot be read, so weft as master would write to none of them: %s", v.PortName(id), doubt)
		}
		for _, guest := range p.Virtualization.Guests() {
			e := fabric.Endpoint{Port: id, Index: guest.Index}
			if other := v.LIDRival(e); other != fabric.NoEndpoint {
				faults.Add(fault.DuplicateLID, "%s and %s both have LID %d, so only one of them gets its packets", v.EndpointName(other), v.EndpointName(e), guest.Info.LID)
				break
			}
		}
	}
}
