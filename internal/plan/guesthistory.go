package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// formerGuestsKept is how many guests that have left a port keep their LIDs. Each pod has a new GUID, and LIDs would soon run out.
const formerGuestsKept = 64

// GuestHistory says which entries of the LID map are guests', and where each was last served. guid2lid has no place for that.
type GuestHistory struct {
	// guests are by physical port. Those that left first come first, and those that are present last.
	guests map[ib.GUID][]ib.GUID
	hosts  map[ib.GUID]ib.GUID
}

// NewGuestHistory takes what ByPort gave, or nil.
func NewGuestHistory(byPort map[ib.GUID][]ib.GUID) *GuestHistory {
	h := &GuestHistory{map[ib.GUID][]ib.GUID{}, map[ib.GUID]ib.GUID{}}
	for port, guests := range byPort {
		for _, guest := range guests {
			h.add(port, guest)
		}
	}
	return h
}

// ByPort is valid until the next Note.
func (h *GuestHistory) ByPort() map[ib.GUID][]ib.GUID { return h.guests }

func (h *GuestHistory) add(port, guest ib.GUID) {
	h.forget(guest)
	h.guests[port], h.hosts[guest] = append(h.guests[port], guest), port
}

func (h *GuestHistory) forget(guest ib.GUID) (wasKnown bool) {
	port, wasKnown := h.hosts[guest]
	if wasKnown {
		delete(h.hosts, guest)
		if h.guests[port] = slices.DeleteFunc(h.guests[port], func(guid ib.GUID) bool { return guid == guest }); len(h.guests[port]) == 0 {
			delete(h.guests, port)
		}
	}
	return wasKnown
}

// Note follows the planning of a scope's LIDs, and reports whether the history has changed.
func (h *GuestHistory) Note(s *Settings, scope fabric.Scope) (changed bool) {
	for id, p := range s.Fabric.PortsIn(scope) {
		if !p.IsEnd {
			continue
		}
		// A GUID may move from a function to an adapter.
		changed = h.forget(p.GUID) || changed
		if s.Guests[id] == nil {
			continue
		}
		was := slices.Clone(h.guests[p.GUID])
		for _, c := range s.Guests.claimants(s.Fabric, id) {
			h.add(p.GUID, c.guid)
		}
		for _, guest := range slices.Clone(h.guests[p.GUID]) {
			if s.LIDs[guest].Base == 0 {
				h.forget(guest)
			}
		}
		changed = changed || !slices.Equal(was, h.guests[p.GUID])
	}
	return changed
}

// former has the guests that have left a port and still have a LID, oldest first.
func (h *GuestHistory) former(host *Hosting, lids LIDMap) []ib.GUID {
	return slices.DeleteFunc(slices.Clone(h.guests[host.Port]), func(guid ib.GUID) bool {
		return lids[guid].Base == 0 || slices.ContainsFunc(host.VPorts, func(v Guest) bool { return v.GUID == guid })
	})
}

// HandOn comes before LIDs, and does as NewGuestLIDs: in the map that it returns, a new guest has the LID of the oldest of too many former ones.
func (h *GuestHistory) HandOn(f *fabric.Fabric, guests Guests, lids LIDMap) LIDMap {
	displaced := h.displaced(f, guests, lids, func(c *claimant) bool { return lids[c.guid].Base == 0 && !c.inUse })
	if len(displaced) == 0 {
		return lids
	}
	next, limit := maps.Clone(lids), guestLimit(lidLimit(f))
	for former, guest := range displaced {
		if lid := lids[former].Base; lid <= limit {
			next[guest] = ib.LIDRange{Base: lid}
			delete(next, former)
		}
	}
	return next
}

// Trim bounds next, which LIDs has made of before, for the new guests that came by a LID in another way.
func (h *GuestHistory) Trim(f *fabric.Fabric, guests Guests, before, next LIDMap) {
	for former := range h.displaced(f, guests, next, func(c *claimant) bool { return before[c.guid].Base == 0 && next[c.guid].Base != 0 }) {
		delete(next, former)
	}
}

// displaced has the former guests that are too many, each with the new one that displaces it.
func (h *GuestHistory) displaced(f *fabric.Fabric, guests Guests, lids LIDMap, isNew func(*claimant) bool) map[ib.GUID]ib.GUID {
	var present map[ib.GUID]bool
	displaced, unread := map[ib.GUID]ib.GUID{}, map[ib.LID]bool{}
	for id, host := range guests {
		// One that seems to have left may be among those that cannot be read, here or on another port.
		if len(h.guests[host.Port]) < formerGuestsKept || f.Port(id).Virtualization.Unread {
			continue
		}
		newcomers := slices.DeleteFunc(guests.claimants(f, id), func(c *claimant) bool { return !isNew(c) })
		if len(newcomers) == 0 {
			continue
		}
		if present == nil {
			present = presentGUIDs(f)
			for other := range guests {
				for _, lid := range f.Port(other).Virtualization.RoutedLIDs {
					unread[lid] = true
				}
			}
		}
		former := slices.DeleteFunc(h.former(host, lids), func(guid ib.GUID) bool { return present[guid] || unread[lids[guid].Base] })
		for _, c := range newcomers {
			if len(former) >= formerGuestsKept {
				displaced[former[0]], former = c.guid, former[1:]
			}
		}
	}
	return displaced
}

// presentGUIDs has those of each port and vport.
func presentGUIDs(f *fabric.Fabric) map[ib.GUID]bool {
	present := map[ib.GUID]bool{}
	for _, p := range f.AllPorts() {
		for _, v := range p.Virtualization.Guests() {
			present[v.Info.GUID] = true
		}
		present[p.GUID] = true
	}
	return present
}
