package sm

import (
	"cmp"
	"context"
	"errors"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// discoveryState is what one discovery leaves for the next.
type discoveryState struct {
	// faults are those of the last.
	faults fault.List
	// unacknowledged says that it left a PortStateChange set.
	unacknowledged bool
	// partial is what has been asked since, or nil. If it suffices, the next turn goes on from there.
	partial         *discover.PartialSweep
	partialSuffices bool
	// before is the fabric as it was when partial began, with its switches' tables as they are. It is nil once there is a newer.
	before *fabric.Fabric
	// switches are those of before. The array is used again, as a new one for each trap would keep the collector busy.
	switches    []fabric.Switch
	planes      discover.Planes
	copies      copies
	lightSweeps int
	// wasFlagged says that the last of those found a PortStateChange.
	wasFlagged bool
	// cutShort counts those that have ended at a flag whose trap had come, since one reached every switch or led to a full sweep.
	cutShort int
	// repairable says that the fabric is as the last turn published it, under the same configuration.
	repairable bool
	// muted has the switches whose traps have no route until the sweep has brought a link back into service.
	muted []ib.LID
	// yields counts the turns in a row that pending traps have cut short.
	yields int
}

// sweep observes the fabric and repairs it. Its only error is the context's.
func (l *loop) sweep(ctx context.Context) (report Report, err error) {
	l.wanted.ports.written = map[ib.NodePort]error{}
	for whole := false; !whole && err == nil; {
		l.beginCounting()
		config := l.config
		l.takeRequests()
		whole, err = l.aroundSlowAgents(ctx, func(ctx context.Context) error {
			l.discovery.repairable, config = l.published && l.config == config, l.config
			report, l.published = Report{scope: fabric.Everything}, false
			return l.turn(ctx, &report)
		})
		if !whole && err == nil {
			_, err = l.followTraps(ctx)
		}
	}
	l.m.seekLostTraps(l.discovery.muted)
	l.discovery.muted = nil
	if l.fabric != nil {
		l.discovery.copies.Learn(l.fabric.Fabric, report.scope)
	}
	l.endCounting(&report)
	l.requestReview()
	if len(l.vports.queue) > 0 && report.isFinal() {
		l.schedule.ask(taskTraps, time.Now())
	}
	return report, err
}

// takeRequests takes up whatever a sweep that begins now will serve.
func (l *loop) takeRequests() {
	if l.discovery.partialSuffices && l.m.latest.Load() == l.config {
		return
	}
	l.discovery.partialSuffices = false
	l.schedule.sweeping()
	l.queueTraps(l.takePending().vports)
	l.announced.serving = l.m.board.asked.Load()
	select {
	case <-l.m.pending.commanded:
	default:
	}
	if l.m.reviewer.spent.Swap(false) && l.routing.routes != nil {
		l.routing.routes = l.routing.routes.Spent()
	}
	if latest := l.m.latest.Load(); latest != l.config {
		l.rejoinChangedGroups(withAdded(cmp.Or(l.wanted.base, l.config), l.wanted.added), withAdded(latest, l.wanted.added))
		if latest.Priority != l.config.Priority {
			l.election.urged = time.Time{}
		}
		l.config = latest
	}
}

func (l *loop) turn(ctx context.Context, report *Report) error {
	if l.m.machine.State() == ib.SMNotActive && !l.m.machine.IsUnfit() {
		report.Faults.Add(fault.OtherMaster, "inactive until a manager says to stand by, as with: sminfo -s 3 LID 4")
		l.withdraw(inactive)
		report.Waiting = true
		return nil
	}
	if err := l.takeOver(ctx); err != nil {
		return err
	}
	seen, err := l.observe(ctx, &report.Faults)
	if errors.Is(err, discover.ErrLocalPort) {
		report.Faults.Add(fault.Unreadable, "%v", err)
		return nil
	}
	if err != nil || l.refusePlanes(report) {
		return err
	}
	f := seen.Fabric
	if local := f.Port(f.Local); local.Num != 0 && !local.Info.IsUp() {
		// A link that the manager took down itself is not reported for a while.
		if report.Waiting = !l.writer.Training(f); report.Waiting {
			report.Faults.Add(fault.LinkDown, "%s has no link; waiting for one (check its cable and the device at the other end)", f.PortName(f.Local))
		}
		l.fabric, l.discovery.before = seen.InForce, nil
		l.withdraw(unlinked)
		l.m.machine.LoseLink()
		return nil
	}
	if l.seekMaster(ctx, f) {
		*report = Report{scope: fabric.Everything}
		return l.turn(ctx, report)
	}
	lead, err := l.elect(ctx, f, seen.scope, &report.Faults)
	if err != nil {
		return err
	}
	if l.fabric == nil {
		// A term has begun.
		seen.previous, seen.scope = nil, fabric.Everything
	}
	if l.fabric, l.discovery.before = seen.InForce, nil; !lead {
		report.Waiting = true
		return nil
	}
	again, err := l.lead(ctx, &seen, report)
	if again {
		*report = Report{scope: fabric.Everything}
		return l.turn(ctx, report)
	}
	return err
}

// lead is the rest of a master's turn. It reports whether the fabric has to be discovered again.
func (l *loop) lead(ctx context.Context, seen *observation, report *Report) (again bool, err error) {
	f, faults := seen.Fabric, &report.Faults
	if l.discovery.unacknowledged {
		l.m.RequestSweep()
	}
	f.WithoutMulticastTop = l.config.Policy.WithoutMulticastTop
	if err := discover.Tables(ctx, l.client, f, seen.previous, seen.scope, seen.rediscovered, faults); err != nil {
		return false, err
	}
	if err := l.observeVPorts(ctx, seen, faults); err != nil {
		return false, err
	}
	scope := seen.scope.Union(l.takeIntent(ctx, f, seen.scope, faults))
	if l.takeCopies(ctx, faults) || l.findCopiesOfGuests(seen.scope) {
		return true, nil
	}
	if err := l.judgeLinks(ctx, seen, faults); err != nil {
		return false, err
	}
	if again, err = l.setPorts(ctx, false, faults); again || err != nil {
		return again && err == nil, err
	}
	if again, err = l.endAdaptive(ctx, faults); again || err != nil {
		return again, err
	}
	report.scope, report.partial, report.rediscovered = l.widen(scope), !seen.scope.IsEverything(), seen.rediscovered
	l.findThrottled(report.scope, faults)
	steady, err := l.configure(ctx, report)
	if err == nil {
		err = l.finishAdaptive(ctx, faults)
	}
	if err == nil {
		if again, err = l.setPorts(ctx, true, faults); again {
			// The next turn would not find what has happened only once.
			l.faults.Add(*faults)
			return err == nil, err
		}
	}
	if seen.certain && steady && !faults.Blocks() {
		id := l.firstOutOfService(report.scope)
		if report.Up = id == fabric.NoPort; !report.Up {
			faults.Add(fault.NotActive, "%s is not in service: it is %v", f.PortName(id), f.Port(id).Info.State)
		}
	} else if seen.certain && steady && !faults.Without(fault.LIDsExhausted).Blocks() {
		report.OutOfLIDs = l.firstOutOfService(report.scope) == fabric.NoPort
	}
	return false, err
}

// widen is the scope to plan and apply. A small one needs the LIDs to stay as they are, and the VLs too.
func (l *loop) widen(scope fabric.Scope) fabric.Scope {
	r, f := &l.routing, l.fabric.Fabric
	scope = f.WithPeers(l.vports.guests.WithRivals(f, scope.Union(l.changedAliases())))
	if l.m.keys.unshared || !r.routes.Reach(f, scope, l.lids.guid2lid) {
		return fabric.Everything
	}
	if !r.avoided.Equal(&r.avoid) || !r.routes.AreHeld(f, scope) {
		r.outdate()
	}
	if !r.stand() && l.config.Policy.Routing.MayUseVLs() {
		return fabric.Everything
	}
	return scope
}

// firstOutOfService is a port that keeps the subnet from being up, or fabric.NoPort.
// It passes over those that found no LID, and their links.
func (l *loop) firstOutOfService(scope fabric.Scope) fabric.PortID {
	f := l.fabric
	lacksLID := func(id fabric.PortID) bool {
		return id != fabric.NoPort && f.Port(f.EndOf(id)).IsEnd && l.lids.guid2lid[f.Port(f.EndOf(id)).GUID].Base == 0
	}
	for id, p := range f.PortsIn(scope) {
		// A manager with no neighbour has no subnet.
		linked := p.Peer != fabric.NoPort || id == f.Local && p.Num != 0
		if (linked && f.LinkState(id) != ib.StateActive || p.IsEnd && !f.Ready(id)) && !lacksLID(id) && !lacksLID(p.Peer) {
			return id
		}
	}
	return fabric.NoPort
}
