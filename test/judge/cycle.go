package judge

import "maps"

// HasCycle reports whether some of the waits, each of one thing for another, make a ring. It is slow and plainly right.
func HasCycle[T comparable](waits map[[2]T]bool) bool {
	left := maps.Clone(waits)
	// What waits for a thing that waits for none gets through in the end.
	for before := -1; len(left) != before; {
		before = len(left)
		waiting := map[T]bool{}
		for wait := range left {
			waiting[wait[0]] = true
		}
		maps.DeleteFunc(left, func(wait [2]T, _ bool) bool { return !waiting[wait[1]] })
	}
	return len(left) > 0
}
