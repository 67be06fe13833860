package cores_test

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"weft/internal/cores"
)

func TestEachLeavesTheSpareProcessorsAlone(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	count := cores.Count()
	cores.KeepSpare()
	cores.KeepSpare()
	if cores.Count() != count || runtime.GOMAXPROCS(0) <= count {
		t.Fatalf("%d cores became %d of %d", count, cores.Count(), runtime.GOMAXPROCS(0))
	}
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		gate, calls := make(chan struct{}), make([]int, 3*count)
		go func() {
			synctest.Wait()
			if int(started.Load()) != count {
				t.Errorf("%d parts run at once on %d cores", started.Load(), count)
			}
			close(gate)
		}()
		cores.Each(len(calls), func(part int) { started.Add(1); <-gate; calls[part]++ })
		if slices.Min(calls) != 1 || slices.Max(calls) != 1 {
			t.Errorf("the parts ran %v times", calls)
		}
	})
}
