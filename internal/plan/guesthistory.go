package plan

import (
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

// Trim bounds next, which LIDs has made of before, as NewGuestLIDs does: each new guest displaces the oldest of too many former ones,
// and takes its LID unless it is in service with another.
func (h *GuestHistory) Trim(f *fabric.Fabric, guests Guests, before, next LIDMap) {
	var present map[ib.GUID]bool
	limit := guestLimit(lidLimit(f))
	for id, host := range guests {
		// One that seems to have left may be among those that cannot be read.
		if len(h.guests[host.Port]) < formerGuestsKept || f.Port(id).Virtualization.Unread {
			continue
		}
		if present == nil {
			present = presentGUIDs(f)
		}
		former := slices.DeleteFunc(h.former(host, next), func(guid ib.GUID) bool { return present[guid] })
		for _, c := range guests.claimants(f, id) {
			if len(former) >= formerGuestsKept && before[c.guid].Base == 0 && next[c.guid].Base != 0 {
				if lid := next[former[0]].Base; !c.inUse && lid <= limit {
					next[c.guid] = ib.LIDRange{Base: lid}
				}
				delete(next, former[0])
				former = former[1:]
			}
		}
	}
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
