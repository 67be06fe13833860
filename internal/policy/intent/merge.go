package intent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
)

// Merge has the changes of both. If neither has seen the other's change of an entry, a removal from a partition wins,
// and then the lesser membership; conflicts says where. Follow has to come next, as values may differ from their stamps.
func (v Versioned) Merge(other Versioned) (merged Versioned, conflicts []string) {
	switch {
	case v.History.Covers(other.History):
		return v, nil
	case other.History.Covers(v.History):
		return other, nil
	}
	m := merger{sides: [2]Versioned{v, other}}
	if m.run(true); m.State.checkSize() != nil {
		m.run(false)
		m.conflicts = append(m.conflicts, "the other side's additions do not fit, and are dropped")
	}
	slices.Sort(m.conflicts)
	return m.Versioned, m.conflicts
}

type merger struct {
	sides [2]Versioned
	Versioned
	conflicts []string
	// gains has the partitions that each side alone has given to a GUID.
	gains map[ib.GUID][2]ib.PKey
}

// run leaves out whatever of the other side's could take more room, unless withTheirs is set.
func (m *merger) run(withTheirs bool) {
	own, theirs := m.sides[0].History, m.sides[1].History
	m.State, m.conflicts, m.gains = emptyState(), nil, map[ib.GUID][2]ib.PKey{}
	m.History = History{seen: maps.Clone(own.seen), stamps: map[entry]stamp{}, found: own.found, chose: !withTheirs, Roster: Roster{
		Union(own.Managers, theirs.Managers), Union(own.Awaited, theirs.Awaited), own.Unread, own.Conflicts,
	}}
	m.History.AddConflicts(theirs.Conflicts...)
	for by, counter := range theirs.seen {
		m.History.seen[by] = max(m.History.seen[by], counter)
	}
	for e, s := range own.stamps {
		if !withTheirs && theirs.stamps[e].sum != 0 && (s.sum == 0 || e.kind == jobEntry) {
			m.keep(e, 0)
		} else {
			m.mergeEntry(e)
		}
	}
	for e := range theirs.stamps {
		if _, both := own.stamps[e]; !both && withTheirs {
			m.mergeEntry(e)
		}
	}
	for guid, keys := range m.gains {
		if keys[0] != 0 && keys[1] != 0 {
			m.conflicts = append(m.conflicts, fmt.Sprintf("%v was put in partition %v on one side and in %v on the other, and is in both", guid, min(keys[0], keys[1]), max(keys[0], keys[1])))
		}
	}
	m.State.tidy(m.sides[0].State, m.sides[1].State)
	for key := range m.State.Partitions {
		if m.joinsStrangers(key) {
			m.conflicts = append(m.conflicts, fmt.Sprintf("partition %v was made anew, and has other members from each side, which now reach each other", key))
		}
	}
}

// joinsStrangers reports whether a key may have been given to two tenants: one side has defined it, and each has members that the other lacks.
func (m *merger) joinsStrangers(key ib.PKey) bool {
	var defined bool
	var adds [2]bool
	for side := range m.sides {
		own, other := &m.sides[side], &m.sides[1-side]
		s, has := own.History.stamps[entry{kind: partitionEntry, key: key}]
		defined = defined || has && !other.History.hasSeen(s)
		for guid := range m.State.Partitions[key].Members {
			_, isThere := other.State.Partitions[key].Members[guid]
			adds[side] = adds[side] || !isThere
		}
	}
	return defined && adds[0] && adds[1]
}

func (m *merger) mergeEntry(e entry) {
	var stamps [2]stamp
	// isNew says that the other side has not seen this side's stamp.
	var has, isNew [2]bool
	for side := range m.sides {
		stamps[side], has[side] = m.sides[side].History.stamps[e]
		isNew[side] = has[side] && !m.sides[1-side].History.hasSeen(stamps[side])
	}
	winner := 0
	switch a, b := stamps[0], stamps[1]; {
	case !has[0] && !isNew[1] || !has[1] && !isNew[0]:
		// One side has seen it, and removed it since.
		return
	case isNew[0] != isNew[1]:
		if isNew[1] {
			winner = 1
		}
		if keys := m.gains[e.guid]; e.kind == memberEntry && stamps[winner].sum != 0 && stamps[1-winner].sum == 0 {
			keys[winner] = max(keys[winner], e.key)
			m.gains[e.guid] = keys
		}
	case b.sum == 0 && a.sum != 0 || (a.sum == 0) == (b.sum == 0) && cmp.Or(cmp.Compare(b.by, a.by), cmp.Compare(b.counter, a.counter)) > 0:
		winner = 1
	}
	m.keep(e, winner)
	// Neither is new if earlier merges have picked one each.
	if isNew[0] == isNew[1] && stamps[0] != stamps[1] {
		m.History.chose = true
		if stamps[0].sum != stamps[1].sum {
			m.settle(e, stamps[winner].sum == 0)
		}
	}
}

