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
func (l *loop) repairLosses(ctx context.Context, partial *discover.PartialSweep, senders []fabric.SwitchID, more func() []fabric.SwitchID) error {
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
			if repaired = partial.Losses; !partial.Foreign && l.repair(ctx, partial.Fabric) {
				l.counting.repairedIn = time.Since(began)
			}
		}
		if err := partial.Widen(ctx); err != nil || partial.Losses == before {
			return err
		}
	}
}

func (l *loop) unreadSwitches() []fabric.SwitchID {
	switches, _ := l.switchesInView(l.m.pending.takeUnread())
	return switches
}

func (l *loop) mutedSwitches() []fabric.SwitchID {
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
	partial := discover.NewPartialSweep(l.client, l.m.sa.View().Clone())
	partial.ReadOnly = true
	l.m.requester.SkipSlowAgents()
	return partial.Ask(ctx, senders) == nil && partial.Losses > 0
}

// repair writes the unicast routes and nothing else, and reports whether all went well.
// What goes wrong is for the sweep that follows to find and say.
func (l *loop) repair(ctx context.Context, f *fabric.Fabric) bool {
	routes, ok := l.planRepair(f)
	if !ok {
		return false
	}
	l.takeRoutes(routes)
	var faults fault.List
	_, err := l.writer.Begin(f, &faults).Routes(ctx, routes, &l.config.Policy)
	return err == nil && len(faults) == 0
}

func (l *loop) planRepair(f *fabric.Fabric) (*plan.Routes, bool) {
	routable, ok := plan.FindRoutable(f)
	switch {
	case ok && l.routing.routes.CanRepair():
		routes, unsound := l.planRoutes(f, routable)
		return routes, unsound == nil
	case ok && !l.config.Policy.Routing.NoFallback:
		// A named engine runs in the sweep that follows.
		return plan.RepairFirst(f, routable, l.routing.routes)
	}
	return nil, false
}

// overtaker repairs routes while a discovery is under way, which has only read so far.
type overtaker struct {
	l *loop
	// from is the fabric that the routes were last made for, or nil if there can be no repair.
	from *fabric.Fabric
	// partial has a copy of it, as the discovery goes by the original. It is nil until a trap comes.
	partial  *discover.PartialSweep
	asked    map[fabric.SwitchID]int
	restarts int
}

func (l *loop) newOvertaker() *overtaker {
	o := &overtaker{l: l, asked: map[fabric.SwitchID]int{}}
	if l.discovery.repairable && l.isMaster() && !l.m.Once && l.m.sa.View() != nil && l.routing.routes != nil {
		if o.from = l.fabric; l.discovery.partial != nil {
			o.from = l.discovery.partial.Fabric
		}
	}
	return o
}

// during runs a discovery, and reports whether that may have read a link before its loss.
func (o *overtaker) during(ctx context.Context, discovery func()) (outdated bool) {
	if o.from != nil && o.restarts < maxRestarts {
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
		o.partial = discover.NewPartialSweep(l.client, o.from.Clone())
		o.partial.ReadOnly, o.partial.AsksMuted = true, true
	}
	o.partial.Suspect(muted)
	losses := o.partial.Losses
	// The discovery meets the context's error too.
	_ = l.repairLosses(ctx, o.partial, senders, o.senders)
	if o.partial.Losses == losses {
		return false
	}
	// The sweep takes the LFTs over from there.
	copy(l.fabric.Switches, o.partial.Fabric.Switches)
	return true
}

func (o *overtaker) senders() []fabric.SwitchID {
	return slices.DeleteFunc(o.l.unreadSwitches(), func(id fabric.SwitchID) bool {
		o.asked[id]++
		return o.asked[id] > maxOvertakes
	})
}
