package graph

import (
	"iter"

	"weft/internal/ib"
)

// Changes yields each LID of a row whose entry is another in former, which may be of any length.
func Changes(row, former []ib.PortNum) iter.Seq[ib.LID] {
	type block = [64]ib.PortNum
	return func(yield func(ib.LID) bool) {
		if len(row) == 0 || len(former) >= len(row) && &row[0] == &former[0] {
			return
		}
		for first := 0; first < len(row); first += len(block{}) {
			end := min(first+len(block{}), len(row))
			if end-first == len(block{}) && end <= len(former) && *(*block)(row[first:]) == *(*block)(former[first:]) {
				continue
			}
			for lid := first; lid < end; lid++ {
				was := ib.NoRoute
				if lid < len(former) {
					was = former[lid]
				}
				if row[lid] != was && !yield(ib.LID(lid)) {
					return
				}
			}
		}
	}
}
