// Package bench_test measures weft beside Debian's OpenSM, on ibsim.
package bench_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	fabricsFlag = flag.String("fabrics", "", "shapes and topology files for BenchmarkRouting, between spaces (default: those of docs/routing.md)")
	enginesFlag = flag.String("engines", "", "OpenSM's engines, auto, and weft:ENGINE for weft's others, between spaces (default: those of docs/routing.md)")
	limitFlag   = flag.Duration("limit", 5*time.Minute, "how long a manager may take to bring a fabric up")
)

const samplesDir = "../../../shared/samples/topologies/"

// realFabrics are left out where they are absent.
var realFabrics = [][2]string{
	{samplesDir + "topograph-example.topo", "A DGX cluster"},
	{samplesDir + "ufm-director-putty.topo", "A cluster with director switches"},
	{samplesDir + "selene-compute.topo", "Selene's compute fabric"},
}

// smallSites are real too, and are only scored.
var smallSites = [][2]string{
	{samplesDir + "avakas.ports", "Avakas"},
	{samplesDir + "loginoff.topo", "A cluster of 8 switches"},
	{samplesDir + "psmn-x5.topo", "PSMN's X5"},
	{samplesDir + "ufm-small.topo", "A lab of 2 switches"},
}

// chosenFabrics are the flag's, or else the sites and the shapes.
func chosenFabrics(sites [][2]string, shapes ...string) []string {
	fabrics := strings.Fields(*fabricsFlag)
	if len(fabrics) > 0 {
		return fabrics
	}
	for _, site := range sites {
		if _, err := os.Stat(site[0]); err == nil {
			fabrics = append(fabrics, site[0])
		}
	}
	return append(fabrics, shapes...)
}

func chosenEngines() []string {
	if engines := strings.Fields(*enginesFlag); len(engines) > 0 {
		return engines
	}
	return []string{"minhop", "updn", "ftree", "sssp", "nue", "auto"}
}

func fabricTitle(fabric string) string {
	for _, site := range slices.Concat(realFabrics, smallSites) {
		if site[0] == fabric {
			return site[1]
		}
	}
	return "`" + filepath.Base(fabric) + "`"
}

// BenchmarkRouting prints the tables of scores in docs/routing.md.
func BenchmarkRouting(b *testing.B) {
	engines, tables := chosenEngines(), make([]string, len(measures))
	for m, measure := range measures {
		tables[m] = fmt.Sprintf("\n| %s | Hosts | %s |\n|---|--:|%s\n", measure.title, strings.Join(engines, " | "), strings.Repeat("---|", len(engines)))
	}
	fabrics := chosenFabrics(slices.Concat(realFabrics, smallSites),
		"fattree:2x36", "fattree:2x36,hosts=12", "fattree:2x36,hosts=24", "fattree:2x24,hosts=18", "fattree:3x12,hosts=4",
		"fattree:2x36,cut=5,absent=5,shuffle", "fattree:2x36,hosts=12,cut=5", "fattree:2x24,hosts=24,cut=5",
		"fattree:3x16,cut=1", "fattree:3x16,cut=5,absent=5,shuffle", "fattree:3x16,cut=25", "fattree:3x12,cut=33",
		"dragonfly+:9x8", "hyperx:12x8,hosts=7", "torus:6x6x6,hosts=2", "random:100x8,hosts=6")
	for _, fabric := range fabrics {
		hosts, scores := 0, make([]routingScore, len(engines))
		for i, engine := range engines {
			b.Run(filepath.Base(fabric)+"/"+engine, func(b *testing.B) {
				for range b.N {
					scores[i] = scoreRouting(b, fabric, engine, *limitFlag)
				}
				hosts = max(hosts, scores[i].hosts)
				reportScore(b, scores[i])
			})
		}
		for m := range measures {
			tables[m] += english.Sprintf("| %s | %d |", fabricTitle(fabric), hosts)
			for _, s := range scores {
				tables[m] += " " + s.cell(m) + " |"
			}
			tables[m] += "\n"
		}
	}
	fmt.Println(strings.Join(tables, ""))
}

func reportScore(b *testing.B, s routingScore) {
	if s.Verdict == nil {
		return
	}
	for _, measure := range measures {
		b.ReportMetric(measure.of(s.Verdict), measure.unit)
	}
	b.ReportMetric(float64(s.Load), "load")
	b.ReportMetric(float64(s.Hops), "hops")
}

func TestTheRoutingBenchmarkTellsOutcomesApart(t *testing.T) {
	for _, c := range []struct {
		fabric, engine, want string
		limit                time.Duration
	}{
		{"fattree:2x2", "ftree", "1.000", time.Minute},
		{"fattree:2x2", "auto", "1.000", time.Minute},
		{"torus:5x5x1", "ftree", "–", time.Minute},
		{"torus:5x5x1", "minhop", " L", time.Minute},
		{"torus:5x5x1", "nue", "over 1ns", 1},
	} {
		if got := scoreRouting(t, c.fabric, c.engine, c.limit).String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s on %s: got %q, want %q", c.engine, c.fabric, got, c.want)
		}
	}
}
