package sm

import (
	"slices"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// linksShortOfVLs are the links between switches that wait for more VLs, if that is what keeps a named engine from routing.
func (l *loop) linksShortOfVLs(settings *plan.Settings, round *apply.Round, routes *plan.Routes) []fabric.PortID {
	isNew := l.routing.routes == nil || routes.Proof != l.routing.routes.Proof
	if !settings.AwaitsRoutes || !isNew || engineFailures(routes) == 0 {
		return nil
	}
	trial := settings.Fabric.Clone()
	links := slices.DeleteFunc(round.WaitingLinks(settings), func(id fabric.PortID) bool {
		_, vls := settings.NextTraining(id)
		near := &trial.Ports[id]
		far := &trial.Ports[near.Peer]
		if !trial.IsInterSwitch(id) || vls <= min(near.Info.OperationalVLs, far.Info.OperationalVLs) {
			return true
		}
		near.Info.OperationalVLs, far.Info.OperationalVLs = vls, vls
		return false
	})
	if len(links) == 0 {
		return nil
	}
	routable, _ := plan.FindRoutable(trial)
	defer l.m.Heartbeat.Excuse(longestRouting)()
	if better, unsound := plan.Unicast(trial, routable, &l.config.Policy, nil); unsound != nil || engineFailures(better) >= engineFailures(routes) {
		return nil
	}
	return links
}

func engineFailures(routes *plan.Routes) int {
	return len(routes.Faults) - len(routes.Faults.Without(fault.EngineGaveUp).Without(fault.CreditLoop).Without(fault.Withdrawn))
}
