package sm

import (
	"context"
	"maps"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// configure plans and applies. It does so in two parts, addresses and then
// routes, so that routes rest on what devices have confirmed. It reports
// whether the links stayed as they were discovered.
func (l *loop) configure(ctx context.Context, f *fabric.Fabric, report *Report) (steady bool, err error) {
	faults := &report.Faults
	settings := &plan.Settings{Fabric: f, Policy: l.policy, Addresses: l.planLIDs(f, faults)}
	settings.AwaitsRoutes = l.config.Policy.Routing.MayUseLanes()
	l.writer.NoReregister = l.config.NoReregister && !l.lostRegistrations
	round := l.writer.Begin(f, faults)
	defer round.ReportDeclined()
	l.sa.AdoptAliases(f, l.book)
	l.aliases, l.aliasVersion = l.sa.Aliases()
	for alias, port := range l.namedAliases(l.aliases) {
		if l.base.Policy.Partitions.Names(alias) {
			faults.Add(fault.AliasMember, "port %v has the alias %v, and with it the partitions that the file gives that GUID", port, alias)
		}
	}
	linksChanged, err := round.Settings(ctx, settings, settings.PKeys(l.aliases, faults))
	if err != nil || !f.Ports[f.Local].Ready {
		return false, err
	}
	if err := l.changeKeys(ctx, f, round, faults); err != nil {
		return false, err
	}
	if err := round.FDR10(ctx, l.config.Policy.Speeds.FDR10); err != nil {
		return false, err
	}
	if err := round.Lanes(ctx, settings); err != nil {
		return false, err
	}
	if err := round.ActivateTrunks(ctx); err != nil {
		return false, err
	}
	routed, err := l.route(ctx, settings, round, report)
	if err != nil {
		return false, err
	}
	// Publishing also takes the ports that have gone, or lost a key, out of their groups.
	l.publish(fabric.NewSnapshot(f))
	if err := round.Aliases(ctx, l.aliases); err != nil {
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

// planLIDs stores the LIDs before any port is given one, so that a crash cannot forget one that is in use.
func (l *loop) planLIDs(f *fabric.Fabric, faults *fault.List) plan.Addresses {
	addresses := l.adaptive.lids(f, l.policy, l.book, l.reassign, faults)
	l.bookSaved = l.bookSaved && maps.Equal(l.book, addresses.Book)
	l.book, l.reassign = addresses.Book, false
	if err := l.saveBook(); err != nil {
		faults.Add(fault.StateFile, "cannot store the LIDs, so a port that is off at the next start may get another: %v", err)
	}
	return addresses
}

// loadBook leaves the book as it is if the store cannot be read.
func (l *loop) loadBook() error {
	book, damage, err := l.Store.LoadLIDs()
	l.faults.Add(damage)
	if l.bookUnread = err; err == nil {
		l.book = book
	}
	return err
}

func (l *loop) saveBook() (err error) {
	if l.bookUnread != nil {
		// What could not be read is not replaced, so that it can still be mended.
		return l.bookUnread
	}
	if !l.bookSaved && l.Store != nil {
		err = l.Store.SaveLIDs(l.book)
	}
	l.bookSaved = err == nil
	return err
}
