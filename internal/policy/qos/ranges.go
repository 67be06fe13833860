package qos

import (
	"cmp"
	"slices"

	"weft/internal/ib"
)

// Range is the numbers from First to Last.
type Range struct{ First, Last uint64 }

// Ranges is a set of numbers, in ascending ranges that do not touch.
type Ranges []Range

// Has reports whether n is in the set.
func (set Ranges) Has(n uint64) bool {
	i, _ := slices.BinarySearchFunc(set, n, func(r Range, n uint64) int { return cmp.Compare(r.Last, n) })
	return i < len(set) && set[i].First <= n
}

// HasPKey reports whether key's partition is in the set.
func (set Ranges) HasPKey(key ib.PKey) bool { return set.Has(uint64(key.Partition())) }

// between takes the ends in either order.
func between(a, b uint64) Range { return Range{min(a, b), max(a, b)} }

// tidy sorts and joins ranges, in place.
func tidy(list Ranges) Ranges {
	slices.SortFunc(list, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	set := list[:0]
	for _, r := range list {
		if n := len(set) - 1; n >= 0 && (r.First <= set[n].Last || r.First-1 == set[n].Last) {
			set[n].Last = max(set[n].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}
