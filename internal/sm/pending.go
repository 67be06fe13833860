package sm

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// pending is what traps and commands have asked of the loop. Any goroutine may add to it, and the loop takes it.
type pending struct {
	// wake says that there is something. Any number of signals become one.
	wake chan struct{}
	mu   sync.Mutex
	pendingTraps
}

// pendingTraps are by the LID of their sender.
type pendingTraps struct {
	// links have reported a change of link, and descriptions one of their description.
	links, descriptions map[ib.LID]bool
	// everywhere asks for a full sweep.
	everywhere bool
}

// askLoop adds to what is pending, and cuts short what the loop may be waiting for.
func (m *Manager) askLoop(add func(*pendingTraps)) {
	p := &m.pending
	p.mu.Lock()
	if p.links == nil {
		p.links, p.descriptions = map[ib.LID]bool{}, map[ib.LID]bool{}
	}
	add(&p.pendingTraps)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
	m.requester.Urge()
}

func (p *pending) isEmpty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.links == nil
}

// takePending also forgets the signals that came with it.
func (l *loop) takePending() (taken pendingTraps) {
	p := &l.m.pending
	l.m.requester.Calm()
	select {
	case <-p.wake:
	default:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	taken, p.pendingTraps = p.pendingTraps, pendingTraps{}
	return taken
}

// followTraps asks the switches that have sent a trap, and repairs at once the routes
// that a loss has broken. It reports whether a sweep is due to do the rest.
func (l *loop) followTraps(ctx context.Context) (due bool, err error) {
	traps := l.takePending()
	due, err = l.followLinks(ctx, slices.Sorted(maps.Keys(traps.links)), traps.everywhere)
	switch {
	case len(traps.descriptions) == 0 || err != nil:
		return due, err
	case due || !l.isMaster() || !l.published:
		// A partial sweep would not read them.
		l.discovery.lookSuffices = false
		return true, nil
	default:
		return false, l.followDescriptions(ctx, traps.descriptions)
	}
}

func (l *loop) followDescriptions(ctx context.Context, senders map[ib.LID]bool) error {
	view := l.m.sa.View()
	var ports []fabric.PortID
	for lid := range senders {
		if id := view.ByLID(lid); id != fabric.NoPort {
			ports = append(ports, id)
		}
	}
	changed, err := discover.Descriptions(ctx, l.client, l.fabric, ports)
	if changed {
		l.publish(view.WithSwitches(l.fabric))
		l.postStatus(&l.m.Status().Report)
	}
	return err
}

func (l *loop) followLinks(ctx context.Context, lids []ib.LID, everywhere bool) (due bool, err error) {
	senders, allKnown := l.switchesAt(lids)
	if len(senders) == 0 {
		return everywhere || !allKnown, nil
	}
	l.beginCounting()
	look := discover.NewLook(l.client, l.fabric)
	l.discovery.look, l.discovery.lookSuffices = look, false
	l.m.requester.Hurry()
	defer func() {
		if l.m.requester.BePatient(true); due {
			l.fabric = look.Before()
		}
	}()
	if err := look.Ask(ctx, senders); err != nil {
		return false, err
	}
	if look.Lost && l.routing.routes.CanMend() {
		if err := l.repair(ctx, look.Fabric); err != nil {
			return false, err
		}
	}
	// Devices that were silent or doubled are not in the fabric as they are, so they are asked again.
	if everywhere || !allKnown || !l.announced.up || len(l.discovery.faults) > 0 || l.config.AlwaysSweepFully {
		return true, nil
	}
	err = look.Widen(ctx)
	if !look.Changed && !look.Doubtful {
		l.discovery.look, l.counting = nil, counting{}
		return false, err
	}
	l.discovery.lookSuffices = !look.Doubtful
	return true, err
}

// switchesAt reports whether every LID is a switch's, in a fabric that this manager is in charge of, or a left-out one's.
func (l *loop) switchesAt(lids []ib.LID) (switches []fabric.SwitchID, all bool) {
	view := l.m.sa.View()
	if !l.isMaster() || !l.published || view == nil {
		return nil, len(lids) == 0
	}
	all = true
	for _, lid := range lids {
		if id := view.ByLID(lid); id != fabric.NoPort && view.OnSwitch(id) {
			switches = append(switches, view.NodeOf(id).Switch)
		} else if !l.adaptive.isLeftOut(lid) {
			all = false
		}
	}
	return switches, all
}

// repair writes the unicast routes and nothing else. What goes wrong is for the sweep that follows to find and say.
func (l *loop) repair(ctx context.Context, f *fabric.Fabric) error {
	routable, ok := plan.FindRoutable(f)
	if !ok {
		return nil
	}
	routes, unsound := l.planRoutes(f, routable)
	if unsound != nil {
		return nil //nolint:nilerr // The sweep meets it again.
	}
	l.takeRoutes(routes)
	var faults fault.List
	_, err := l.writer.Begin(f, &faults).Routes(ctx, routes, &l.config.Policy)
	if err == nil && len(faults) == 0 {
		l.counting.mendedIn = time.Since(l.counting.began)
	}
	return ctx.Err()
}
