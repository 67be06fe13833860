package sm

import (
	"context"
	"errors"
	"slices"

	"weft/internal/apply"
	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/partition"
	"weft/internal/route/audit"
	"weft/internal/sa"
	"weft/internal/store"
	"weft/internal/subnet"
)

// registryState is the loop's part in what hosts have registered with the SA.
type registryState struct {
	// aliases are the GUID tables, by physical port, that the ports' were planned with. storedAliases are the store's.
	aliases, storedAliases map[ib.GUID][]ib.GUID
	aliasVersion           uint64
	// dumpDue says that registrations may have changed since they were stored.
	dumpDue, dumpFailed bool
	// lost says that those to be restored were damaged, so hosts must register again whatever is configured.
	lost bool
}

// followGroups plans, proves and writes the trees of the groups that changed, or of all.
func (l *loop) followGroups(ctx context.Context, round *apply.Round, all bool, faults *fault.List) error {
	changed := l.m.sa.TakeGroups(all)
	if l.routing.multicast == nil || len(changed) == 0 && !slices.Contains(l.routing.multicast.Due, true) && !all {
		return nil
	}
	groups, room := make([]plan.Group, len(changed)), l.fabric.MaxMLIDs()
	for i, group := range changed {
		if int(group.MLID-ib.MinMulticastLID) >= room && len(group.Members) > 0 {
			faults.Add(fault.MLIDsExhausted, "a switch that came later has room for only %d groups, and does not forward the others", room)
		}
		groups[i] = plan.Group{MLID: group.MLID, SL: group.SL, Members: l.onPorts(group.All)}
	}
	var badTree *audit.TreeError
	var loop *audit.ForwardingLoopError
	switch err := l.routing.multicast.Update(groups); {
	case err == nil:
	case errors.As(err, &badTree) || errors.As(err, &loop):
		faults.Add(fault.UnsoundRoutes, "the multicast trees failed their audit, and the old ones stay: %v", err)
		l.routing.multicast = nil
		return nil
	default:
		faults.Add(fault.MulticastLoop, "the multicast trees and the routes together can deadlock: %v", err)
	}
	return round.Multicast(ctx, l.routing.multicast)
}

// followRegistry writes what hosts have asked for since the last time. Joins
// that arrive meanwhile make up the next batch. It reports whether a sweep is due.
func (l *loop) followRegistry(ctx context.Context) (bool, error) {
	l.registry.dumpDue = true
	if l.m.sa.View() == nil || !l.published {
		return false, nil
	}
	var faults fault.List
	scope, planned := l.changedAliases(), l.registry.aliases
	l.takeAliases(scope)
	for id, p := range l.fabric.PortsIn(scope) {
		if !slices.Equal(l.namedAliases(id, planned[p.GUID]), l.namedAliases(id, l.registry.aliases[p.GUID])) {
			// The sweep has to find them changed.
			l.registry.aliases, l.registry.aliasVersion = planned, 0
			l.sweepKnown()
			return true, nil
		}
	}
	round := l.writer.Begin(l.fabric, scope, &faults)
	if err := round.Aliases(ctx, l.registry.aliases); err != nil {
		return false, err
	}
	if err := l.followGroups(ctx, round, false, &faults); err != nil {
		return false, err
	}
	l.publish(scope)
	round.ReportDeclined()
	l.faults.Add(faults)
	return faults.Blocks() || round.Outdated, nil
}

// rejoinChangedGroups has the members of a partition whose groups change join
// again, since a host keeps the SL, MTU and Q_Key that it was told when it joined.
func (l *loop) rejoinChangedGroups(old, next *config.Config) {
	if l.fabric == nil {
		return
	}
	all := old.SA.DisableMulticast != next.SA.DisableMulticast || old.SA.MaxRate != next.SA.MaxRate
	changed := map[ib.PKey]bool{}
	for _, p := range next.Policy.Partitions.Partitions {
		was := old.Policy.Partitions.Find(p.Key)
		changed[p.Key] = all || was != nil && slices.ContainsFunc(was.Groups, func(before partition.Group) bool {
			return slices.ContainsFunc(p.Groups, func(now partition.Group) bool { return now.MGID == before.MGID && now != before })
		})
	}
	for id, p := range l.fabric.AllPorts() {
		if slices.ContainsFunc(slices.Concat(p.PKeys, l.vports.guests[id].Keys()), func(key ib.PKey) bool { return changed[key.Partition()] }) {
			l.writer.Unregister(l.fabric.Fabric, id)
		}
	}
}

// publish is for a fabric whose ports differ from those last published only within a scope.
func (l *loop) publish(scope fabric.Scope) {
	l.published, l.snapshot = true, l.snapshot.Next(l.fabric, scope)
	r, w := &l.routing, &l.wanted
	l.m.sa.Publish(&sa.View{Rules: &l.config.SA, View: subnet.View{
		Snapshot: l.snapshot, Policy: w.policy, Routes: r.routes, Paths: r.paths, Avoid: r.avoid, LIDMap: l.lids.guid2lid, Aliases: l.registry.aliases, Guests: l.vports.guests,
		OtherManagers: l.election.otherManagers(l.config), File: w.base.Policy.Partitions, KeptIn: w.partitions.keptIn(),
		Intent: w.taken.State, Guessed: w.guess != nil, Copies: l.discovery.copies.LeftOut(),
	}})
}

// dumpRegistry stores the registrations if they have changed. Only a master has any worth keeping.
func (l *loop) dumpRegistry() {
	l.saveAliases()
	l.saveGuests()
	if !l.registry.dumpDue || !l.config.DumpsSA() || l.m.sa.View() == nil {
		return
	}
	err := store.Dir(l.config.DumpDir).SaveSA(l.m.sa.Dump())
	if l.registry.dumpDue = err != nil; l.registry.dumpDue && !l.registry.dumpFailed {
		l.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store the SA's registrations: " + err.Error()}})
	}
	l.registry.dumpFailed = err != nil
}

// restoreRegistry comes before the first sweep. A damaged file is only among
// the faults: hosts register again, and a subnet must not stay down for it.
func (l *loop) restoreRegistry() (fault.List, error) {
	text, err := l.config.ReadSAFile()
	if text == "" {
		return nil, err
	}
	faults, err := l.m.sa.Restore(l.config.SAFile, text)
	if err != nil {
		faults.Add(fault.StateFile, "%v; nothing is restored, and %s", err, store.KeepCopy(l.config.SAFile))
	}
	return faults, nil
}
