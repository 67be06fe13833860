package intent

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"weft/internal/ib"
)

// MaxCopiesAt is how many GUIDs are remembered for one place.
const MaxCopiesAt = 8

// AnyGUID stands for all, at a place that has copied more than MaxCopiesAt. To forget one instead would let a host clear its own record.
const AnyGUID ib.GUID = 0

// Copy is another device's node or port GUID, as the device behind a switch port has claimed it.
type Copy struct {
	At   Place
	GUID ib.GUID
}

// HasCopy reports whether a device that claims a GUID at a place is to be left out.
func (s State) HasCopy(c Copy) bool { return s.Copies[c] || s.Copies[Copy{c.At, AnyGUID}] }

// SortedCopies are in order of place.
func (s State) SortedCopies() []Copy {
	return slices.SortedFunc(maps.Keys(s.Copies), func(a, b Copy) int { return cmp.Or(a.At.compare(b.At), cmp.Compare(a.GUID, b.GUID)) })
}

// AddCopies remembers as many as there is room for.
func (s State) AddCopies(copies ...Copy) State {
	s.Copies = copyOf(s.Copies)
	count := map[Place]int{}
	for c := range s.Copies {
		count[c.At]++
	}
	for _, c := range copies {
		switch {
		case s.HasCopy(c) || c.check() != nil:
		case count[c.At] >= MaxCopiesAt:
			s = s.Accept(c.At)
			s.Copies[Copy{c.At, AnyGUID}] = true
		case len(s.Copies) < MaxCopies:
			s.Copies[c] = true
			count[c.At]++
		}
	}
	return s
}

// Accept forgets the copies at a place.
func (s State) Accept(at Place) State {
	s.Copies = maps.Clone(s.Copies)
	maps.DeleteFunc(s.Copies, func(c Copy, _ bool) bool { return c.At == at })
	return s
}

func (c Copy) check() error {
	if c.At.Port == 0 {
		return errors.New(`expected a "port" from 1`)
	}
	return nil
}
