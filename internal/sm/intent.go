package sm

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// intents is the loop's part in what operators have asked for.
type intents struct {
	// taken is what the last sweep as master went by, or nil before the first of a term.
	taken *kept
	// partitions stands in for a missing partition file.
	partitions keptPartitions
	// base is from, the configuration, with what is kept of the fabric where that says nothing. added is what policy has beyond it.
	from   *config.Config
	added  map[ib.PKey]intent.Partition
	base   *config.Config
	policy *plan.Policy
	// surveyed has the ports whose keys are in added, while the store has not been read in this term.
	surveyed map[ib.GUID]bool
}

// takeIntent is called in each of a master's sweeps, when the tables have been read and nothing has been written.
// It returns the ports that are wanted otherwise than in the sweep before.
func (l *loop) takeIntent(ctx context.Context, f *fabric.Fabric, seen fabric.Scope, faults *fault.List) (changed fabric.Scope) {
	if l.wanted.taken == nil {
		l.m.storeWorker.term.Add(1)
		l.wanted.added, l.wanted.surveyed, l.wanted.partitions = map[ib.PKey]intent.Partition{}, map[ib.GUID]bool{}, keptPartitions{store: l.m.Store}
		// A failure shows in what is kept. A store that has failed is being asked anyway, and is not waited for.
		if l.m.storeWorker.kept.Load().stateErr == nil {
			_ = l.m.storeWorker.send(ctx, &storeRequest{}, storePatience)
		}
	}
	select {
	case <-l.m.storeWorker.changed:
	default:
	}
	k := l.m.storeWorker.kept.Load()
	api := apiPartitions{current: k.state.Partitions, ever: k.everPartitions, isolated: k.everIsolated, known: k.term == l.m.storeWorker.term.Load()}
	was := l.wanted
	stale := l.takeBase(f, seen, api, faults) || was.taken == nil || was.taken.edition != k.edition
	if api.known {
		l.wanted.added, l.wanted.surveyed = k.state.Partitions, nil
		if k.stateErr != nil {
			faults.Add(fault.StoreDown, "partitions and drains stay as they are, and cannot be changed: %v", k.stateErr)
		}
	} else {
		stale = l.keepHeldKeys(f, seen, k.state) || stale
		faults.Add(fault.StoreDown, "the API's partitions are not known, so ports keep the keys that they hold and gain only the file's: %v",
			cmp.Or(k.stateErr, errStoreSlow))
	}
	if l.wanted.taken = k; stale {
		l.wanted.policy = &l.withAdded(l.wanted.base).Policy
	}
	l.routing.avoid.Drained = map[ib.NodePort]bool{}
	for place := range k.state.Drains {
		l.routing.avoid.Drained[ib.NodePort(place)] = true
	}
	switch {
	case !stale:
		return fabric.Scope{}
	case seen.IsEverything() || was.base != l.wanted.base || was.surveyed != nil || !api.known:
		return fabric.Everything
	default:
		return l.changedMembers(&was)
	}
}

// changedMembers is the scope of a change of the stored state. What it has beside partitions is a matter for the routes.
func (l *loop) changedMembers(was *intents) fabric.Scope {
	before, after := was.taken.state, l.wanted.taken.state
	guids := map[ib.GUID]bool{}
	for _, pair := range [...][2]intent.State{{before, after}, {after, before}} {
		for key, p := range pair[0].Partitions {
			others := pair[1].Partitions[key].Members
			for guid, terms := range p.Members {
				if other, found := others[guid]; !found || other != terms {
					guids[guid] = true
				}
			}
		}
	}
	if before.Partitions = after.Partitions; !before.Equal(after) {
		l.routing.outdate()
	}
	var ports []fabric.PortID
	for guid := range guids {
		ports = append(ports, l.snapshot.FindEnd(guid))
	}
	for port, table := range l.registry.aliases {
		if slices.ContainsFunc(table, func(alias ib.GUID) bool { return guids[alias] }) {
			ports = append(ports, l.snapshot.FindEnd(port))
		}
	}
	if was.policy.Partitions.IsOpen() != l.wanted.policy.Partitions.IsOpen() {
		return l.writer.Unfiltered(l.fabric.Fabric).With(ports...)
	}
	return fabric.Scope{}.With(ports...)
}

