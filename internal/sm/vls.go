package sm

import (
	"context"
	"slices"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// settleVLs writes the VLs and the manager's service levels, if they had to wait for the routes to be planned.
func (l *loop) settleVLs(ctx context.Context, round *apply.Round, awaiting *plan.Settings) error {
	if !awaiting.AwaitsRoutes {
		return nil
	}
	settings := awaiting.WithPaths(l.routing.paths)
	if err := round.VLTables(ctx, settings); err != nil {
		return err
	}
	return round.ManagerSLs(ctx, settings)
}

// linksShortOfVLs are the links between switches that wait for more VLs, if that is what keeps a named engine from routing.
func (l *loop) linksShortOfVLs(settings *plan.Settings, round *apply.Round, routes *plan.Routes) []fabric.PortID {
	isNew := l.routing.routes == nil || routes.Proof != l.routing.routes.Proof
	if !settings.AwaitsRoutes || !isNew || engineFailures(routes) == 0 {
		return nil
	}
	trial := l.fabric.Clone()
	links := slices.DeleteFunc(round.WaitingLinks(settings), func(id fabric.PortID) bool {
		_, vls := settings.NextTraining(id)
		near := trial.Port(id)
		far := trial.Port(near.Peer)
		if !trial.IsInterSwitch(id) || vls <= min(near.Info.OperationalVLs, far.Info.OperationalVLs) {
			return true
		}
		near.Info.OperationalVLs, far.Info.OperationalVLs = vls, vls
		return false
	})
	if len(links) == 0 {
		return nil
	}
	routable, _ := l.findRoutable(trial)
	defer l.m.Heartbeat.Excuse(longestRouting)()
	if better, unsound := plan.Unicast(trial.Fabric, routable, &l.config.Policy, nil); unsound != nil || engineFailures(better) >= engineFailures(routes) {
		return nil
	}
	return links
}

func engineFailures(routes *plan.Routes) int {
	return len(routes.Faults) - len(routes.Faults.Without(fault.EngineGaveUp).Without(fault.CreditLoop).Without(fault.Withdrawn))
}
