package perf_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/transport"
)

func TestTotalsSurviveWhateverResetsTheDevice(t *testing.T) {
	simulate(t, func(b *bench) {
		b.set("b", 1, perf.SymbolErrors, 7)
		b.start()
		want := uint64(7)
		b.wantTotal("b", 1, perf.SymbolErrors, want)
		if b.port("b", 1).Erroring {
			t.Error("errors from before the first reading count as recent")
		}
		for _, step := range []struct {
			what        string
			holds, adds uint64
		}{
			{"a rise", 100, 93},
			{"someone else's reset", 5, 5},
			{"a counter that is filling up", 40000, 39995},
			{"a count above the value at which it was cleared", 50000, 50000},
			{"saturation", 65535, 65535},
			{"a count after that", 9, 9},
		} {
			b.set("b", 1, perf.SymbolErrors, step.holds)
			pass(interval)
			if want += step.adds; b.port("b", 1).Totals[perf.SymbolErrors] != want {
				t.Fatalf("after %s the total is %d, want %d", step.what, b.port("b", 1).Totals[perf.SymbolErrors], want)
			}
		}
		if got := b.Counters().Saturations; got != 1 {
			t.Errorf("%d saturations, want 1", got)
		}
		b.must(b.Unlink("b", 1))
		pass(5 * time.Minute)
		if b.Counters().Find(b.guids["b"], 1) != nil {
			t.Error("a host that has gone is listed")
		}
		b.wantTotal("right", 1, perf.LinkDowns, 1)
		b.must(b.Reboot("b"))
		b.must(b.Relink("b", 1))
		b.set("b", 1, perf.SymbolErrors, 2)
		pass(2 * interval)
		b.wantTotal("b", 1, perf.SymbolErrors, want+2)
	})
}

func TestAClearThatGoesWrongCountsNothingTwice(t *testing.T) {
	isSet := func(h *mad.Header) bool { return h.Method == mad.MethodSet }
	for name, request := range map[string]func(*mad.Header, *transport.Packet) bool{
		"lost": func(h *mad.Header, _ *transport.Packet) bool { return !isSet(h) },
		"ignored": func(h *mad.Header, _ *transport.Packet) bool {
			h.Method = mad.MethodGet
			return true
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.hook(request, nil)
				b.start()
				b.set("left", 3, perf.LinkRecoveries, 200)
				pass(4 * interval)
				b.wantTotal("left", 3, perf.LinkRecoveries, 200)
			})
		})
	}
}

func TestOnlyFullCountersAreCleared(t *testing.T) {
	simulate(t, func(b *bench) {
		var selected []mad.CounterValues
		b.hook(func(h *mad.Header, p *transport.Packet) bool {
			if v := (mad.CounterValues{Set: &mad.CounterSets[0]}); h.Method == mad.MethodSet && mad.Decode(&v, p.MAD[mad.PerformanceHeaderSize:]) == nil {
				selected = append(selected, v)
			}
			return true
		}, nil)
		b.set("left", 3, perf.Overruns, 9)
		b.set("left", 3, perf.SendWait, 1<<31)
		b.set("left", 3, perf.SentBytes, 1<<31)
		b.set("left", 3, perf.SymbolErrors, 9)
		b.start()
		if len(selected) != 1 || selected[0].Port != 3 || selected[0].Select != 1<<10 || selected[0].Select2 != 1 {
			t.Errorf("cleared %+v", selected)
		}
	})
}

func TestRatesFollowTheRoutes(t *testing.T) {
	simulate(t, func(b *bench) {
		b.start()
		b.flow("a", "b", 3e8)
		b.flow("c", "b", 1e8)
		pass(2 * interval)
		for name, rate := range map[string][2]float64{
			"a sends": {b.port("a", 1).SendRate, 3e8}, "the trunk sends": {b.port("left", 3).SendRate, 4e8},
			"the trunk receives": {b.port("right", 3).ReceiveRate, 4e8}, "b receives": {b.port("b", 1).ReceiveRate, 4e8},
		} {
			if !near(rate[0], rate[1]) {
				t.Errorf("%s %g bytes a second, want %g", name, rate[0], rate[1])
			}
		}
		if back := b.port("right", 3).SendRate; back > 1e4 {
			t.Errorf("%g bytes a second go the other way", back)
		}
		// Each link carries 10 Gb/s.
		b.flow("a", "b", 1e9)
		b.flow("c", "b", 1e9)
		pass(2 * interval)
		if trunk := b.port("left", 3); !near(trunk.SendRate, 1.25e9) || trunk.Totals[perf.SendWait] == 0 || trunk.Totals[perf.SentBytes] < 1<<34 {
			t.Errorf("the full trunk has %+v", trunk)
		}
		b.must(b.Unlink("left", 3))
		pass(2 * interval)
		if rate := b.port("left", 3).SendRate; rate != 0 {
			t.Errorf("a pulled cable carries %g bytes a second", rate)
		}
	})
}

func TestErrorsAreReportedWithBothEnds(t *testing.T) {
	simulate(t, func(b *bench) {
		b.must(b.config.Set("perfmgr_error_threshold 5"))
		b.start()
		b.set("right", 3, perf.ReceiveErrors, 4)
		pass(interval)
		if lines := b.logged("port-errors"); len(lines) != 0 || !b.port("right", 3).Erroring {
			t.Errorf("below the threshold: %q, %+v", lines, b.port("right", 3))
		}
		b.must(b.SetNoise("right", 3, 10))
		pass(10 * interval)
		b.must(b.SetNoise("right", 3, 0))
		pass(3 * interval)
		// After 1, 2, 4 and 8 readings, and at the end.
		lines := b.logged("port-errors")
		if len(lines) != 5 {
			t.Fatalf("logged %q", lines)
		}
		for _, want := range []string{"right (", "port 3, cabled to left (", "SymbolErrorCounter +400"} {
			if !strings.Contains(lines[3], want) {
				t.Errorf("%q lacks %q", lines[3], want)
			}
		}
		if pass(6 * time.Minute); b.port("right", 3).Erroring || b.port("right", 3).Errors() < 1000 {
			t.Errorf("long after: %+v", b.port("right", 3))
		}
	})
}

