package sm

import (
	"context"
	"maps"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/state"
)

// copies is the loop's memory of the ports that have claimed another's GUID.
type copies struct {
	discover.Identities
	// stored is the state that the last discovery went by. unstored has the copies that the store has not taken yet.
	stored, unstored intent.State
}

// identities is for a discovery that is about to begin.
func (l *loop) identities() *discover.Identities {
	c := &l.discovery.copies
	c.stored, c.LIDs = l.m.state.Kept().State, l.lids.guid2lid
	c.IsCopy = func(claim intent.Copy) bool { return c.stored.HasCopy(claim) || c.unstored.HasCopy(claim) }
	return &c.Identities
}

// takeCopies stores those that two discoveries have seen. It reports whether
// the stored ones have changed since the discovery, which is then out of date.
func (l *loop) takeCopies(ctx context.Context, faults *fault.List) (again bool) {
	c, latest := &l.discovery.copies, l.m.state.Kept()
	if !maps.Equal(c.stored.Copies, latest.State.Copies) {
		return true
	}
	c.unstored = c.unstored.AddCopies(c.Confirmed()...)
	c.forgetStored(latest.State)
	// A store that is known to be down is not waited for. A sweep follows its return.
	if len(c.unstored.Copies) == 0 || l.m.Intents == nil || latest.StateErr != nil {
		return false
	}
	found := c.unstored.SortedCopies()
	e := &state.Request{Edit: func(stored intent.State) (intent.State, error) { return stored.AddCopies(found...), nil }}
	if l.m.state.Send(ctx, e, state.Patience) != nil || e.Result.StateErr != nil || e.Refusal != nil {
		return false
	}
	if c.forgetStored(e.Result.State); len(c.unstored.Copies) > 0 {
		faults.Add(fault.StateFile, "the store holds %d copies of GUIDs, so further ones stay out only until a restart; weft accept lists them", intent.MaxCopies)
	}
	return false
}

func (c *copies) forgetStored(stored intent.State) {
	maps.DeleteFunc(c.unstored.Copies, func(claim intent.Copy, _ bool) bool { return stored.HasCopy(claim) })
}

// findCopiesOfGuests notes the adapters that have come with the GUID of a running guest, and reports whether there is any.
// Only a host that may have guests is believed. The scope has the rivals of its ports.
func (l *loop) findCopiesOfGuests(scope fabric.Scope) (again bool) {
	f, c, policy := l.fabric.Fabric, &l.discovery.copies, l.wanted.policy
	// wasServed has the GUID of each such guest.
	wasServed := map[ib.GUID]bool{}
	for id, p := range f.PortsIn(scope) {
		if len(p.Virtualization.Guests()) == 0 || !f.InUse(id) || !policy.HostsGuests(policy.Member(f, id, nil)) {
			continue
		}
		for _, v := range p.Virtualization.Guests() {
			if was := l.vports.guests[id].Find(v.Index); v.IsActive() && (was == nil || was.Refusal == "") {
				wasServed[v.Info.GUID] = was != nil && was.GUID == v.Info.GUID
			}
		}
	}
	if len(wasServed) == 0 {
		return false
	}
	for id, p := range f.PortsIn(scope) {
		if served, found := wasServed[p.GUID]; found && p.IsEnd && id != f.Local && p.Peer != fabric.NoPort && (served || !f.InUse(id) && l.vports.guests == nil) {
			claim := intent.Copy{At: intent.Place(f.NameOf(p.Peer)), GUID: p.GUID}
			known := c.IsCopy(claim)
			c.unstored = c.unstored.AddCopies(claim)
			again = again || !known && c.IsCopy(claim)
		}
	}
	return again
}
