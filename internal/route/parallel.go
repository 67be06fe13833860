package route

import (
	"runtime"
	"sync"
)

// inParallel divides the numbers below count among the processors. The parts must not depend on each other.
func inParallel(count int, work func(from, to int)) {
	parts := min(runtime.GOMAXPROCS(0), count)
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { work(part*count/parts, (part+1)*count/parts) })
	}
	group.Wait()
}
