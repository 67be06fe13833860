package plan

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// VPortPKeys is the table for one of a port's vports, or nil if its own is not known. One that is refused gets no key.
func (s *Settings) VPortPKeys(id fabric.PortID, v *fabric.VPort) []ib.PKey {
	p := s.Fabric.Port(id)
	switch guest := s.Guests[id].Find(v.Index); {
	case v.PKeys == nil:
		return nil
	case guest != nil:
		return arrange(v.PKeys, nil, nil, guest.Keys)
	// The two may be one table, and then the guests may need their keys in it.
	case v.Index != 0 || s.own[id] == nil || slices.Equal(v.PKeys, p.PKeys):
		return v.PKeys
	default:
		return arrangeBeforeGuests(withoutGuests(v.PKeys), nil, withoutGuests(p.PKeys), s.own[id])
	}
}

// withGuests adds their keys to the end of a host's table, as far as there is room. Whether an adapter needs them there is not known.
func withGuests(own, guests []ib.PKey) []ib.PKey {
	table, at := slices.Clone(own), len(own)-1
	for _, key := range guests {
		if !slices.Contains(table, key) && at > 0 && !table[at].IsValid() && !table[at-1].IsValid() {
			table[at], at = key, at-1
		}
	}
	return table
}

// withoutGuests undoes withGuests.
func withoutGuests(table []ib.PKey) []ib.PKey {
	first := len(table)
	for first > 0 && table[first-1].IsValid() {
		first--
	}
	if first == 0 || first == len(table) {
		return table
	}
	own := slices.Clone(table)
	clear(own[first:])
	return own
}

// endsWithGuests reports whether the keys at the end of a port's table are its guests'. They outlast the guests, and virtualization itself.
func endsWithGuests(f *fabric.Fabric, id fabric.PortID) bool {
	return f.Port(id).Virtualization.IsSupported() || f.HasUnreadVPorts(id)
}

// HostPKeys is an end port's table with the host's own keys only, or nil if that is not known.
func HostPKeys(f *fabric.Fabric, id fabric.PortID) []ib.PKey {
	p := f.Port(id)
	if !endsWithGuests(f, id) {
		return p.PKeys
	}
	if own := p.Virtualization.Find(0); own != nil && !own.IsActive() {
		// Virtualization has just been turned on, and vport 0 may have no keys yet.
		return withoutGuests(p.PKeys)
	}
	return withoutGuests(p.OwnPKeys())
}

// arrangeHost is arrange for an end port. Its guests' keys do not count, so that its own are placed as on its peers.
func (s *Settings) arrangeHost(id fabric.PortID, common, wanted []ib.PKey) []ib.PKey {
	p := s.Fabric.Port(id)
	held, former := p.PKeys, p.FormerPKeys()
	if s.Policy.PackPKeys {
		held, former = make([]ib.PKey, len(held)), nil
	}
	// Programs use a key by its index, so one that another manager has left at the end stays until guests may need the room.
	endsWithOwn := len(held) > 0 && slices.ContainsFunc(wanted, held[len(held)-1].SamePartition)
	if !endsWithGuests(s.Fabric, id) || endsWithOwn && !p.Virtualization.IsOn() {
		return arrange(held, former, common, wanted)
	}
	return arrangeBeforeGuests(withoutGuests(held), withoutGuests(former), common, wanted)
}

// arrangeBeforeGuests uses the last index only in a full table, as a key there would pass for a guest's.
func arrangeBeforeGuests(held, former, common, wanted []ib.PKey) []ib.PKey {
	if len(wanted) >= len(held) {
		return arrange(held, former, common, wanted)
	}
	table := make([]ib.PKey, len(held))
	copy(table, arrange(held[:hostsRoom(held, common, wanted)], former, common, wanted))
	return table
}

// hostsRoom is how much of a table is for the host's keys: half, unless they need more or stand further on.
// Each new key takes an unused index, so they would otherwise wander to the end, and displace the guests'.
func hostsRoom(held, common, wanted []ib.PKey) int {
	room, needed := len(held)/2, len(wanted)+1
	for _, key := range held {
		// An index that is freed now is not to be reused at once.
		if key.IsValid() {
			needed++
		}
	}
	for _, table := range [...][]ib.PKey{held, common} {
		for i := room; i < len(table); i++ {
			if table[i].IsValid() && slices.ContainsFunc(wanted, table[i].SamePartition) {
				room = i + 1
			}
		}
	}
	return min(max(room, needed), len(held)-1)
}

// CloseGuestGaps is for a table that is whole but for some keys. It moves the guests' that are left to the end,
// or the next manager would take those before a gap for the host's.
func CloseGuestGaps(f *fabric.Fabric, id fabric.PortID, table, whole []ib.PKey) []ib.PKey {
	if !endsWithGuests(f, id) {
		return table
	}
	closed, hosts, at := slices.Clone(table), withoutGuests(whole), len(table)-1
	for i := at; i >= 0 && hosts[i] != whole[i]; i-- {
		if closed[i] = 0; table[i].IsValid() {
			closed[at], at = table[i], at-1
		}
	}
	return closed
}

// guestKeys has each once. Those in held come first, so that a newcomer never takes a running guest's place in a full table.
func (s *Settings) guestKeys(id fabric.PortID, held []ib.PKey) (keys []ib.PKey) {
	wanted := s.Guests[id].Keys()
	for _, key := range slices.Concat(held, wanted) {
		if len(wanted) > 0 && slices.Contains(wanted, key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// filterWithGuests has one key for each partition. A full key takes the place of its limited one, which may be the last that fits.
func filterWithGuests(keys, guests []ib.PKey) []ib.PKey {
	for _, key := range guests {
		if at := slices.IndexFunc(keys, key.SamePartition); at < 0 {
			keys = append(keys, key)
		} else if key.IsFull() {
			keys[at] = key
		}
	}
	return keys
}

// physicalTable is for a port with guests. While they are not known it gains none of their keys.
func (s *Settings) physicalTable(id fabric.PortID, own []ib.PKey) []ib.PKey {
	held := slices.Clone(s.Fabric.Port(id).PKeys)
	slices.Reverse(held)
	guests := s.guestKeys(id, held)
	if s.Guests[id].InDoubt {
		guests = slices.DeleteFunc(guests, func(key ib.PKey) bool { return !slices.Contains(held, key) })
	}
	return withGuests(own, guests)
}
