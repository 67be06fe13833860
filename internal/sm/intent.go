package sm

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/state"
)

// intents is the loop's part in what operators have asked for.
type intents struct {
	// taken is what the last sweep as master went by, or nil before the first of a term.
	taken *state.Kept
	// partitions stands in for a missing partition file.
	partitions keptPartitions
	// base is from, the configuration, with what is kept of the fabric where that says nothing. added is what policy has beyond it.
	from    *config.Config
	added   map[ib.PKey]intent.Partition
	base    *config.Config
	policy  *plan.Policy
	layouts plan.Layouts
	// guess is nil unless added comes from the ports.
	guess *guess
	ports portOrders
}

// takeIntent is called in each of a master's sweeps, when the tables have been read and nothing has been written.
// It returns the ports that are wanted otherwise than in the sweep before.
func (l *loop) takeIntent(ctx context.Context, f *fabric.Fabric, seen fabric.Scope, faults *fault.List) (changed fabric.Scope) {
	if l.wanted.taken == nil {
		l.m.state.Term.Add(1)
		l.wanted.guess, l.wanted.partitions = nil, keptPartitions{store: l.m.Store}
		l.wanted.ports.released = map[ib.NodePort]bool{}
	}
	local := f.Port(f.Local)
	own := cmp.Or(local.Info.LID, l.lids.guid2lid[local.GUID].Base)
	l.consultPeers(ctx, f, own)
	select {
	case <-l.m.state.Changed:
	default:
	}
	k := l.m.state.Kept()
	isRead := k.Term == l.m.state.Term.Load()
	api := apiPartitions{current: k.State.Partitions, ever: k.EverPartitions, isolated: k.EverIsolated, known: isRead && len(k.History.Awaited) == 0}
	was := l.wanted
	stale := l.takeBase(f, seen, own, api, faults) || was.taken == nil || was.taken.Edition != k.Edition
	if api.known {
		l.wanted.added, l.wanted.guess = k.State.Partitions, nil
	} else {
		if l.wanted.guess == nil {
			l.wanted.guess, seen = newGuess(), fabric.Everything
		}
		l.wanted.added = l.wanted.guess.added
		stale = l.wanted.guess.survey(f, seen, l.wanted.base.Policy.Partitions, k.State) || stale
	}
	if !isRead {
		faults.Add(fault.StoreDown, "the API's partitions are not known, so ports keep the keys that they hold and gain only the file's: %v",
			cmp.Or(k.StateErr, state.ErrSlow))
	} else if k.StateErr != nil {
		faults.Add(fault.StoreDown, "partitions and drains stay as they are, and cannot be changed: %v", k.StateErr)
	}
	if l.wanted.taken = k; stale {
		l.wanted.policy = &withAdded(l.wanted.base, l.wanted.added).Policy
	}
	regrouped := stale && was.taken != nil && haveOtherFlags(was.added, l.wanted.added)
	if regrouped {
		l.rejoinChangedGroups(withAdded(l.wanted.base, was.added), withAdded(l.wanted.base, l.wanted.added))
	}
	l.takePortOrders(cmp.Or(was.taken, k).State, k.State)
	l.routing.avoid.Drained = map[ib.NodePort]bool{}
	for place := range k.State.Drains {
		l.routing.avoid.Drained[ib.NodePort(place)] = true
	}
	switch {
	case !stale:
		return fabric.Scope{}
	case seen.IsEverything() || was.base != l.wanted.base || was.guess != nil || !api.known || regrouped:
		return fabric.Everything
	default:
		return l.changedMembers(&was)
	}
}

// changedMembers is the scope of a change of the stored state. What it has beside partitions is a matter for the routes.
func (l *loop) changedMembers(was *intents) fabric.Scope {
	before, after := was.taken.State, l.wanted.taken.State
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
	ports := l.vports.guests.PortsWith(guids)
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
func (l *loop) takeBase(f *fabric.Fabric, seen fabric.Scope, own ib.LID, api apiPartitions, faults *fault.List) bool {
	last := cmp.Or(l.wanted.base, l.config).Policy
	addressing, partitions := last.Addressing(), l.wanted.partitions.follow(f, seen, own, l.config, api, faults)
	if seen.IsEverything() {
		addressing = keepAddressing(f, l.config, addressing, faults)
	}
	if l.wanted.from == l.config && addressing == last.Addressing() && partitions == last.Partitions {
		return false
	}
	l.wanted.from, l.wanted.base = l.config, withKept(l.config, addressing, partitions)
	return true
}

func withKept(c *config.Config, addressing plan.Addressing, partitions *partition.Policy) *config.Config {
	base := *c
	policy := &base.Policy
	policy.Prefix, policy.LMC, policy.LMCOnEnhancedPort0, policy.Partitions = addressing.Prefix, addressing.LMC, addressing.LMCOnEnhancedPort0, partitions
	return &base
}

func haveOtherFlags(before, after map[ib.PKey]intent.Partition) bool {
	for key, p := range after {
		if was, found := before[key]; found && was.Flags != p.Flags {
			return true
		}
	}
	return false
}

func withAdded(c *config.Config, added map[ib.PKey]intent.Partition) *config.Config {
	if len(added) == 0 {
		return c
	}
	if !c.Policy.QoS {
		// As in the file, an SL counts only with the VLs that QoS sets up.
		added = maps.Clone(added)
		for key, p := range added {
			p.SL = 0
			added[key] = p
		}
	}
	merged := *c
	merged.Policy.Partitions = c.Policy.Partitions.With(added)
	if c.Policy.QoSPolicy != nil {
		// Its warnings were given when it was loaded.
		merged.Policy.Partitions, _ = c.Policy.QoSPolicy.OverrideSLs(merged.Policy.Partitions)
	}
	return &merged
}

// followIntent prepares the sweep that a change of intent needs, and reports whether one is due.
func (l *loop) followIntent() (due bool) {
	if !l.isMaster() || l.wanted.taken == nil || l.wanted.taken.Edition == l.m.state.Kept().Edition {
		return false
	}
	l.sweepKnown()
	return true
}
