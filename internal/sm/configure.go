package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// configure plans and applies. It does so in two parts, addresses and then
// routes, so that routes rest on what devices have confirmed. It reports
// whether the links stayed as they were discovered.
func (l *loop) configure(ctx context.Context, f *fabric.Fabric, report *Report) (steady bool, err error) {
	faults := &report.Faults
	settings := &plan.Settings{Fabric: f, Policy: l.wanted.policy, Addresses: l.planLIDs(f, faults)}
	settings.AwaitsRoutes = l.config.Policy.Routing.MayUseLanes()
	l.writer.NoReregister = l.config.NoReregister && !l.registry.lost
	round := l.writer.Begin(f, faults)
	defer round.ReportDeclined()
	l.m.sa.AdoptAliases(f, l.lids.guid2lid)
	l.registry.aliases, l.registry.aliasVersion = l.m.sa.Aliases()
	for alias, port := range l.namedAliases(l.registry.aliases) {
		if l.wanted.base.Policy.Partitions.Names(alias) {
			faults.Add(fault.AliasMember, "port %v has the alias %v, and with it the partitions that the file gives that GUID", port, alias)
		}
	}
	linksChanged, err := round.Settings(ctx, settings, settings.PKeys(l.registry.aliases, faults))
	if err != nil || !f.Ports[f.Local].Ready {
		return false, err
	}
	if err := l.changeKeys(ctx, f, round, faults); err != nil {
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
	routed, err := l.route(ctx, settings, round, report)
	if err != nil {
		return false, err
	}
	// Publishing also takes the ports that have gone, or lost a key, out of their groups.
	l.publish(fabric.NewSnapshot(f))
	if err := round.Aliases(ctx, l.registry.aliases); err != nil {
		return false, err
	}
	if err := l.followGroups(ctx, round, true, faults); err != nil {
		return false, err
	}
	if err := round.ActivateEnds(ctx, func(id fabric.SwitchID) bool { return routed[id] }); err != nil {
		return false, err
	}
	l.publish(fabric.NewSnapshot(f))
	if report.WaitingLinks = len(round.WaitingLinks(settings)); report.WaitingLinks > 0 {
		faults.Add(fault.LinksWaiting, "links in service keep their MTU and VLs until they next train; weft status counts them, and ibportstate LID PORT reset trains one now")
	}
	return !linksChanged && !round.Outdated && !l.writer.Training(f), nil
}
