package sm

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/replica"
	"weft/internal/sm/failover"
	"weft/internal/state"
	"weft/internal/subnet"
)

// formerMasters are the LIDs, other than own, that the switches in service and the manager's own port name as their master's.
func formerMasters(f *fabric.Fabric, own ib.LID) (lids []ib.LID) {
	note := func(id fabric.PortID) {
		if lid := f.Port(id).Info.MasterSMLID; lid != own && lid.IsUnicast() && !slices.Contains(lids, lid) && f.InUse(id) {
			lids = append(lids, lid)
		}
	}
	for sw := range f.Switches {
		note(f.Port0(fabric.SwitchID(sw)))
	}
	note(f.Local)
	return lids
}

// consultPeers comes before a term's first write, and before any to ports that another master has had. It takes what the other
// managers know. If one that may know more is missing, it has the state say so, which then outlasts a restart.
func (l *loop) consultPeers(ctx context.Context, f *fabric.Fabric, own ib.LID) {
	first, lids := l.wanted.taken == nil, formerMasters(f, own)
	if lid := l.copying.takeover.lid; first && lid != 0 && !slices.Contains(lids, lid) {
		lids = append(lids, lid)
	}
	if !first && len(lids) == 0 {
		return
	}
	l.m.exchange.Await(ctx, state.CopyPatience, func(s *replica.State) bool {
		return s.Contact == replica.Foreign || s.Contact == replica.Silent || state.HasIntent(s) && !s.Outdated || l.m.Store == nil
	})
	states, _ := l.m.exchange.States()
	var read, foreign, unread []ib.GUID
	for i := range states {
		switch s := &states[i]; {
		case state.HasIntent(s):
			read = append(read, s.GUID)
		case s.Contact == replica.Foreign:
			foreign = append(foreign, s.GUID)
		case s.Contact != replica.Silent || !s.Heard.IsZero():
			unread = append(unread, s.GUID)
		}
	}
	writers, answered := l.ownersOf(f, lids), slices.Concat(read, foreign, []ib.GUID{*l.m.guid.Load()})
	allAnswered := len(intent.Without(writers, answered...)) == 0
	if !allAnswered && l.m.SharedKeys != nil {
		defer l.m.state.Post(&state.Request{Judged: true})
	}
	begin := &state.Request{Begins: true, Judged: allAnswered, Roster: func(roster *intent.Roster, isNew bool) {
		if isNew {
			roster.Unread = intent.Without(writers, append(read, 0)...)
		}
	}}
	if l.m.state.Kept().StateErr != nil {
		// A store that has failed is being asked anyway, and is not waited for.
		l.m.state.Post(begin)
		return
	}
	// A failure shows in what is kept.
	if l.m.state.Send(ctx, begin, state.Patience) != nil || begin.Result.StateErr != nil {
		return
	}
	missing := intent.Without(intent.Union(begin.Result.History.Managers, unread), answered...)
	if named := slices.DeleteFunc(slices.Clone(missing), func(guid ib.GUID) bool { return !slices.Contains(writers, guid) }); len(named) > 0 {
		missing = named
	}
	if len(missing) == 0 || allAnswered || l.isSure(f, begin.Result, first && len(lids) == 1) {
		return
	}
	_ = l.m.state.Send(ctx, &state.Request{Roster: func(roster *intent.Roster, _ bool) {
		roster.Managers, roster.Awaited = intent.Union(roster.Managers, missing), intent.Union(roster.Awaited, missing)
	}}, state.Patience)
}

// ownersOf has zero for a LID that no known port has had.
func (l *loop) ownersOf(f *fabric.Fabric, lids []ib.LID) (guids []ib.GUID) {
	for _, lid := range lids {
		var owner ib.GUID
		if !f.AnyEnd(func(p *fabric.Port) bool { owner = p.GUID; return p.Info.LID == lid }) {
			owner = 0
			for guid, r := range l.lids.guid2lid {
				if r.Base == lid {
					owner = guid
				}
			}
		}
		guids = append(guids, owner)
	}
	return intent.Union(guids)
}

// isSure judges a state while the last master is missing. mayFollow says that this term may follow straight on that one's.
func (l *loop) isSure(f *fabric.Fabric, kept *state.Kept, mayFollow bool) bool {
	c := &l.copying
	last, version := &c.master.Summary, kept.History.Version()
	hasLast := mayFollow && c.takeover.lid != 0 && c.master.Sections[replica.Intent].Ref() == last.Sections[replica.Intent] && kept.Covers(c.master.Sections[replica.Intent])
	followed := hasLast && c.takeover.inStep && !mayHaveBeenSplit(f)
	switch {
	// Ports may differ from the state because that master was still writing.
	case followed && last.InForce != version:
		return true
	// Other files explain any difference but the lack of a stored key.
	case followed && len(failover.Differences(c.policy, last.Policy)) > 0:
		return !l.lacksStoredKey(f, kept.State)
	case hasLast || len(kept.State.Partitions) == 0:
		return l.portsAgree(f, kept.State)
	default:
		return false
	}
}

// mayHaveBeenSplit reports whether a link between switches has come up since a master last swept. A master does not wait for a standby that it cannot reach.
func mayHaveBeenSplit(f *fabric.Fabric) bool {
	for id := range f.AllPorts() {
		if f.IsInterSwitch(id) && !f.InUse(id) {
			return true
		}
	}
	return false
}

// Settle ends the wait for managers that may have made changes, forgets those that are gone, and clears the conflicts of merges.
// With byPorts, the keys that the ports in service hold become the stored ones.
func (m *Manager) Settle(ctx context.Context, byPorts bool) error {
	view := m.Status().Applied
	if view == nil {
		return ErrNotMaster
	}
	held := newGuess()
	held.survey(view.Fabric, fabric.Everything, view.File, view.Intent)
	states, _ := m.exchange.States()
	e := &state.Request{Settles: true, Roster: func(roster *intent.Roster, _ bool) {
		roster.Awaited, roster.Unread, roster.Conflicts = nil, nil, nil
		roster.Managers = slices.DeleteFunc(slices.Clone(roster.Managers), func(guid ib.GUID) bool {
			return guid != *m.guid.Load() && !slices.ContainsFunc(states, func(s replica.State) bool { return s.GUID == guid && s.Contact == replica.Reached })
		})
	}}
	e.Edit = func(stored intent.State) (intent.State, error) {
		if byPorts {
			return held.storeIn(stored, view)
		}
		return stored, nil
	}
	// Without a partition file they would otherwise be taken for its partitions, and kept.
	if view.Guessed {
		e.Ever = held.added
	}
	if err := m.store(ctx, e); err != nil {
		return err
	}
	m.exchange.Wake()
	return m.awaitApplied(ctx, e.Result.Edition, func(*subnet.View) error { return nil })
}

// IsUnsure reports whether changes are refused until a missing manager returns, or Settle is called.
func (m *Manager) IsUnsure() bool { return len(m.state.Kept().History.Awaited) > 0 }
