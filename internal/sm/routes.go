package sm

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"weft/internal/apply"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// routingState is the loop's plan of this term's routes.
type routingState struct {
	// routes is nil before the first. reviewDue says that it has not been reviewed.
	routes    *plan.Routes
	reviewDue bool
	// paths are the VLs and SLs of those routes.
	paths *plan.Paths
	// multicast is nil while there are no routes to hang trees on.
	multicast *plan.Multicast
	// routed has the switches that hold them.
	routed map[fabric.SwitchID]bool
	// avoid is what routes are to keep off, and avoided what these do.
	avoid, avoided plan.Avoid
}

// stand reports whether the routes and trees have been written, and nothing that they go by has changed since.
func (r *routingState) stand() bool { return r.multicast != nil }

// outdate has the next sweep plan them again.
func (r *routingState) outdate() { r.multicast = nil }

// reviewer is what the loop shares with the goroutine that audits its repairs.
type reviewer struct {
	// routes is filled by the loop, and holds the newest only.
	routes chan *plan.Routes
	// spent asks the loop for a full routing.
	spent atomic.Bool
}

// route plans, proves and writes the unicast routes. Those that stand stay as they are.
func (l *loop) route(ctx context.Context, settings *plan.Settings, round *apply.Round, report *Report) error {
	f, r := l.fabric, &l.routing
	if r.stand() {
		l.counting.origin = cmp.Or(l.counting.origin, plan.Kept)
		report.Routes, report.Faults = *r.routes, append(report.Faults, r.routes.Faults...)
		r.multicast.Recheck(f.Fabric, report.scope)
		return l.settleVLs(ctx, round, settings)
	}
	r.routed = nil
	f.MarkClashingLIDs()
	for mayRaise := true; ; {
		routable, ok := l.findRoutable(f)
		if !ok {
			return l.settleVLs(ctx, round, settings)
		}
		routes, unsound := l.planRoutes(f.Fabric, routable)
		if links := l.linksShortOfVLs(settings, round, routes); mayRaise && len(links) > 0 {
			if err := round.RaiseVLs(ctx, settings, links); err != nil {
				return err
			}
			mayRaise = false
			continue
		}
		if unsound != nil {
			report.Faults = append(report.Faults, routes.Faults...)
			report.Faults.Add(fault.UnsoundRoutes, "there are no sound new routes, and the old ones stay: %v", unsound)
			if routes.CanRepair() && l.routing.routes.CanRepair() {
				l.routing.routes = l.routing.routes.Spent()
			}
			return l.settleVLs(ctx, round, settings)
		}
		if !report.rediscovered {
			if moved, err := l.haveSwitchesMoved(ctx, f.Fabric, routes); moved || err != nil {
				round.Outdated = true
				return err
			}
		}
		l.takeRoutes(routes)
		if err := l.settleVLs(ctx, round, settings); err != nil {
			return err
		}
		routed, err := round.Routes(ctx, routes, &l.config.Policy)
		if !errors.Is(err, apply.ErrSwitchesLeftOut) {
			report.Routes, report.Faults = *routes, append(report.Faults, routes.Faults...)
			r.multicast, r.routed, r.avoided = plan.NewMulticast(f.Fabric, routes), routed, r.avoid
			return err
		}
	}
}

// haveSwitchesMoved asks those that are to get other routes whether they are still where the last discovery found them.
func (l *loop) haveSwitchesMoved(ctx context.Context, f *fabric.Fabric, routes *plan.Routes) (bool, error) {
	var changing []fabric.SwitchID
	for at, id := range routes.Switches {
		if held, want := f.Switches[id].LFT.Entries, routes.LFTs[at]; len(held) != len(want) || &held[0] != &want[0] {
			changing = append(changing, id)
		}
	}
	return discover.Moved(ctx, l.client, f, changing)
}

func (l *loop) findRoutable(f *fabric.InForce) (plan.Routable, bool) {
	routable, ok := plan.FindRoutable(f, &l.routing.avoid)
	if ok {
		policy := *l.wanted.policy
		policy.Predecessor = l.copying.takeover.routes
		routable.KeepAbsentHosts(f.Fabric, &policy, l.routing.routes)
	}
	return routable, ok
}

// longestRouting is when a watchdog takes an engine to be stuck.
const longestRouting = time.Hour

func (l *loop) planRoutes(f *fabric.Fabric, routable plan.Routable) (*plan.Routes, error) {
	defer l.m.Heartbeat.Excuse(longestRouting)()
	return l.adaptive.unicast(f, routable, l.routingPolicy(), l.routing.routes)
}

// takeRoutes makes routes the ones that the next are planned from.
func (l *loop) takeRoutes(routes *plan.Routes) {
	if l.counting.origin != plan.New && routes.Origin != plan.Kept || l.counting.origin == "" {
		l.counting.origin = routes.Origin
	}
	l.routing.reviewDue = l.routing.reviewDue || l.routing.routes == nil || routes.Proof != l.routing.routes.Proof
	l.copying.takeover.routes = nil
	l.routing.routes, l.routing.paths, l.routing.multicast = routes, plan.NewPaths(routes.Graph, routes.VLs), nil
}

// requestReview replaces the routes that are waiting for one, if any.
func (l *loop) requestReview() {
	if !l.routing.reviewDue || l.routing.routes == nil {
		return
	}
	select {
	case <-l.m.reviewer.routes:
	default:
	}
	l.m.reviewer.routes <- l.routing.routes
	l.routing.reviewDue = false
}

// rebalanceAfter is how long a loss must last before it can cost a full routing. A cable that flaps or a switch that reboots is back by then.
const rebalanceAfter = 3 * time.Minute

// review runs beside the loop, so that the full audit of one repair does not delay the next.
func (m *Manager) review(ctx context.Context) error {
	latest := new(plan.Routes)
	var settled <-chan time.Time
	for {
		var anew bool
		select {
		case <-ctx.Done():
			return ctx.Err()
		case routes := <-m.reviewer.routes:
			if routes.Drift() != latest.Drift() {
				settled = time.After(rebalanceAfter)
			}
			latest = routes
			if err := routes.Review(); err != nil {
				var faults fault.List
				faults.Add(fault.UnsoundRoutes, "repaired routes failed the full audit, and are made anew: %v", err)
				fault.NewLog(m.Log).Add(faults)
				anew = true
			}
		case <-settled:
			anew = m.View() != nil && latest.Lags()
		}
		if anew {
			m.reviewer.spent.Store(true)
			m.RequestSweep()
		}
	}
}
