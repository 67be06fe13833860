package intent

import (
	"cmp"
	"maps"

	"weft/internal/ib"
)

// Add makes the partition if need be. A member that it has already gets the new terms,
// but stays isolated, and IPoIB and the flags stay unless more has others.
func (s State) Add(key ib.PKey, more Partition) (State, error) {
	if err := more.check(key); err != nil {
		return State{}, err
	}
	s.Partitions = copyOf(s.Partitions)
	s.yieldIndex0(more.Members)
	p := s.Partitions[key.Partition()]
	p = Partition{Name: cmp.Or(more.Name, p.Name), IPoIB: p.IPoIB || more.IPoIB, Flags: more.or(p.Flags), Members: copyOf(p.Members)}
	for guid, terms := range more.Members {
		terms.Isolated = terms.Isolated || p.Members[guid].Isolated
		p.Members[guid] = terms
	}
	s.Partitions[key.Partition()] = p
	return s, s.checkSize()
}

// Set puts a partition in the place of whatever the key had.
func (s State) Set(key ib.PKey, whole Partition) (State, error) { return s.Delete(key).Add(key, whole) }

// yieldIndex0 takes index 0 from whichever partition had it, for the members that now ask for it.
func (s State) yieldIndex0(asking map[ib.GUID]Member) {
	for key, p := range s.Partitions {
		fewer, copied := asking, false
		if len(p.Members) < len(asking) {
			fewer = p.Members
		}
		for guid := range fewer {
			if held := p.Members[guid]; held.Index0 && asking[guid].Index0 {
				if !copied {
					p.Members, copied = maps.Clone(p.Members), true
					s.Partitions[key] = p
				}
				held.Index0 = false
				p.Members[guid] = held
			}
		}
	}
}

// Remove takes out those of the members that are there. The partition goes with its last member.
func (s State) Remove(key ib.PKey, members []ib.GUID) State {
	p := s.Partitions[key.Partition()]
	left := maps.Clone(p.Members)
	for _, guid := range members {
		delete(left, guid)
	}
	if len(left) == len(p.Members) {
		return s
	}
	if len(left) == 0 {
		return s.Delete(key)
	}
	p.Members, s.Partitions = left, maps.Clone(s.Partitions)
	s.Partitions[key.Partition()] = p
	return s
}

// Delete takes a whole partition away.
func (s State) Delete(key ib.PKey) State {
	s.Partitions = maps.Clone(s.Partitions)
	delete(s.Partitions, key.Partition())
	return s
}

// Drain adds a drain. One that is there already keeps its time, and its reason unless there is a new one.
func (s State) Drain(place Place, d Drain) (State, error) {
	if err := d.check(place); err != nil {
		return State{}, err
	}
	if old, found := s.Drains[place]; found {
		d.Since, d.Reason = old.Since, cmp.Or(d.Reason, old.Reason)
	}
	s.Drains = copyOf(s.Drains)
	s.Drains[place] = d
	return s, s.checkSize()
}

// Undrain takes away the drains that are at any of the places.
func (s State) Undrain(places ...Place) State {
	s.Drains = maps.Clone(s.Drains)
	for _, place := range places {
		delete(s.Drains, place)
	}
	return s
}

// copyOf is never nil.
func copyOf[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}
