package perf

import (
	"math/rand/v2"
	"testing"
	"time"

	"weft/internal/ib"
)

func TestAnAccountIsTheSameAfterPacking(t *testing.T) {
	random, epoch := rand.New(rand.NewPCG(21, 1)), time.Now()
	for range 200 {
		a := account{wide: Set(random.Uint32()), rises: rises{streak: random.UintN(9), blamed: random.IntN(2) == 0}}
		a.Port = Port{NodePort: ib.NodePort{Node: 7, Port: 3}, Kept: Set(random.Uint32()), Full: Set(random.Uint32()), Stale: random.IntN(2) == 0, Span: time.Duration(random.Int64())}
		new(flat).each(&a, func(field, _ *uint64) { *field = random.Uint64() >> random.IntN(128) })
		times := a.times()
		for _, at := range times[random.IntN(4):] {
			*at = epoch.Add(time.Duration(1 + random.Int64N(1<<50)))
		}
		if got := pack(a, epoch).unpack(a.NodePort, epoch); got != a {
			t.Fatalf("got %+v, want %+v", got, a)
		}
	}
}

func TestABusyPortTakesLittleRoom(t *testing.T) {
	epoch := time.Now()
	now := epoch.Add(365 * 24 * time.Hour)
	a := account{Port: Port{Kept: 1<<NumCounters - 1, Read: now, Span: time.Minute}, seen: now, rated: now, last: tally{1 << 40, 1 << 40, 1 << 30}}
	for c := range (trafficCounters | castCounters | 1<<SendWait).All() {
		a.held[c], a.Totals[c] = 1<<48, 1<<48*c.unit()
	}
	if size := len(pack(a, epoch).fields); size > 144 {
		t.Errorf("it takes %d bytes", size)
	}
}
