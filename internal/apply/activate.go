package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// ActivateInterSwitchLinks brings the links between switches into service. That comes
// before the routes, so that none leads into a link that will not come up.
func (r *Round) ActivateInterSwitchLinks(ctx context.Context) error {
	f := r.fabric
	var ports []fabric.PortID
	for id := range r.ports() {
		if f.IsInterSwitch(id) && f.LinkReady(id) && f.LinkState(id) != ib.StateActive {
			ports = append(ports, id)
		}
	}
	if err := r.withdrawLoops(ctx, ports); err != nil {
		return err
	}
	return r.bringUp(ctx, slices.DeleteFunc(ports, func(id fabric.PortID) bool { return !f.LinkReady(id) }))
}

// ActivateEnds brings adapters, routers and enhanced ports 0 into service,
// except on switches that do not hold their routes. Hosts turn to the SA at
// once, so the snapshot has to be published by now.
func (r *Round) ActivateEnds(ctx context.Context, routed func(fabric.SwitchID) bool) error {
	if err := r.recheckBounced(ctx); err != nil {
		return err
	}
	f := r.fabric
	var ports []fabric.PortID
	for id, p := range r.ports() {
		if !r.fabric.IsReadyEnd(id) {
			continue
		}
		if p.Num == 0 {
			if sw := f.NodeOf(id).Switch; f.Switches[sw].Info.EnhancedPort0 && routed(sw) {
				ports = append(ports, id)
			}
			continue
		}
		switch {
		case !f.LinkReady(id):
		case !f.OnSwitch(p.Peer):
			ports = append(ports, id)
		case routed(f.NodeOf(p.Peer).Switch):
			ports = append(ports, id, p.Peer)
		}
	}
	r.forgetAbsent()
	if err := r.bringUp(ctx, ports); err != nil {
		return err
	}
	// What is left are the ports that were Active all along.
	for _, id := range ports {
		if r.needsReregister(id) && f.Port(id).Info.State == ib.StateActive {
			r.askToReregister(id, attempts)
		}
	}
	return r.client.Wait(ctx)
}

// bringUp arms the ports, and then activates those whose peer is armed too.
// Adapters go last, so that a host that finds itself Active can send.
func (r *Round) bringUp(ctx context.Context, ports []fabric.PortID) error {
	f := r.fabric
	mayActivate := func(id fabric.PortID) bool {
		p := f.Port(id)
		return p.Info.State == ib.StateArmed && (p.Num == 0 || f.LinkState(id) == ib.StateArmed)
	}
	goesFirst := func(id fabric.PortID) bool { return f.OnSwitch(id) || id == f.Local }
	for _, step := range []struct {
		state ib.PortState
		due   func(fabric.PortID) bool
	}{
		{ib.StateArmed, func(id fabric.PortID) bool { return f.Port(id).Info.State == ib.StateInit }},
		{ib.StateActive, func(id fabric.PortID) bool { return mayActivate(id) && goesFirst(id) }},
		{ib.StateActive, func(id fabric.PortID) bool { return mayActivate(id) && !goesFirst(id) }},
	} {
		for _, id := range ports {
			if step.due(id) {
				r.setState(id, step.state, attempts)
			}
		}
		if err := r.client.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// forgetAbsent follows the SA, which drops the registrations of a port that is
// out of its sight. The port may return still Active, as when a split heals.
func (r *Round) forgetAbsent() {
	isAbsent := func(id fabric.PortID) bool { return id == fabric.NoPort || !r.fabric.IsReadyEnd(id) }
	if r.Scope.IsEverything() {
		maps.DeleteFunc(r.registered, func(at ib.NodePort, _ bool) bool { return isAbsent(r.fabric.FindPort(at.Node, at.Port)) })
		maps.DeleteFunc(r.vportClients, func(at ib.NodePort, _ vportClients) bool { return isAbsent(r.fabric.FindPort(at.Node, at.Port)) })
		return
	}
	for id := range r.ports() {
		if isAbsent(id) {
			r.unregister(r.fabric.NameOf(id))
		}
	}
}

func (r *Round) needsReregister(id fabric.PortID) bool {
	p := r.fabric.Port(id)
	return !r.NoReregister && p.IsEnd && p.Info.CapMask.Has(mad.CapClientReregister) && !r.registered[r.fabric.NameOf(id)] &&
		!r.hasDeclined(id, reregister.name, 1)
}

func (r *Round) askToReregister(id fabric.PortID, attemptsLeft int) {
	r.setFields(id, &r.fabric.Port(id).Info, difference{reregister}, func(err error) {
		switch {
		case err == nil:
		case attemptsLeft > 1 && r.fabric.InUse(id):
			r.askToReregister(id, attemptsLeft-1)
		default:
			r.faults.Add(fault.SetFailed, "cannot ask the clients of %s to register again: %v", r.fabric.PortName(id), err)
		}
	})
}

// setState changes nothing else, so that no refusal of a setting can keep the port down.
func (r *Round) setState(id fabric.PortID, state ib.PortState, attemptsLeft int) {
	p := r.fabric.Port(id)
	before, set := p.Info, unchanged(&p.Info)
	set.State = state
	r.setPort(id, set, func(err error) {
		switch {
		case p.Info.State >= state:
		// A port that has rebooted is in Init again too, but without its settings.
		case attemptsLeft > 1 && p.Info.State == before.State && r.differ(id, &before) == nil:
			r.setState(id, state, attemptsLeft-1)
		default:
			r.faults.Add(fault.SetFailed, "cannot make %s %v, and it is %v: %v", r.fabric.PortName(id), state, p.Info.State, cmp.Or(err, errNotKept))
		}
		if p.Info.State == ib.StateActive {
			delete(r.bounces, r.fabric.NameOf(id))
		}
	})
}
