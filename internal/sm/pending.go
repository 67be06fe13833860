package sm

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// pending is what traps and commands have asked of the loop. Any goroutine may add to it, and the loop takes it.
type pending struct {
	// atWork is false while the loop waits for a task.
	atWork atomic.Bool
	// wake says that there is something. Any number of signals become one.
	wake chan struct{}
	// commanded says that another manager has changed the election's state.
	commanded chan struct{}
	mu        sync.Mutex
	pendingTraps
	// unread holds the senders of link traps that no repair has asked. A full sweep leaves them here, to be overtaken for.
	unread map[ib.LID]bool
	// muted holds the switches to ask whether they have sent one that was lost.
	muted map[ib.LID]bool
	// retrains are the ports to reset. Each channel takes one answer.
	retrains map[ib.NodePort]chan error
}

// pendingTraps are by the LID of their sender.
type pendingTraps struct {
	// links have reported a change of link, descriptions one of their description, and hosts any other of their own port.
	links, descriptions, hosts map[ib.LID]bool
	// vports have reported a change of one, and with true of more than its state.
	vports map[ib.LID]bool
	// everywhere asks for a full sweep.
	everywhere bool
}

// askLoop adds to what is pending, and cuts short what the loop may be waiting for.
func (m *Manager) askLoop(asked pendingTraps) {
	p := &m.pending
	p.mu.Lock()
	p.links, p.descriptions, p.unread = union(p.links, asked.links), union(p.descriptions, asked.descriptions), union(p.unread, asked.links)
	p.hosts, p.everywhere = union(p.hosts, asked.hosts), p.everywhere || asked.everywhere
	p.vports = union(p.vports, nil)
	for lid, anew := range asked.vports {
		p.vports[lid] = p.vports[lid] || anew
	}
	p.mu.Unlock()
	if len(asked.links) > 0 {
		m.requester.Alert()
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
	m.requester.Urge()
}

// seekLostTraps has the loop ask those switches soon.
func (m *Manager) seekLostTraps(lids []ib.LID) {
	if len(lids) == 0 {
		return
	}
	time.AfterFunc(mutedDelay, func() {
		p := &m.pending
		p.mu.Lock()
		p.muted = union(p.muted, nil)
		for _, lid := range lids {
			p.muted[lid] = true
		}
		p.mu.Unlock()
		m.requester.Alert()
		m.askLoop(pendingTraps{})
	})
}

// union adds to a set that may be nil. The result is not.
func union(set, more map[ib.LID]bool) map[ib.LID]bool {
	if set == nil {
		set = map[ib.LID]bool{}
	}
	maps.Copy(set, more)
	return set
}

// takeUnread leaves the senders pending as well, since a repair does not do all that their traps call for.
func (p *pending) takeUnread() []ib.LID { return p.take(&p.unread) }

func (p *pending) takeMuted() []ib.LID { return p.take(&p.muted) }

func (p *pending) take(set *map[ib.LID]bool) []ib.LID {
	p.mu.Lock()
	defer p.mu.Unlock()
	lids := slices.Sorted(maps.Keys(*set))
	*set = nil
	return lids
}

// hasLinks reports whether each of those switches has a link trap pending.
func (p *pending) hasLinks(lids []ib.LID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !slices.ContainsFunc(lids, func(lid ib.LID) bool { return !p.links[lid] })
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
	l.m.pending.takeUnread()
	traps := l.takePending()
	l.queueTraps(traps.vports)
	due, err = l.followLinks(ctx, slices.Sorted(maps.Keys(traps.links)), slices.Sorted(maps.Keys(traps.hosts)), traps.everywhere)
	switch {
	case len(traps.descriptions) == 0 || err != nil:
		return due, err
	case due || !l.isMaster() || !l.published:
		// A partial sweep would not read them.
		l.discovery.partialSuffices = false
		return true, nil
	default:
		return false, l.followDescriptions(ctx, traps.descriptions)
	}
}

func (l *loop) followDescriptions(ctx context.Context, senders map[ib.LID]bool) error {
	var ports []fabric.PortID
	for lid := range senders {
		ports = append(ports, l.snapshot.ByLID(lid))
	}
	scope := fabric.Scope{}.With(ports...)
	changed, err := discover.Descriptions(ctx, l.client, l.fabric.Fabric, scope)
	if changed {
		l.publish(scope)
		l.repostStatus()
	}
	return err
}

func (l *loop) followLinks(ctx context.Context, lids, hosts []ib.LID, everywhere bool) (due bool, err error) {
	senders, allKnown := l.switchesAt(lids)
	muted, _ := l.switchesAt(l.m.pending.takeMuted())
	ports, areHosts := l.hostsAt(hosts)
	everywhere = everywhere || !areHosts
	if len(senders)+len(muted)+len(ports) == 0 {
		return everywhere || !allKnown, nil
	}
	l.beginCounting()
	partial := discover.NewPartialSweep(l.client, l.fabric.Fabric)
	partial.Suspect(muted)
	l.discovery.partial, l.discovery.partialSuffices = partial, false
	defer l.m.requester.WaitForSlowAgents(true)
	if err := l.repairLosses(ctx, l.fabric, partial, senders, l.unreadSwitches); err != nil {
		return false, err
	}
	if err := partial.AskHosts(ctx, fabric.Scope{}.With(ports...)); err != nil {
		return false, err
	}
	if partial.Losses > 0 {
		l.m.seekLostTraps(partial.Muted())
	} else {
		l.discovery.muted = append(l.discovery.muted, partial.Muted()...)
	}
	unsure := !l.knowsAll() || l.config.AlwaysSweepFully
	if everywhere || !allKnown || unsure && (len(senders) > 0 || partial.Changed()) {
		return true, nil
	}
	if !partial.Changed() && !partial.Incomplete {
		l.discovery.partial, l.counting = nil, counting{}
		return false, nil
	}
	l.discovery.partialSuffices = !partial.Incomplete
	return true, nil
}

// knowsAll reports whether the last sweep left everything up. Devices that were silent or doubled are not in the fabric as
// they are, and an M_Key that was held back goes only to ports that the sweep has asked.
func (l *loop) knowsAll() bool { return l.isSettled() && len(l.discovery.faults) == 0 }

func (l *loop) isSettled() bool {
	return l.announced.up && l.published && !l.m.keys.unshared && l.m.keys.unsaved.IsZero()
}

// sweepKnown has the next sweep ask no device what it is, if the fabric is as the last one left it.
func (l *loop) sweepKnown() {
	if l.knowsAll() {
		l.discovery.partial, l.discovery.partialSuffices = discover.NewPartialSweep(l.client, l.fabric.Fabric), true
	}
}

// hostsAt reports whether every LID is that of a host which runs no manager. One that does is a matter for an election.
func (l *loop) hostsAt(lids []ib.LID) (ports []fabric.PortID, all bool) {
	if !l.isMaster() || !l.knowsAll() {
		return nil, len(lids) == 0
	}
	for _, lid := range lids {
		id := l.snapshot.ByLID(lid)
		if id == fabric.NoPort || id == l.snapshot.Local || l.snapshot.OnSwitch(id) || l.snapshot.Port(id).Info.CapMask.Has(mad.CapIsSM) {
			return nil, false
		}
		ports = append(ports, id)
	}
	return ports, true
}

// switchesAt reports whether every LID is a switch's, in a fabric that this manager is in charge of, or a left-out one's.
func (l *loop) switchesAt(lids []ib.LID) (switches []fabric.NodeID, all bool) {
	if !l.isMaster() || !l.published || l.m.sa.View() == nil {
		return nil, len(lids) == 0
	}
	return l.switchesInView(lids)
}

func (l *loop) switchesInView(lids []ib.LID) (switches []fabric.NodeID, all bool) {
	view := l.m.sa.View()
	all = true
	for _, lid := range lids {
		if id := view.ByLID(lid); id != fabric.NoPort && view.OnSwitch(id) {
			switches = append(switches, view.Port(id).Node)
		} else if !l.adaptive.isLeftOut(lid) {
			all = false
		}
	}
	return switches, all
}
