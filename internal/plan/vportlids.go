package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// formerGuestsKept is how many guests that have left a port keep their LIDs. Each pod has a new GUID, and LIDs would soon run out.
const formerGuestsKept = 64

// leftAfter is h.left, with the guests that are no longer among a port's. h may be nil.
func (h *Hosting) leftAfter(now *fabric.Virtualization) []ib.GUID {
	if h == nil {
		return nil
	}
	left := h.left
	for _, guest := range h.VPorts {
		if v := now.Find(guest.Index); v == nil || v.Info.GUID != guest.GUID {
			left = append(slices.DeleteFunc(slices.Clone(left), func(guid ib.GUID) bool { return guid == guest.GUID }), guest.GUID)
		}
	}
	return left[max(len(left)-formerGuestsKept, 0):]
}

// NewGuestLIDs is LIDs for a scope whose end ports have theirs: s.LIDs, with one for each guest that is new. changed says that there is any.
// It reports false if a guest works with a LID that the map does not give it, as then only LIDs can say whose that is.
func (s *Settings) NewGuestLIDs(scope fabric.Scope, routes *Routes) (next LIDMap, changed, ok bool) {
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
	g := &guestLIDs{Settings: s, routes: routes, next: maps.Clone(s.LIDs), space: newLIDSpace(lidLimit(f))}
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
	routes *Routes
	next   LIDMap
	space  *lidSpace
	// present has the GUID of each vport. It is nil until it is needed.
	present map[ib.GUID]bool
}

// choose is zero if no LID is left.
func (g *guestLIDs) choose(c *claimant) ib.LID {
	host := g.Fabric.Port(c.Port)
	var former []ib.GUID
	for _, routed := range g.routes.VPortLIDs {
		isHere := func(v Guest) bool { return v.GUID == routed.GUID }
		if routed.Port == host.GUID && g.next[routed.GUID].Base == routed.LID && !slices.ContainsFunc(g.Guests[c.Port].VPorts, isHere) {
			former = append(former, routed.GUID)
		}
	}
	left := g.Guests[c.Port].left
	slices.SortStableFunc(former, func(a, b ib.GUID) int { return slices.Index(left, a) - slices.Index(left, b) })
	if len(former) >= formerGuestsKept {
		// Its routes are in place, too.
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
		g.present = map[ib.GUID]bool{}
		for _, p := range g.Fabric.AllPorts() {
			for _, v := range p.Virtualization.Guests() {
				g.present[v.Info.GUID] = true
			}
			g.present[p.GUID] = true
		}
	}
	for _, guid := range guids {
		lid := g.next[guid].Base
		if routed := g.routes.findVPortLID(lid); !g.present[guid] && findEnd(g.routes.Graph, guid) == nil && lid <= g.space.guestLimit() && (routed == nil || routed.GUID == guid) {
			delete(g.next, guid)
			return lid
		}
	}
	return 0
}
