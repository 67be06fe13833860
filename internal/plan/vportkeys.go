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
		return arrange(v.PKeys, nil, WithoutGuests(p.PKeys), s.own[id])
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

// WithoutGuests undoes withGuests, so that the host's own keys are placed as on its peers.
func WithoutGuests(table []ib.PKey) []ib.PKey {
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