// takeBase reports whether base has changed.
func (l *loop) takeBase(f *fabric.Fabric, seen fabric.Scope, api apiPartitions, faults *fault.List) bool {
	last, local := cmp.Or(l.wanted.base, l.config).Policy, f.Port(f.Local)
	own := cmp.Or(local.Info.LID, l.lids.guid2lid[local.GUID].Base)
	addressing, partitions := last.Addressing(), l.wanted.partitions.follow(f, seen, own, l.config, api, faults)
	if seen.IsEverything() {
		addressing = keepAddressing(f, l.config, addressing, faults)
	}
	if l.wanted.from == l.config && addressing == last.Addressing() && partitions == last.Partitions {
		return false
	}
	l.wanted.from, l.wanted.base = l.config, new(*l.config)
	policy := &l.wanted.base.Policy
	policy.Prefix, policy.LMC, policy.LMCOnEnhancedPort0, policy.Partitions = addressing.Prefix, addressing.LMC, addressing.LMCOnEnhancedPort0, partitions
	return true
}

func (l *loop) withAdded(c *config.Config) *config.Config {
	if len(l.wanted.added) == 0 {
		return c
	}
	merged := *c
	merged.Policy.Partitions = c.Policy.Partitions.With(l.wanted.added)
	if c.Policy.QoSPolicy != nil {
		// Its warnings were given when it was loaded.
		merged.Policy.Partitions, _ = c.Policy.QoSPolicy.OverrideSLs(merged.Policy.Partitions)
	}
	return &merged
}

// keepHeldKeys stands in for a store that cannot be read. Its last copy may
// lack members, or have some that were taken out since, so the members are
// taken to be the ports in service that hold a key which the file does not
// give them. It reports whether it has found more.
func (l *loop) keepHeldKeys(f *fabric.Fabric, seen fabric.Scope, lastCopy intent.State) (more bool) {
	wasIsolated := lastCopy.Isolated()
	for id, p := range f.PortsIn(seen) {
		if !p.IsEnd || l.wanted.surveyed[p.GUID] || p.PKeys == nil || p.Peer != fabric.NoPort && f.Filters(p.Peer) && f.Port(p.Peer).PKeys == nil {
			continue
		}
		if l.wanted.surveyed[p.GUID] = true; seemsIsolated(f, id, wasIsolated[p.GUID]) {
			l.keepIsolated(p.GUID)
			more = true
		}
		if !f.InUse(id) {
			continue
		}
		byFile := l.wanted.base.Policy.Partitions.KeysOf(partition.Port{GUID: p.GUID, Type: f.NodeOf(id).Info.Type, IsManager: id == f.Local})
		for _, key := range f.UsableKeys(id) {
			first := key == p.PKeys[0]
			if key.SamePartition(ib.DefaultPKey) || slices.Contains(byFile, key) && (!first || key == byFile[0]) {
				continue
			}
			part, found := l.wanted.added[key.Partition()]
			if !found {
				// Hosts join their broadcast group again under a new master, so it is made unless it is known not to be wanted.
				was, known := lastCopy.Partitions[key.Partition()]
				ipoib := was.IPoIB || !known && l.wanted.base.Policy.Partitions.Find(key) == nil
				part = intent.Partition{Name: was.Name, IPoIB: ipoib, Members: map[ib.GUID]intent.Member{}}
				l.wanted.added[key.Partition()] = part
			}
			member := part.Members[p.GUID]
			part.Members[p.GUID], more = intent.Member{Full: member.Full || key.IsFull(), Index0: member.Index0 || first}, true
		}
	}
	return more
}

// seemsIsolated goes by the keys of a port in service, and otherwise by the store's last copy.
func seemsIsolated(f *fabric.Fabric, id fabric.PortID, byLastCopy bool) bool {
	if !f.InUse(id) {
		return byLastCopy
	}
	keys := f.UsableKeys(id)
	return !slices.Contains(keys, ib.DefaultPKey) && (byLastCopy || len(keys) > 1)
}

func (l *loop) keepIsolated(guid ib.GUID) {
	key := ib.DefaultPKey.Partition()
	if l.wanted.added[key].Members == nil {
		l.wanted.added[key] = intent.Partition{Members: map[ib.GUID]intent.Member{}}
	}
	l.wanted.added[key].Members[guid] = intent.Member{Isolated: true}
}

// followIntent prepares the sweep that a change of intent needs, and reports whether one is due.
func (l *loop) followIntent() (due bool) {
	if !l.isMaster() || l.wanted.taken == nil || l.wanted.taken.edition == l.m.storeWorker.kept.Load().edition {
		return false
	}
	l.sweepKnown()
	return true
}
