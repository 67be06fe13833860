package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// NewGuestLIDs is LIDs for a scope whose end ports have theirs: s.LIDs, with one for each guest that is new. changed says that there is any.
// It reports false if a guest works with a LID that the map does not give it, as then only LIDs can say whose that is.
func (s *Settings) NewGuestLIDs(scope fabric.Scope, routes *Routes, history *GuestHistory) (next LIDMap, changed, ok bool) {
	f := s.Fabric
	var waiting []*claimant
	for id := range f.PortsIn(scope) {
		if s.Guests[id] == nil {
			continue
		}
		for _, c := range s.Guests.claimants(f, id) {
			switch mapped := s.LIDs[c.guid]; {
			case c.inUse && c.held != mapped.Base && c.held != 0, mapped.LMC != 0, mapped.Base > lidLimit(f):
				return nil, false, false
			case mapped.Base == 0:
				waiting = append(waiting, c)
			}
		}
	}
	if len(waiting) == 0 {
		return s.LIDs, false, true
	}
	g := &guestLIDs{Settings: s, routes: routes, history: history, next: maps.Clone(s.LIDs), space: newLIDSpace(lidLimit(f))}
	for _, r := range s.LIDs {
		g.space.reserve(r)
	}
	for _, end := range routes.Graph.Ends {
		g.space.reserve(ib.LIDRange{Base: end.LID, LMC: end.LMC})
	}
	for _, routed := range routes.VPortLIDs {
		g.space.reserve(ib.LIDRange{Base: routed.LID})
	}
	for _, c := range waiting {
		if lid := g.choose(c); lid != 0 {
			g.next[c.guid], changed = ib.LIDRange{Base: lid}, true
		}
	}
	return g.next, changed, true
}

// guestLIDs is the state of NewGuestLIDs.
type guestLIDs struct {
	*Settings
	routes  *Routes
	history *GuestHistory
	next    LIDMap
	space   *lidSpace
	// present has the GUID of each vport. It is nil until it is needed.
	present map[ib.GUID]bool
}

// choose is zero if no LID is left.
func (g *guestLIDs) choose(c *claimant) ib.LID {
	former := g.history.former(g.Guests[c.Port], g.next)
	if len(former) >= formerGuestsKept {
		// Unless the manager has changed since, its routes are in place too.
		if lid := g.takeFrom(former); lid != 0 {
			return lid
		}
	}
	if lid := g.space.lowestForGuest(); g.space.mark(ib.LIDRange{Base: lid}, taken) {
		return lid
	}
	if lid := g.takeFrom(former); lid != 0 {
		return lid
	}
	return g.takeFrom(slices.Sorted(maps.Keys(g.next)))
}

// takeFrom takes the LID of the first of some GUIDs that is neither a vport's nor routed as a port's.
func (g *guestLIDs) takeFrom(guids []ib.GUID) ib.LID {
	if g.present == nil {
		g.present = presentGUIDs(g.Fabric)
	}
	for _, guid := range guids {
		lid := g.next[guid].Base
		if routed := g.routes.findVPortLID(lid); !g.present[guid] && findEnd(g.routes.Graph, guid) == nil && lid <= guestLimit(g.space.limit()) && (routed == nil || routed.GUID == guid) {
			delete(g.next, guid)
			return lid
		}
	}
	return 0
}
