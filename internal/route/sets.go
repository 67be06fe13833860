package route

// Sets divides the numbers below its length into sets, each named after its lowest member. It is a union-find forest.
type Sets[T ~int32] []T

// NewSets puts each number in a set of its own.
func NewSets[T ~int32](size int) Sets[T] {
	s := make(Sets[T], size)
	for i := range s {
		s[i] = T(i)
	}
	return s
}

// Find names a number's set.
func (s Sets[T]) Find(i T) T {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Join merges the sets of two numbers. The order of joining does not matter.
func (s Sets[T]) Join(a, b T) {
	a, b = s.Find(a), s.Find(b)
	s[max(a, b)] = min(a, b)
}
