package perf_test

import (
	"slices"
	"strings"
	"testing"

	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/transport"
)

// simulateAt has NVIDIA's chips, with links of that mask of extended speeds.
func simulateAt(t *testing.T, speeds string, test func(*bench)) {
	t.Helper()
	simulateText(t, strings.ReplaceAll(topology, "]\n", "] e="+speeds+"\n"), func(b *bench) {
		b.MakeNVIDIA()
		test(b)
	})
}

const fdr, edr, hdr = "1", "3", "7"

func (b *bench) setPhysical(counters map[string]uint64) {
	for name, value := range counters {
		_, err := b.SetCounter("b", 1, "PortExtendedSpeedsCounters", name, value)
		b.must(err)
	}
}

func TestExtendedSpeedsCountersAreReadInTheirForm(t *testing.T) {
	lanes := map[string]uint64{
		"SyncHeaderErrorCounter": 1, "UnknownBlockCounter": 2, "ErrorDetectionCounterLane0": 1, "ErrorDetectionCounterLane3": 2,
		"FECCorrectableBlockCtrLane0": 3, "FECCorrectableBlockCtrLane11": 1, "FECUncorrectableBlockCtrLane2": 5,
	}
	rsFEC := map[string]uint64{"FECCorrectableBlockCtrLane0": 9, "PortFECCorrectableBlockCtr": 7, "PortFECUncorrectableBlockCtr": 8, "PortFECCorrectedSymbolCtr": 9}
	for _, c := range []struct {
		speeds string
		set    map[string]uint64
		want   []uint64
	}{
		{fdr, lanes, []uint64{1, 2, 3, 4, 5, 0}}, {edr, lanes, []uint64{1, 2, 3, 4, 5, 0}},
		{edr, rsFEC, []uint64{0, 0, 0, 7, 8, 9}}, {hdr, rsFEC, []uint64{0, 0, 0, 7, 8, 9}},
	} {
		simulateAt(t, c.speeds, func(b *bench) {
			b.start()
			b.setPhysical(c.set)
			pass(interval)
			if p := b.port("b", 1); !slices.Equal(p.Totals[perf.FirstPhysical:], c.want) || p.Errors() != 0 || p.Erroring || len(b.logged("port-errors")) > 0 {
				t.Errorf("at e=%s: got %+v, want %v and no errors", c.speeds, p, c.want)
			}
		})
	}
}

func TestAFullFECCounterIsSaidToBeAndNotCleared(t *testing.T) {
	simulateAt(t, hdr, func(b *bench) {
		b.setPhysical(map[string]uint64{"PortFECCorrectedSymbolCtr": 1 << 40})
		b.start()
		pass(2 * interval)
		if p := b.port("b", 1); p.Full != 1<<perf.CorrectedSymbols || p.Totals[perf.CorrectedSymbols] != 1<<32-1 || b.Counters().Saturations != 1 {
			t.Errorf("got %+v, and %d saturations", p, b.Counters().Saturations)
		}
		b.setPhysical(map[string]uint64{"PortFECCorrectedSymbolCtr": 3})
		pass(interval)
		if p := b.port("b", 1); p.Full != 0 || p.Totals[perf.CorrectedSymbols] != 1<<32+2 {
			t.Errorf("after another's clear: %+v", p)
		}
	})
}

func TestAPortIsReadWithoutExtendedSpeedsCounters(t *testing.T) {
	drop := func(h *mad.Header, _ *transport.Packet) bool { return h.Attr != mad.AttrPortExtendedSpeedsCounters }
	for _, response := range []func(*mad.Header, *transport.Packet) bool{drop, refuse(mad.AttrPortExtendedSpeedsCounters)} {
		simulateAt(t, hdr, func(b *bench) {
			b.hook(nil, response)
			b.start()
			pass(3 * interval)
			// Each of the five agents is asked once.
			if p := b.port("b", 1); p.Stale || p.Kept.Has(perf.CorrectedBlocks) || b.Counters().Failures != 5 {
				t.Errorf("got %+v, and %d failures", p, b.Counters().Failures)
			}
		})
	}
}

func TestWideErrorCountersTakeThePlaceOfPortCounters(t *testing.T) {
	simulateAt(t, hdr, func(b *bench) {
		b.hook(func(h *mad.Header, _ *transport.Packet) bool {
			if h.Attr == mad.AttrPortCounters || h.Method != mad.MethodGet {
				t.Errorf("sent %+v", h)
			}
			return true
		}, nil)
		b.start()
		b.set("b", 1, perf.SymbolErrors, 1<<40)
		b.set("b", 1, perf.SendWait, 1<<33)
		pass(interval)
		b.wantTotal("b", 1, perf.SymbolErrors, 1<<40)
		b.wantTotal("b", 1, perf.SendWait, 1<<33)
		if p := b.port("b", 1); !p.Erroring || !p.Kept.Has(perf.QP1Dropped) {
			t.Errorf("got %+v", p)
		}
	})
}

func TestWideErrorCountersOfAllOnesAreNotBelieved(t *testing.T) {
	simulateAt(t, hdr, func(b *bench) {
		b.set("b", 1, perf.ReceiveErrors, 7)
		_, err := b.SetCounter("b", 1, "PortCountersExtended", "VL15Dropped", 1<<64-1)
		b.must(err)
		b.start()
		if p := b.port("b", 1); p.Errors() != 7 || p.Stale || !p.Kept.Has(perf.SentUnicast) {
			t.Errorf("got %+v", p)
		}
	})
}
