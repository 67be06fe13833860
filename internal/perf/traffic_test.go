package perf_test

import (
	"math"
	"testing"

	"weft/internal/perf"
	"weft/internal/sim"
)

func TestShuffledTrafficReachesEveryHostUntilItIsEnded(t *testing.T) {
	simulate(t, func(b *bench) {
		b.start()
		b.must(b.ShuffleFlows(0.2))
		pass(2 * interval)
		var sent, received float64
		for _, host := range []string{"a", "b", "c"} {
			p := b.port(host, 1)
			if sent, received = sent+p.SendRate, received+p.ReceiveRate; p.ReceiveRate < 1e4 || p.SendRate > 0.2*1.25e9 {
				t.Errorf("%s: %+v", host, p)
			}
		}
		if !near(sent, received) {
			t.Errorf("%g bytes a second are sent, and %g received", sent, received)
		}
		b.must(b.ShuffleFlows(0))
		for _, bad := range []sim.Flow{{To: sim.Place{Node: "nobody"}}, {Rate: math.NaN()}, {Rate: math.Inf(1)}, {Rate: -1}} {
			if b.SetFlows(sim.Flow{From: sim.Place{Node: "b"}, Rate: 1e8}, bad) == nil {
				t.Errorf("%+v is accepted", bad)
			}
		}
		if pass(2 * interval); b.port("b", 1).SendRate > 1e4 || b.port("b", 1).Totals[perf.SentBytes] < 1e6 {
			t.Errorf("after the end: %+v", b.port("b", 1))
		}
	})
}