// keep takes one side's last change of an entry.
func (m *merger) keep(e entry, side int) {
	s := m.sides[side].History.stamps[e]
	if m.History.stamps[e] = s; s.sum != 0 {
		m.State.take(e, m.sides[side].State)
	}
}

// settle follows changes of one entry on both sides.
func (m *merger) settle(e entry, removed bool) {
	var text string
	switch e.kind {
	case memberEntry:
		if text = fmt.Sprintf("%v was taken out of partition %v on one side and put in on the other, and is out", e.guid, e.key); !removed {
			a, b := m.sides[0].State.Partitions[e.key].Members[e.guid], m.sides[1].State.Partitions[e.key].Members[e.guid]
			m.State.Partitions[e.key].Members[e.guid] = Member{Full: a.Full && b.Full, Index0: a.Index0 && b.Index0, Isolated: a.Isolated || b.Isolated}
			text = fmt.Sprintf("%v was put in partition %v on other terms on each side, and has the lesser", e.guid, e.key)
		}
	case partitionEntry:
		text = fmt.Sprintf("partition %v was defined on both sides, and is called %q", e.key, m.State.Partitions[e.key].Name)
		if m.sides[0].State.Partitions[e.key].Flags != m.sides[1].State.Partitions[e.key].Flags {
			text += "; one side's MTU, rate and SL count"
		}
	case jobEntry:
		text = fmt.Sprintf("job %q was added on both sides, and one side's hosts count", e.name)
	default:
		// A place that both have drained or disabled is so.
		return
	}
	m.conflicts = append(m.conflicts, text)
}

func emptyState() State {
	return State{Partitions: map[ib.PKey]Partition{}, Drains: map[Place]Drain{}, Disabled: map[Place]Disabled{}, Copies: map[Copy]bool{}, Jobs: map[string]Job{}}
}

// take gives a state that is being made an entry of another.
func (s State) take(e entry, from State) {
	switch e.kind {
	case drainEntry:
		s.Drains[e.at] = from.Drains[e.at]
	case disabledEntry:
		s.Disabled[e.at] = from.Disabled[e.at]
	case copyEntry:
		s.Copies[Copy{e.at, e.guid}] = true
	case jobEntry:
		s.Jobs[e.name] = from.Jobs[e.name]
	default:
		p, made := s.Partitions[e.key]
		if source := from.Partitions[e.key]; !made || e.kind == partitionEntry {
			p = Partition{Name: source.Name, IPoIB: source.IPoIB, Flags: source.Flags, Members: p.Members}
		}
		if !made {
			p.Members = map[ib.GUID]Member{}
		}
		if s.Partitions[e.key] = p; e.kind == memberEntry {
			p.Members[e.guid] = from.Partitions[e.key].Members[e.guid]
		}
	}
}

// tidy drops from a state that was made of two the partitions that have lost their last member, and gives no GUID index 0 twice.
func (s State) tidy(a, b State) {
	first := map[ib.GUID]bool{}
	for _, key := range slices.Sorted(maps.Keys(s.Partitions)) {
		members := s.Partitions[key].Members
		if len(members) == 0 && !a.hasEmpty(key) && !b.hasEmpty(key) {
			delete(s.Partitions, key)
		}
		for guid, terms := range members {
			terms.Index0 = terms.Index0 && !first[guid]
			members[guid], first[guid] = terms, first[guid] || terms.Index0
		}
	}
}

// hasEmpty reports whether a partition was made without members.
func (s State) hasEmpty(key ib.PKey) bool {
	p, made := s.Partitions[key]
	return made && len(p.Members) == 0
}

// Rebase is the state with another in place of the one that its history began with. What has been changed since stays.
func (v Versioned) Rebase(base State) State {
	next := emptyState()
	isLater := func(e entry) bool {
		s, stamped := v.History.stamps[e]
		return stamped && s.by != v.History.found
	}
	for e := range base.entries() {
		if !isLater(e) {
			next.take(e, base)
		}
	}
	for e := range v.State.entries() {
		if isLater(e) {
			next.take(e, v.State)
		}
	}
	if next.tidy(v.State, base); next.checkSize() != nil {
		return v.State
	}
	return next
}
