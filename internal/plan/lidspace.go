package plan

import (
	"slices"

	"weft/internal/ib"
)

type lidUse uint8

const (
	free lidUse = iota
	reserved
	taken
)

// lidSpace tracks which LIDs are given out.
type lidSpace struct {
	use []lidUse
	// floor[lmc] is a base below which no range of that size is free.
	floor [ib.MaxLMC + 1]int
}

func newLIDSpace(limit ib.LID) *lidSpace { return &lidSpace{use: make([]lidUse, int(limit)+1)} }

func (s *lidSpace) limit() ib.LID { return ib.LID(len(s.use) - 1) }

// span is the part of the space that r covers.
func (s *lidSpace) span(r ib.LIDRange) []lidUse {
	return s.use[min(int(r.Base), len(s.use)):min(int(r.Base)+r.LMC.Count(), len(s.use))]
}

func (s *lidSpace) isFree(r ib.LIDRange) bool {
	return r.IsValid() && r.Last() <= s.limit() && slices.Max(s.span(r)) == free
}

func (s *lidSpace) anyTaken(r ib.LIDRange) bool { return slices.Contains(s.span(r), taken) }

// mark claims r, unless it is not free.
func (s *lidSpace) mark(r ib.LIDRange, use lidUse) bool {
	if !s.isFree(r) {
		return false
	}
	span := s.span(r)
	for i := range span {
		span[i] = use
	}
	return true
}

// reserve keeps all of r from being given out, whatever else claims a part of it.
func (s *lidSpace) reserve(r ib.LIDRange) {
	for i := range s.span(r) {
		s.span(r)[i] = reserved
	}
}

// lowestFree is the base of the lowest free range of that size, or 0.
func (s *lidSpace) lowestFree(lmc ib.LMC) ib.LID {
	for base := &s.floor[lmc]; *base < len(s.use); *base += lmc.Count() {
		if s.isFree(ib.LIDRange{Base: ib.LID(*base), LMC: lmc}) {
			return ib.LID(*base)
		}
	}
	return 0
}

// guestLimit keeps a sixteenth of the LIDs from new guests, so that functions cannot keep a host or a switch out.
func guestLimit(limit ib.LID) ib.LID { return limit - limit/16 }

// lowestForGuest is 0 if none is free.
func (s *lidSpace) lowestForGuest() ib.LID {
	if lid := s.lowestFree(0); lid <= guestLimit(s.limit()) {
		return lid
	}
	return 0
}

func (s *lidSpace) releaseReserved() {
	for i, use := range s.use {
		if use == reserved {
			s.use[i] = free
		}
	}
	clear(s.floor[:])
}
