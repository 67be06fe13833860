package sm

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"weft/internal/apply"
	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

const (
	// A port whose vports could not be read or written is tried again after this long, and then after twice as long, up to the last.
	firstVPortRetry, lastVPortRetry = 500 * time.Millisecond, time.Minute
	// vportsAtOnce is how many ports a light sweep asks before it lets traps go first.
	vportsAtOnce = 256
)

// vportState is the loop's part in virtual ports.
type vportState struct {
	guests plan.Guests
	// queue has the ports to look at, oldest first. queued has the same, with true for those whose Active vports are to be read too.
	queue  []fabric.PortID
	queued map[fabric.PortID]bool
	// unfinished are to be looked at again.
	unfinished map[fabric.PortID]vportRetry
	// swept is where the last light sweep has left off.
	swept     int
	switching switching
}

type vportRetry struct {
	at   time.Time
	wait time.Duration
}

func (v *vportState) enqueue(id fabric.PortID, anew bool) {
	if v.queued == nil {
		v.queued = map[fabric.PortID]bool{}
	}
	was, found := v.queued[id]
	if v.queued[id] = was || anew; !found {
		v.queue = append(v.queue, id)
	}
}

// take adds up to most of the queue to a scope, or for 0 all. anew are those whose Active vports are to be read too.
func (v *vportState) take(seen fabric.Scope, most uint32) (scope, anew fabric.Scope) {
	if scope = seen.With(v.queue...); most != 0 && len(v.queue) > int(most) {
		scope = seen.With(v.queue[:most]...)
	}
	var ports []fabric.PortID
	v.queue = slices.DeleteFunc(v.queue, func(id fabric.PortID) bool {
		if scope.Has(id) {
			if v.queued[id] {
				ports = append(ports, id)
			}
			delete(v.queued, id)
		}
		return scope.Has(id)
	})
	return scope, fabric.Scope{}.With(ports...)
}

// isBusy reports whether a manager that runs once has to go on.
func (v *vportState) isBusy() bool { return len(v.queue) > 0 || v.switching.trial != nil }

// queueTraps takes the LID of a vport for that of its port.
func (l *loop) queueTraps(senders map[ib.LID]bool) {
	if !l.isMaster() || l.snapshot == nil {
		return
	}
	for lid, anew := range senders {
		if e := l.snapshot.EndpointByLID(lid); lid == 0 {
			l.vports.enqueue(l.snapshot.Local, anew)
		} else if e != fabric.NoEndpoint && l.snapshot.Port(e.Port).Virtualization.IsSupported() {
			l.vports.enqueue(e.Port, anew)
		}
	}
}

// sweepVPorts reports whether a sweep is due for the queue. That changes no link, so it is a partial one even while a device is silent.
func (l *loop) sweepVPorts() bool {
	v := &l.vports
	if !l.isMaster() || !l.published {
		return false
	}
	for _, id := range slices.Sorted(maps.Keys(v.unfinished)) {
		if retry := v.unfinished[id]; time.Now().After(retry.at) {
			v.enqueue(id, false)
			retry.wait = min(2*retry.wait, lastVPortRetry)
			v.unfinished[id] = vportRetry{time.Now().Add(retry.wait), retry.wait}
		}
	}
	if t := v.switching.trial; t.isRipe() {
		if id := l.fabric.FindPort(t.port.Node, t.port.Port); id != fabric.NoPort {
			v.enqueue(id, true)
		}
	}
	if len(v.queue) > 0 && l.isSettled() && !l.config.AlwaysSweepFully {
		l.discovery.partial, l.discovery.partialSuffices = discover.NewPartialSweep(l.client, l.fabric.Fabric), true
	}
	return len(v.queue) > 0
}

// lightSweepVPorts is a light sweep's part. It queues the ports whose trap has been lost.
func (l *loop) lightSweepVPorts(ctx context.Context) error {
	v := &l.vports
	ports := slices.Sorted(maps.Keys(v.guests))
	ports = slices.DeleteFunc(ports, func(id fabric.PortID) bool { return !l.published || !l.fabric.Port(id).Virtualization.IsOn() })
	for left := len(ports); left > 0; {
		v.swept %= len(ports)
		part := ports[v.swept:min(v.swept+min(vportsAtOnce, left), len(ports))]
		changed, err := discover.ChangedVPorts(ctx, l.client, l.fabric.Fabric, part, false)
		for _, id := range changed {
			v.enqueue(id, false)
		}
		if v.swept, left = v.swept+len(part), left-len(part); err != nil || !l.m.pending.isEmpty() {
			return err
		}
	}
	return nil
}

