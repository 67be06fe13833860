package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// configure plans and applies the report's scope. It does so in two parts, addresses and then
// routes, so that routes rest on what devices have confirmed. It reports
// whether the links stayed as they were discovered.
func (l *loop) configure(ctx context.Context, report *Report) (steady bool, err error) {
	f, scope, faults := l.fabric, report.scope, &report.Faults
	defer l.insistDuringTrial()()
	settings := &plan.Settings{Fabric: f.Fabric, Policy: l.wanted.policy, LIDs: l.lids.guid2lid, Guests: l.vports.guests}
	if !l.planAddresses(settings, scope, faults) {
		report.scope, scope = fabric.Everything, fabric.Everything
		l.findThrottled(scope, faults)
		l.planAddresses(settings, scope, faults)
	}
	if scope.IsEverything() {
		l.routing.outdate()
	}
	l.saveLIDs(faults)
	settings.AwaitsRoutes = l.config.Policy.Routing.MayUseVLs()
	l.writer.NoReregister = l.config.NoReregister && !l.registry.lost
	round := l.writer.Begin(f, scope, faults)
	defer round.ReportDeclined()
	l.m.sa.AdoptAliases(f.Fabric, scope, l.lids.guid2lid)
	l.takeAliases(scope)
	l.reportAliasMembers(scope, faults)
	linksChanged, err := round.Settings(ctx, settings, settings.PKeys(scope, l.registry.aliases, &l.wanted.layouts, faults))
	if err != nil || !f.Ready(f.Local) {
		return false, err
	}
	if err := round.VPorts(ctx, settings); err != nil {
		return false, err
	}
	if err := l.changeKeys(ctx, round, faults); err != nil {
		return false, err
	}
	if err := round.FDR10(ctx, l.config.Policy.Speeds.FDR10); err != nil {
		return false, err
	}
	if err := round.VLTables(ctx, settings); err != nil {
		return false, err
	}
	if err := round.ActivateInterSwitchLinks(ctx); err != nil {
		return false, err
	}
	if l.routing.stand() {
		if err := l.routeVPorts(ctx, round, report); err != nil {
			return false, err
		}
	}
	report.rerouted = !l.routing.stand()
	if err := l.route(ctx, settings, round, report); err != nil {
		return false, err
	}
	if report.rerouted {
		// A switch that would not take its routes is no longer ready, wherever it is.
		scope = fabric.Everything
	}
	// Publishing also takes the ports that have gone, or lost a key, out of their groups.
	l.publish(scope)
	if err := round.Aliases(ctx, l.registry.aliases); err != nil {
		return false, err
	}
	if err := l.followGroups(ctx, round, report.rerouted, faults); err != nil {
		return false, err
	}
	comingUp := l.comingUp(round.Scope)
	if err := round.ActivateEnds(ctx, func(id fabric.SwitchID) bool { return l.routing.routed[id] }); err != nil {
		return false, err
	}
	if err := l.activateVPorts(ctx, round, comingUp); err != nil {
		return false, err
	}
	l.publish(round.Scope)
	l.announced.waiting.Forget(round.Scope)
	for _, id := range round.WaitingLinks(settings) {
		l.announced.waiting[id] = true
	}
	if report.WaitingLinks = len(l.announced.waiting); report.WaitingLinks > 0 {
		faults.Add(fault.LinksWaiting, "links in service keep their MTU and VLs until they next train; weft status counts them, and weft port reset NODE:PORT trains one now")
	}
	return !linksChanged && !round.Outdated && !l.writer.Training(f.Fabric), nil
}
