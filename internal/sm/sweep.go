package sm

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// discoveryState is what one discovery leaves for the next.
type discoveryState struct {
	// faults are those of the last.
	faults map[fault.Key]bool
	// unacknowledged says that it left a PortStateChange set.
	unacknowledged bool
	// partial is what has been asked since, or nil. If it suffices, the next asks only about new links.
	partial         *discover.PartialSweep
	partialSuffices bool
	planes          discover.Planes
	copies          copies
	lightSweeps     int
	// repairable says that the fabric is as the last turn published it, under the same configuration.
	repairable bool
	// muted has the switches whose traps have no route until the sweep has brought a link back into service.
	muted []ib.LID
	// yields counts the turns in a row that pending traps have cut short.
	yields int
}

// sweep observes the fabric and repairs it. Its only error is the context's.
func (l *loop) sweep(ctx context.Context) (report Report, err error) {
	for whole := false; !whole && err == nil; {
		l.beginCounting()
		config := l.config
		l.takeRequests()
		whole, err = l.aroundSlowAgents(ctx, func(ctx context.Context) error {
			l.discovery.repairable, config = l.published && l.config == config, l.config
			report, l.published, l.routing.multicast = Report{}, false, nil
			return l.turn(ctx, &report)
		})
		if !whole && err == nil {
			_, err = l.followTraps(ctx)
		}
	}
	l.m.seekLostTraps(l.discovery.muted)
	l.discovery.muted = nil
	l.discovery.copies.Learn(l.fabric)
	l.endCounting(&report)
	l.requestReview()
	return report, err
}

// takeRequests takes up whatever a sweep that begins now will serve.
func (l *loop) takeRequests() {
	if l.discovery.partialSuffices && l.m.latest.Load() == l.config {
		return
	}
	l.discovery.partialSuffices = false
	l.takePending()
	l.announced.serving = l.m.board.asked.Load()
	select {
	case <-l.m.commanded:
	default:
	}
	if l.m.reviewer.spent.Swap(false) && l.routing.routes != nil {
		l.routing.routes = l.routing.routes.Spent()
	}
	if latest := l.m.latest.Load(); latest != l.config {
		l.rejoinChangedGroups(l.withAdded(cmp.Or(l.wanted.base, l.config)), l.withAdded(latest))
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
	f, certain, err := l.observe(ctx, &report.Faults)
	if errors.Is(err, discover.ErrLocalPort) {
		report.Faults.Add(fault.Unreadable, "%v", err)
		return nil
	}
	if err != nil || l.refusePlanes(report) {
		return err
	}
	if local := &f.Ports[f.Local]; local.Num != 0 && !local.Info.IsUp() {
		// A link that the manager took down itself is no news for a while.
		if report.Waiting = !l.writer.Training(f); report.Waiting {
			report.Faults.Add(fault.LinkDown, "%s has no link; waiting for one (check its cable and the device at the other end)", f.PortName(f.Local))
		}
		l.fabric = f
		l.withdraw(unlinked)
		l.m.machine.LoseLink()
		return nil
	}
	lead, err := l.elect(ctx, f, &report.Faults)
	if err != nil {
		return err
	}
	previous := l.fabric
	l.fabric = f
	if !lead {
		report.Waiting = true
		return nil
	}
	if l.discovery.unacknowledged {
		l.m.RequestSweep()
	}
	f.WithoutMulticastTop = l.config.Policy.WithoutMulticastTop
	if err := discover.Tables(ctx, l.client, f, previous, &report.Faults); err != nil {
		return err
	}
	l.takeIntent(ctx, f, &report.Faults)
	if l.takeCopies(ctx, &report.Faults) {
		*report = Report{}
		return l.turn(ctx, report)
	}
	if err := l.judgeLinks(ctx, f, previous, &report.Faults); err != nil {
		return err
	}
	again, err := l.endAdaptive(ctx, f, &report.Faults)
	if err != nil {
		return err
	}
	if again {
		*report = Report{}
		return l.turn(ctx, report)
	}
	steady, err := l.configure(ctx, f, report)
	if err == nil {
		err = l.finishAdaptive(ctx, f, &report.Faults)
	}
	if certain && steady && !report.Faults.Blocks() {
		id := l.firstOutOfService(f)
		if report.Up = id == fabric.NoPort; !report.Up {
			report.Faults.Add(fault.NotActive, "%s is not in service: it is %v", f.PortName(id), f.Ports[id].Info.State)
		}
	} else if certain && steady && !report.Faults.Without(fault.LIDsExhausted).Blocks() {
		report.OutOfLIDs = l.firstOutOfService(f) == fabric.NoPort
	}
	return err
}

// observe discovers the fabric. Something newly amiss may be a cable in
// motion or a device that is busy, so it gets a second discovery.
// The result is certain unless that found something new again.
func (l *loop) observe(ctx context.Context, faults *fault.List) (f *fabric.Fabric, certain bool, err error) {
	var found fault.List
	options := discover.Options{Renumber: l.lids.reassign, ReadOnly: l.deferring(), Unsure: !l.isMaster(), Names: l.config.NodeNames, Planes: &l.discovery.planes}
	if options.Identities = l.identities(); l.isMaster() {
		options.Previous, options.LeftOut = l.fabric, l.adaptive.leftOut
	}
	if l.discovery.partial != nil {
		options.Earlier = l.discovery.partial.Fabric
	}
	if l.discovery.partialSuffices {
		options.Known = options.Earlier
	}
	urgent := l.newOvertaker()
	l.discovery.partial, l.discovery.partialSuffices, l.discovery.repairable = nil, false, false
	for looks := 0; looks < 2 && !certain; options.Earlier, options.Known = f, nil {
		l.forgetRoutes(options.Known == nil)
		outdated := urgent.during(ctx, func() { f, found, err = discover.Fabric(ctx, l.client, options) })
		if err != nil {
			return nil, false, err
		}
		if outdated {
			continue
		}
		if options.Known != nil {
			certain = len(found) == 0 && !discover.HasDeadLink(f)
			continue
		}
		looks, certain = looks+1, true
		keys := make(map[fault.Key]bool, len(found))
		for _, each := range found {
			keys[each.Key()], certain = true, certain && l.discovery.faults[each.Key()]
		}
		l.discovery.faults = keys
	}
	*faults = append(*faults, found...)
	// If this manager comes to lead, it has those to clear, or they would hide the next change.
	l.discovery.unacknowledged = slices.ContainsFunc(f.Switches, func(sw fabric.Switch) bool {
		return sw.Info.PortStateChange && !options.Acknowledges(&f.Nodes[sw.Node].Info, &sw.Info)
	})
	l.learnKeys(f, faults)
	l.planDetours(f)
	return f, certain, nil
}

// firstOutOfService is a port that keeps the subnet from being up, or fabric.NoPort.
// It passes over those that found no LID, and their links.
func (l *loop) firstOutOfService(f *fabric.Fabric) fabric.PortID {
	lacksLID := func(id fabric.PortID) bool {
		return id != fabric.NoPort && f.Ports[f.EndOf(id)].IsEnd && l.lids.guid2lid[f.Ports[f.EndOf(id)].GUID].Base == 0
	}
	for id, p := range f.AllPorts() {
		// A manager with no neighbour has no subnet.
		linked := p.Peer != fabric.NoPort || id == f.Local && p.Num != 0
		if (linked && f.LinkState(id) != ib.StateActive || p.IsEnd && !p.Ready) && !lacksLID(id) && !lacksLID(p.Peer) {
			return id
		}
	}
	return fabric.NoPort
}