// observeVPorts adds the queue to what a turn has seen, and reads the vports of all that.
func (l *loop) observeVPorts(ctx context.Context, seen *observation, faults *fault.List) error {
	v, f := &l.vports, seen.Fabric
	var anew fabric.Scope
	if seen.scope, anew = v.take(seen.scope, l.config.Virtual.MaxPorts); l.config.Virtual.Mode == config.IgnoreVPorts {
		for _, p := range f.PortsIn(seen.scope) {
			p.Virtualization = nil
		}
		v.switching = switching{}
		return nil
	}
	defer l.insistDuringTrial()()
	v.switching.forgetReset(f, seen.scope)
	if err := discover.VPorts(ctx, l.client, f, seen.scope, discover.VPortOptions{Anew: anew}); err != nil {
		return err
	}
	// A GUID that seems to be in two places may have left one, whose trap is yet to come.
	all := v.guests.WithRivals(f, seen.scope)
	if err := discover.VPorts(ctx, l.client, f, all.Without(seen.scope), discover.VPortOptions{}); err != nil {
		return err
	}
	seen.scope = all
	return l.switchVirtualization(ctx, seen, faults)
}

// planAddresses plans the vports of a scope, and the LIDs. It reports false if those take a look at every port.
func (l *loop) planAddresses(settings *plan.Settings, scope fabric.Scope, faults *fault.List) bool {
	var found fault.List
	settings.Guests = settings.NextGuests(scope, l.routing.routes, l.registry.aliases, &found)
	if scope.IsEverything() {
		l.planLIDs(settings.Guests, &found)
	} else if next, changed, ok := settings.NewGuestLIDs(scope, l.routing.routes, l.lids.guests); !ok {
		settings.Guests = l.vports.guests
		return false
	} else if changed {
		l.lids.guid2lid, l.lids.saved = next, false
	}
	l.vports.guests, settings.LIDs, *faults = settings.Guests, l.lids.guid2lid, append(*faults, found...)
	l.lids.guestsChanged = l.lids.guests.Note(settings, scope) || l.lids.guestsChanged
	return true
}

// routeVPorts adds the LIDs of a scope's vports to the routes that stand. If that takes a new plan, they no longer do.
func (l *loop) routeVPorts(ctx context.Context, round *apply.Round, report *Report) error {
	r := &l.routing
	routes, ok := r.routes.WithVPorts(l.fabric, report.scope)
	if !ok {
		r.outdate()
	}
	if routes == r.routes {
		return nil
	}
	if moved, err := l.haveSwitchesMoved(ctx, l.fabric.Fabric, routes); moved || err != nil {
		round.Outdated = true
		return err
	}
	routed, err := round.Routes(ctx, routes, &l.config.Policy)
	if r.routes, r.routed = routes, routed; errors.Is(err, apply.ErrSwitchesLeftOut) {
		r.outdate()
		return nil
	}
	return err
}

// activateVPorts ends a round. cameUp are the ports with vports that it has made Active, which may show those only now.
func (l *loop) activateVPorts(ctx context.Context, round *apply.Round, cameUp []fabric.PortID) error {
	v, f := &l.vports, l.fabric
	if err := round.ActivateVPorts(ctx, l.routing.routes); err != nil {
		return err
	}
	if t := v.switching.trial; t != nil && t.began.IsZero() {
		t.began = time.Now()
	}
	changed, err := discover.ChangedVPorts(ctx, l.client, f.Fabric, slices.DeleteFunc(cameUp, func(id fabric.PortID) bool { return !f.InUse(id) }), true)
	for _, id := range changed {
		v.enqueue(id, false)
	}
	v.noteUnfinished(f.Fabric, round.Scope)
	l.queueSwitching(round.Scope)
	return err
}

func (v *vportState) noteUnfinished(f *fabric.Fabric, scope fabric.Scope) {
	next := map[fabric.PortID]vportRetry{}
	for id, retry := range v.unfinished {
		if !scope.Has(id) {
			next[id] = retry
		}
	}
	for id, p := range f.PortsIn(scope) {
		if virt := p.Virtualization; virt.IsSupported() && (virt.Incomplete || virt.Doubt != "" || v.guests[id] != nil && v.guests[id].Waits) {
			next[id] = cmp.Or(v.unfinished[id], vportRetry{time.Now().Add(firstVPortRetry), firstVPortRetry})
		}
	}
	v.unfinished = next
}

// comingUp has the ports of a scope that have vports, and are not in service yet.
func (l *loop) comingUp(scope fabric.Scope) (ports []fabric.PortID) {
	for id := range l.vports.guests {
		if scope.Has(id) && !l.fabric.InUse(id) {
			ports = append(ports, id)
		}
	}
	return ports
}

// onPorts has each member of a group under its physical port, and each of those once.
func (l *loop) onPorts(members iter.Seq2[ib.GUID, bool]) iter.Seq2[ib.GUID, bool] {
	if l.snapshot.NumVPorts() == 0 {
		return members
	}
	ports := map[ib.GUID]bool{}
	for guid, receives := range members {
		if e := l.snapshot.EndpointByGUID(guid); e.IsVirtual() {
			guid = l.snapshot.Port(e.Port).GUID
		}
		ports[guid] = ports[guid] || receives
	}
	return maps.All(ports)
}
