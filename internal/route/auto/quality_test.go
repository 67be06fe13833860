package auto

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func samples() []string {
	paths, _ := filepath.Glob("../../../../shared/samples/topologies/*.topo")
	return paths
}

func soundScore(t *testing.T, g *graph.Graph) audit.Quality {
	t.Helper()
	tables := Route(g).Tables
	if err := audit.Verify(g, tables); err != nil {
		t.Fatal(err)
	}
	return audit.Score(g, tables)
}

func TestAnIntactFatTreeIsPerfectlyBalanced(t *testing.T) {
	// Each uplink of a leaf must carry as many routes as there are hosts on other leaves.
	for spec, want := range map[string]audit.Quality{
		"fattree:2x16":         {Load: 128 - 8, Hops: 2},
		"fattree:2x16,shuffle": {Load: 128 - 8, Hops: 2},
		"fattree:3x8":          {Load: 128 - 4, Hops: 4},
		"fattree:3x8,shuffle":  {Load: 128 - 4, Hops: 4},
	} {
		if got := soundScore(t, routetest.Load(t, spec, 0)); got.Load != want.Load || got.Hops != want.Hops {
			t.Errorf("%s: got %+v, want load %d and %d hops", spec, got, want.Load, want.Hops)
		}
	}
}

func TestBandwidthDoesNotRegress(t *testing.T) {
	for spec, floor := range map[string]float64{
		"fattree:2x36,cut=5,absent=5,shuffle": 0.635,
		"fattree:3x12,cut=5,absent=5,shuffle": 0.518,
		"fattree:3x12,cut=25,shuffle":         0.38,
		"hyperx:6x5,hosts=4":                  0.66,
		"torus:6x6x1,hosts=2,shuffle":         0.378,
		"random:40x5,hosts=3":                 0.361,
	} {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			if got := soundScore(t, routetest.Load(t, spec, 0)); got.Bandwidth < floor {
				t.Errorf("bandwidth %.3f, want at least %.3f", got.Bandwidth, floor)
			}
		})
	}
}

func TestRealFabricsAreSound(t *testing.T) {
	for _, path := range samples() {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if info, err := os.Stat(path); err == nil && info.Size() > 1<<20 {
				t.Skip("too slow under the race detector; BenchmarkAuto verifies it")
			}
			g := routetest.Load(t, path, 0)
			if err := audit.Verify(g, Route(g).Tables); err != nil {
				t.Error(err)
			}
		})
	}
}

// processorTime is that of all threads. It depends little on what else the machine is doing.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAuto gives the figures in docs/routing.md.
func BenchmarkAuto(b *testing.B) {
	shapes := []string{
		"fattree:2x36", "fattree:2x36,cut=5,absent=5,shuffle", "fattree:3x16,cut=5,absent=5,shuffle",
		"fattree:3x24", "fattree:3x36", "fattree:3x36,cut=5,absent=5,shuffle", "fattree:3x56", "fattree:3x56,cut=5,absent=5,shuffle",
		"dragonfly+:9x8", "hyperx:12x8,hosts=7", "torus:6x6x6,hosts=2", "random:100x8,hosts=6",
	}
	for _, spec := range append(shapes, samples()...) {
		b.Run(filepath.Base(spec), func(b *testing.B) {
			g := routetest.Load(b, spec, 0)
			var tables graph.Tables
			b.ReportAllocs()
			began := processorTime(b)
			for b.Loop() {
				tables = Route(g).Tables
			}
			b.ReportMetric((processorTime(b)-began).Seconds()/float64(b.N), "cpu-s/op")
			if err := audit.Verify(g, tables); err != nil {
				b.Fatal(err)
			}
			quality := audit.Score(g, tables)
			b.ReportMetric(float64(len(routetest.Hosts(g))), "hosts")
			b.ReportMetric(quality.Bandwidth, "bandwidth")
			b.ReportMetric(float64(quality.Load), "load")
			b.ReportMetric(float64(quality.Hops), "hops")
		})
	}
}
