// Package cores keeps long computations from holding up the goroutines that answer hosts.
//
// A goroutine that wakes while all of Go's processors compute waits for a time slice of 10 ms to
// end. With one to spare it has a thread of its own, which the kernel runs much sooner.
package cores

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

var spare atomic.Int32

// KeepSpare gives Go more processors than Count, unless $GOMAXPROCS sets their number. Only its first call counts.
func KeepSpare() {
	// An audit of up to four goroutines runs beside the loop's own work, and one more is for answers.
	count := Count()
	if extra := min(count, 4) + 1; os.Getenv("GOMAXPROCS") == "" && spare.CompareAndSwap(0, int32(extra)) {
		runtime.GOMAXPROCS(count + extra)
	}
}

// Count is how many goroutines a computation may keep busy.
func Count() int { return max(runtime.GOMAXPROCS(0)-int(spare.Load()), 1) }

// Each calls work with each number below parts, on at most Count goroutines, and waits for all.
func Each(parts int, work func(part int)) {
	var next atomic.Int64
	take := func() {
		for part := int(next.Add(1)) - 1; part < parts; part = int(next.Add(1)) - 1 {
			work(part)
		}
	}
	var group sync.WaitGroup
	for range min(Count(), parts) - 1 {
		group.Go(take)
	}
	take()
	group.Wait()
}
