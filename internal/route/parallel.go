package route

import "weft/internal/cores"

// InParallel divides the numbers below count among the processors. The parts must not depend on each other.
func InParallel(count int, work func(from, to int)) {
	// Each part has scratch space to set up, which more than a few would not repay.
	const maxParts = 8
	parts := max(min(cores.Count(), count, maxParts), 1)
	cores.Each(parts, func(part int) { work(part*count/parts, (part+1)*count/parts) })
}
