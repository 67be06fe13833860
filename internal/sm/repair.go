package sm

import (
	"context"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

const (
	// maxRestarts is how often repairs may outdate one turn's discovery, before it is left to finish.
	maxRestarts = 4
	// maxOvertakes is how often one switch's traps may interrupt it.
	maxOvertakes = 8
	// mutedDelay keeps the search for lost traps, which may ask every switch, from holding up what one lost cable calls for.
	mutedDelay = 50 * time.Millisecond
)

// repairLosses asks the senders of traps, and repairs the routes until no more losses turn up. more gives those that have sent one since.
func (l *loop) repairLosses(ctx context.Context, f *fabric.InForce, partial *discover.PartialSweep, senders []fabric.NodeID, more func() []fabric.NodeID) error {
	defer l.m.requester.SkipSlowAgentsAfresh()()
	began := time.Now()
	for repaired := partial.Losses; ; senders = more() {
		before := repaired
		if err := partial.Ask(ctx, senders); err != nil {
			return err
		}
		if partial.Losses > repaired {
			// Cables that are lost together cost one repair.
			if err := partial.Ask(ctx, more()); err != nil {
				return err
			}
			if repaired = partial.Losses; !partial.Foreign && l.repair(ctx, f) {
				l.counting.repairedIn = time.Since(began)
			}
		}
		if err := partial.Widen(ctx); err != nil || partial.Losses == before {
			return err
		}
	}
}

func (l *loop) unreadSwitches() []fabric.NodeID {
	switches, _ := l.switchesInView(l.m.pending.takeUnread())
	return switches
}

func (l *loop) mutedSwitches() []fabric.NodeID {
	switches, _ := l.switchesInView(l.m.pending.takeMuted())
	return switches
}

// hasLostInterSwitchLink asks the senders of traps whether a link between switches is Down. It changes nothing, and so may interrupt writes.
func (l *loop) hasLostInterSwitchLink(ctx context.Context) bool {
	if l.m.sa.View() == nil {
		return false
	}
	senders := l.unreadSwitches()
	if len(senders) == 0 {
		return false
	}
	partial := discover.NewPartialSweep(l.client, l.m.sa.View().Fabric.Clone())
	partial.ReadOnly = true
	l.m.requester.SkipSlowAgents()
	return partial.Ask(ctx, senders) == nil && partial.Losses > 0
}

// repair writes the unicast routes and nothing else, and reports whether all went well.
// What goes wrong is for the sweep that follows to find and say.
func (l *loop) repair(ctx context.Context, f *fabric.InForce) bool {
	routes, ok := l.planRepair(f)
	if !ok {
		return false
	}
	l.takeRoutes(routes)
	var faults fault.List
	_, err := l.writer.Begin(f, fabric.Scope{}, &faults).Routes(ctx, routes, &l.config.Policy)
	return err == nil && len(faults) == 0
}

func (l *loop) planRepair(f *fabric.InForce) (*plan.Routes, bool) {
	routable, ok := l.findRoutable(f)
	switch {
	case ok && l.routing.routes.CanRepair():
		routes, unsound := l.planRoutes(f.Fabric, routable)
		return routes, unsound == nil
	case ok && !l.config.Policy.Routing.NoFallback:
		// A named engine runs in the sweep that follows.
		return plan.RepairFirst(f.Fabric, routable, l.routing.routes)
	}
	return nil, false
}

// overtaker repairs routes while a discovery is under way, which has only read so far.
type overtaker struct {
	l *loop
	// previous is what the discovery takes the tables from, or nil if there can be no repair.
	previous *fabric.Fabric
	// partial works on a copy of the loop's fabric, as the discovery may go by the original. Both are nil until a trap comes.
	partial  *discover.PartialSweep
	repaired *fabric.InForce
	asked    map[fabric.NodeID]int
	restarts int
}

func (l *loop) newOvertaker(previous *fabric.Fabric) *overtaker {
	o := &overtaker{l: l, asked: map[fabric.NodeID]int{}}
	if l.discovery.repairable && l.isMaster() && !l.m.Once && l.m.sa.View() != nil && l.routing.routes != nil {
		o.previous = previous
	}
	return o
}

// during runs a discovery, and reports whether that may have read a link before its loss.
func (o *overtaker) during(ctx context.Context, discovery func()) (outdated bool) {
	if o.previous != nil && o.restarts < maxRestarts {
		defer o.l.m.requester.OvertakeWith(func() bool {
			outdated = o.overtake(ctx) || outdated
			return outdated
		})()
	}
	if discovery(); outdated {
		o.restarts++
	}
	return outdated
}

// overtake reports whether a link between switches has been lost.
func (o *overtaker) overtake(ctx context.Context) bool {
	l, senders, muted := o.l, o.senders(), o.l.mutedSwitches()
	if len(senders)+len(muted) == 0 {
		return false
	}
	if o.partial == nil {
		o.repaired = l.fabric.Clone()
		o.partial = discover.NewPartialSweep(l.client, o.repaired.Fabric)
		o.partial.ReadOnly, o.partial.AsksMuted = true, true
	}
	o.partial.Suspect(muted)
	losses := o.partial.Losses
	// The discovery meets the context's error too.
	_ = l.repairLosses(ctx, o.repaired, o.partial, senders, o.senders)
	if o.partial.Losses == losses {
		return false
	}
	// The sweep takes the LFTs over from there.
	for _, sw := range o.repaired.Switches {
		if node, known := o.previous.FindNode(o.repaired.Node(sw.Node).Info.NodeGUID); known && o.previous.Node(node).Switch != fabric.NoSwitch {
			o.previous.Switches[o.previous.Node(node).Switch] = sw
		}
	}
	return true
}

func (o *overtaker) senders() []fabric.NodeID {
	return slices.DeleteFunc(o.l.unreadSwitches(), func(id fabric.NodeID) bool {
		o.asked[id]++
		return o.asked[id] > maxOvertakes
	})
}
