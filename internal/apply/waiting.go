package apply

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// WaitingLinks has one end of each Active link whose next training will change its MTU or VLs.
func (r *Round) WaitingLinks(settings *plan.Settings) (ends []fabric.PortID) {
	for id, p := range r.ports() {
		if p.Peer < id || r.fabric.LinkState(id) != ib.StateActive {
			continue
		}
		mtu, vls := settings.NextTraining(id)
		waits := func(end fabric.PortID) bool {
			want := r.fabric.Port(end).Info
			if want.NeighborMTU == mtu && want.OperationalVLs == vls {
				return false
			}
			want.NeighborMTU, want.OperationalVLs = mtu, vls
			return r.differ(end, &want) != nil
		}
		if waits(id) || waits(p.Peer) {
			ends = append(ends, id)
		}
	}
	return ends
}

// RaiseVLs gives links between switches the VLs of their next training now, which takes none of them down.
func (r *Round) RaiseVLs(ctx context.Context, settings *plan.Settings, links []fabric.PortID) error {
	for _, id := range links {
		_, vls := settings.NextTraining(id)
		r.faults.Add(fault.LinkReset, "the link at %s gets %d VLs while in service, as the routing engine needs them", r.fabric.PortName(id), vls.Count())
		for _, end := range [...]fabric.PortID{id, r.fabric.Port(id).Peer} {
			want := r.fabric.Port(end).Info
			want.OperationalVLs = vls
			r.update(end, &want)
		}
	}
	return r.client.Wait(ctx)
}
