package sm

import (
	"context"
	"errors"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// route plans, proves and writes the unicast routes, and returns the switches that hold them.
func (l *loop) route(ctx context.Context, settings *plan.Settings, round *apply.Round, report *Report) (map[fabric.SwitchID]bool, error) {
	f := settings.Fabric
	f.DoubtClashingLIDs()
	for {
		routable, ok := plan.FindRoutable(f)
		if !ok {
			return nil, l.settleLanes(ctx, round, settings)
		}
		routes, unsound := plan.Unicast(f, routable, &l.config.Policy, l.routes)
		if unsound != nil {
			report.Faults = append(report.Faults, routes.Faults...)
			report.Faults.Add(fault.UnsoundRoutes, "there are no sound new routes, and the old ones stay: %v", unsound)
			if routes.CanMend() && l.routes.CanMend() {
				l.routes = l.routes.Unmendable()
			}
			return nil, l.settleLanes(ctx, round, settings)
		}
		l.takeRoutes(routes)
		if err := l.settleLanes(ctx, round, settings); err != nil {
			return nil, err
		}
		routed, err := round.Routes(ctx, routes, &l.config.Policy)
		if !errors.Is(err, apply.ErrSwitchesLeftOut) {
			report.Routes, report.Faults = *routes, append(report.Faults, routes.Faults...)
			l.multicast = plan.NewMulticast(f, routes)
			return routed, err
		}
	}
}

// takeRoutes makes routes the ones that the next are planned from.
func (l *loop) takeRoutes(routes *plan.Routes) {
	if l.origin != plan.New && routes.Origin != plan.Kept || l.origin == "" {
		l.origin = routes.Origin
	}
	l.reviewDue = l.reviewDue || l.routes == nil || routes.Proof != l.routes.Proof
	l.routes, l.paths = routes, plan.NewPaths(routes.Graph, routes.Lanes)
}

// requestReview replaces the routes that are waiting for one, if any.
func (l *loop) requestReview() {
	if !l.reviewDue || l.routes == nil {
		return
	}
	select {
	case <-l.toReview:
	default:
	}
	l.toReview <- l.routes
	l.reviewDue = false
}

// review runs beside the loop, so that the full audit of one repair does not delay the next.
func (m *Manager) review(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case routes := <-m.toReview:
			if err := routes.Review(); err != nil {
				var faults fault.List
				faults.Add(fault.UnsoundRoutes, "mended routes failed the full audit, and are made anew: %v", err)
				fault.NewLog(m.Log).Add(faults)
				m.reviewFailed.Store(true)
				m.RequestSweep()
			}
		}
	}
}
