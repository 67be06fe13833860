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
func (l *loop) repairLosses(ctx context.Context, look *discover.Look, senders []fabric.SwitchID, more func() []fabric.SwitchID) error {
	defer l.m.requester.HurryAfresh()()
	began := time.Now()
	for repaired := look.Losses; ; senders = more() {
		before := repaired
		if err := look.Ask(ctx, senders); err != nil {
			return err
		}
		if look.Losses > repaired {
			// Cables that are lost together cost one repair.
			if err := look.Ask(ctx, more()); err != nil {
				return err
			}
			if repaired = look.Losses; l.repair(ctx, look.Fabric) {
				l.counting.mendedIn = time.Since(began)
			}
		}
		if err := look.Widen(ctx); err != nil || look.Losses == before {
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

// hasLostTrunk asks the senders of traps whether a link between switches is Down. It changes nothing, and so may interrupt writes.
func (l *loop) hasLostTrunk(ctx context.Context) bool {
	if l.m.sa.View() == nil {
		return false
	}
	senders := l.unreadSwitches()
	if len(senders) == 0 {
		return false
	}
	look := discover.NewLook(l.client, l.m.sa.View().Clone())
	look.ReadOnly = true
	l.m.requester.Hurry()
	return look.Ask(ctx, senders) == nil && look.Losses > 0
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
	case ok && l.routing.routes.CanMend():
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
	// look has a copy of it, as the discovery goes by the original. It is nil until a trap comes.
	look     *discover.Look
	asked    map[fabric.SwitchID]int
	restarts int
}

func (l *loop) newOvertaker() *overtaker {
	o := &overtaker{l: l, asked: map[fabric.SwitchID]int{}}
	if l.discovery.repairable && l.isMaster() && !l.m.Once && l.m.sa.View() != nil && l.routing.routes.CanMend() {
		if o.from = l.fabric; l.discovery.look != nil {
			o.from = l.discovery.look.Fabric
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
	if o.look == nil {
		o.look = discover.NewLook(l.client, o.from.Clone())
		o.look.ReadOnly, o.look.AsksMuted = true, true
	}
	o.look.Suspect(muted)
	losses := o.look.Losses
	// The discovery meets the context's error too.
	_ = l.repairLosses(ctx, o.look, senders, o.senders)
	if o.look.Losses == losses {
		return false
	}
	// The sweep takes the LFTs over from there.
	copy(l.fabric.Switches, o.look.Fabric.Switches)
	return true
}

func (o *overtaker) senders() []fabric.SwitchID {
	return slices.DeleteFunc(o.l.unreadSwitches(), func(id fabric.SwitchID) bool {
		o.asked[id]++
		return o.asked[id] > maxOvertakes
	})
}
