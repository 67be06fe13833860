package sm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/intent"
	"weft/internal/partition"
	"weft/internal/plan"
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
	// polled is when changes last made way for a poll.
	polled time.Time
	copies copies
}

// takeIntent is called in each of a master's sweeps, when the tables have been read and nothing has been written.
func (l *loop) takeIntent(ctx context.Context, f *fabric.Fabric, faults *fault.List) {
	if l.taken == nil {
		l.keeper.term.Add(1)
		l.added, l.surveyed, l.partitions = map[ib.PKey]intent.Partition{}, map[ib.GUID]bool{}, keptPartitions{store: l.Store}
		// A failure shows in what is kept. A store that has failed is being asked anyway, and is not waited for.
		if l.keeper.kept.Load().stateErr == nil {
			_ = l.keeper.send(ctx, &errand{}, storePatience)
		}
	}
	select {
	case <-l.keeper.changed:
	default:
	}
	k := l.keeper.kept.Load()
	api := apiPartitions{current: k.state.Partitions, ever: k.everPartitions, isolated: k.everIsolated, known: k.term == l.keeper.term.Load()}
	stale := l.takeBase(f, api, faults) || l.taken == nil || l.taken.edition != k.edition
	if api.known {
		l.added, l.surveyed = k.state.Partitions, nil
		if k.stateErr != nil {
			faults.Add(fault.StoreDown, "partitions and drains stay as they are, and cannot be changed: %v", k.stateErr)
		}
	} else {
		stale = l.keepHeldKeys(f, k.state) || stale
		faults.Add(fault.StoreDown, "the API's partitions are not known, so ports keep the keys that they hold and gain only the file's: %v",
			cmp.Or(k.stateErr, errStoreSlow))
	}
	if l.taken = k; stale {
		l.policy = &l.withAdded(l.base).Policy
	}
	markDrains(f, k.state)
}

// takeBase reports whether base has changed.
func (l *loop) takeBase(f *fabric.Fabric, api apiPartitions, faults *fault.List) bool {
	last := cmp.Or(l.base, l.config).Policy
	addressing, partitions := keepAddressing(f, l.config, last.Addressing(), faults), l.partitions.follow(f, l.config, api, faults)
	if l.from == l.config && addressing == last.Addressing() && partitions == last.Partitions {
		return false
	}
	l.from, l.base = l.config, new(*l.config)
	policy := &l.base.Policy
	policy.Prefix, policy.LMC, policy.LMCOnEnhancedPort0, policy.Partitions = addressing.Prefix, addressing.LMC, addressing.LMCOnEnhancedPort0, partitions
	return true
}

func (l *loop) withAdded(c *config.Config) *config.Config {
	if len(l.added) == 0 {
		return c
	}
	merged := *c
	merged.Policy.Partitions = c.Policy.Partitions.With(l.added)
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
func (l *loop) keepHeldKeys(f *fabric.Fabric, lastCopy intent.State) (more bool) {
	wasIsolated := lastCopy.Isolated()
	for id, p := range f.AllPorts() {
		if !p.IsEnd || l.surveyed[p.GUID] || p.PKeys == nil || p.Peer != fabric.NoPort && f.Filters(p.Peer) && f.Ports[p.Peer].PKeys == nil {
			continue
		}
		if l.surveyed[p.GUID] = true; seemsIsolated(f, id, wasIsolated[p.GUID]) {
			l.keepIsolated(p.GUID)
			more = true
		}
		if !f.InUse(id) {
			continue
		}
		byFile := l.base.Policy.Partitions.KeysOf(partition.Port{GUID: p.GUID, Type: f.NodeOf(id).Info.Type, IsManager: id == f.Local})
		for _, key := range f.UsableKeys(id) {
			first := key == p.PKeys[0]
			if key.SamePartition(ib.DefaultPKey) || slices.Contains(byFile, key) && (!first || key == byFile[0]) {
				continue
			}
			part, found := l.added[key.Partition()]
			if !found {
				// Hosts join their broadcast group again under a new master, so it is made unless it is known not to be wanted.
				was, known := lastCopy.Partitions[key.Partition()]
				ipoib := was.IPoIB || !known && l.base.Policy.Partitions.Find(key) == nil
				part = intent.Partition{Name: was.Name, IPoIB: ipoib, Members: map[ib.GUID]intent.Member{}}
				l.added[key.Partition()] = part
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
	if l.added[key].Members == nil {
		l.added[key] = intent.Partition{Members: map[ib.GUID]intent.Member{}}
	}
	l.added[key].Members[guid] = intent.Member{Isolated: true}
}

// followIntent prepares the sweep that a change of intent needs, and reports whether one is due.
// If the fabric is as the last sweep left it, that one asks no device what it is.
func (l *loop) followIntent(ctx context.Context) (due bool, err error) {
	if !l.leading || l.taken == nil || l.taken.edition == l.keeper.kept.Load().edition {
		return false, nil
	}
	// Only a port that has been asked can be given a key.
	if !l.up || !l.published || len(l.doubts) > 0 || l.keys.unshared {
		return true, nil
	}
	// Changes in quick succession must not put the polls off for ever.
	if interval := l.pollInterval(); interval > 0 && time.Since(l.polled) > interval {
		l.polled = time.Now()
		if due, err := l.poll(ctx); due || err != nil {
			return due, err
		}
	}
	l.look, l.lookSuffices = discover.NewLook(l.client, l.fabric), true
	return true, nil
}