func TestWaitingIsReportedIfAskedFor(t *testing.T) {
	for _, on := range []bool{false, true} {
		simulate(t, func(b *bench) {
			b.must(b.config.Set(fmt.Sprint("perfmgr_log_errors FALSE\nperfmgr_xmit_wait_log ", on)))
			b.start()
			b.set("left", 3, perf.SendWait, 70000)
			b.set("left", 1, perf.SendWait, 60000)
			b.set("left", 1, perf.SymbolErrors, 1)
			pass(interval)
			if lines := b.logged("port-errors"); on != (len(lines) > 0) || on && (len(lines) > 1 || !strings.Contains(lines[0], "PortXmitWait +70000")) {
				t.Errorf("with perfmgr_xmit_wait_log %v: %q", on, lines)
			}
		})
	}
}

func TestTheThresholdOfWaitingIsAnOption(t *testing.T) {
	simulate(t, func(b *bench) {
		b.must(b.config.Set("perfmgr_xmit_wait_log TRUE\nperfmgr_xmit_wait_threshold 100"))
		b.start()
		b.set("left", 3, perf.SendWait, 101)
		b.set("left", 1, perf.SendWait, 99)
		pass(interval)
		if lines := b.logged("port-errors"); len(lines) != 1 || !strings.Contains(lines[0], "PortXmitWait +101") {
			t.Errorf("%q", lines)
		}
	})
}

func TestCapabilitiesAreAskedForUnlessForbidden(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		simulate(t, func(b *bench) {
			b.must(b.config.Set(fmt.Sprint("perfmgr_query_cpi ", allowed)))
			var asked, read atomic.Bool
			b.hook(func(h *mad.Header, _ *transport.Packet) bool {
				asked.CompareAndSwap(false, h.Attr == mad.AttrClassPortInfo)
				read.Store(true)
				return true
			}, nil)
			if b.start(); asked.Load() != allowed || !read.Load() {
				t.Errorf("with perfmgr_query_cpi %v: asked %v, and read %v", allowed, asked.Load(), read.Load())
			}
		})
	}
}

func TestReadNowAndClear(t *testing.T) {
	simulate(t, func(b *bench) {
		b.start()
		b.set("left", 1, perf.SymbolErrors, 3)
		b.set("left", 2, perf.SymbolErrors, 4)
		b.must(b.ReadCounters(b.t.Context(), perf.Scope{}, false))
		b.set("left", 1, perf.SymbolErrors, 5)
		b.must(b.ReadCounters(b.t.Context(), perf.Scope{Node: b.guids["left"], Port: 1, OnePort: true}, true))
		if p := b.port("left", 1); p.Errors() != 0 || p.Erroring {
			t.Errorf("after clearing: %+v", p)
		}
		b.set("left", 1, perf.SymbolErrors, 6)
		pass(interval)
		b.wantTotal("left", 1, perf.SymbolErrors, 1)
		b.wantTotal("left", 2, perf.SymbolErrors, 4)
	})
}

func TestAReloadTurnsItOn(t *testing.T) {
	simulate(t, func(b *bench) {
		b.config.Perf.On = false
		b.hook(func(*mad.Header, *transport.Packet) bool { t.Error("a request was sent"); return true }, nil)
		b.start()
		if err := b.ReadCounters(b.t.Context(), perf.Scope{}, false); !errors.Is(err, perf.ErrOff) || b.Counters() != nil {
			t.Errorf("while off: %v, %v", err, b.Counters())
		}
		b.hook(nil, nil)
		b.must(b.config.Set("perfmgr TRUE\nperfmgr_ignore_cas TRUE"))
		b.reload()
		if pass(time.Second); b.Counters().Len() != 5 {
			t.Errorf("want the switches' 5 cabled ports, have %+v", b.Counters().Len())
		}
	})
}

func TestOnlyTheMasterReads(t *testing.T) {
	simulate(t, func(b *bench) {
		b.start()
		port, err := b.Attach("b", 1, transport.Manager)
		b.must(err)
		b.config.Priority = 9
		successor := b.manage(port, b.config)
		pass(time.Minute)
		b.hook(func(*mad.Header, *transport.Packet) bool { t.Error("a standby sent a request"); return true }, nil)
		pass(3 * interval)
		if err := b.ReadCounters(b.t.Context(), perf.Scope{}, false); !errors.Is(err, perf.ErrNotMaster) || b.Counters().Len() != 0 {
			t.Errorf("as a standby: %v, %d ports", err, b.Counters().Len())
		}
		if got := successor.Counters().Len(); got != 8 {
			t.Errorf("the new master has %d ports, want 8", got)
		}
	})
}

func TestAbsentNodesStayListedIfAskedFor(t *testing.T) {
	simulate(t, func(b *bench) {
		b.must(b.config.Set("perfmgr_rm_nodes FALSE"))
		b.set("b", 1, perf.SymbolErrors, 3)
		b.start()
		b.must(b.Unlink("b", 1))
		pass(2 * interval)
		if b.wantTotal("b", 1, perf.SymbolErrors, 3); !b.port("b", 1).Stale || b.Counters().Unread != 0 {
			t.Errorf("%+v, %+v", b.port("b", 1), b.Counters().Stats)
		}
	})
}
