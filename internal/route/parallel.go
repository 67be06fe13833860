package route

import (
	"runtime"
	"sync"
)

// inParallel divides the numbers below count among the processors. The parts must not depend on each other.
func inParallel(count int, work func(from, to int)) {
	// Each part has scratch space to set up, which more than a few would not repay.
	const maxParts = 8
	parts := max(min(runtime.GOMAXPROCS(0), count, maxParts), 1)
	var group sync.WaitGroup
	for part := 1; part < parts; part++ {
		group.Go(func() { work(part*count/parts, (part+1)*count/parts) })
	}
	work(0, count/parts)
	group.Wait()
}
