package bench_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/test/judge"
	"weft/test/rig"
)

var treeFlag = flag.String("tree", "fattree:3x24", "the three-level fat tree for BenchmarkRepair")

// repairScore is what came of pulling one cable.
type repairScore struct {
	took            time.Duration
	broken, changed int
	routingScore
}

func scoreRepair(tb testing.TB, tree, leaf string, isWeft bool) (s repairScore) {
	tb.Helper()
	path := rig.Shape(tb, tree)
	t := newTrial(tb, path, isWeft)
	defer t.end()
	uplink := t.findCable(leaf)
	t.start()
	before := settled(t.read)
	s.took, s.broken = t.pull(uplink, before)
	s.changed = judge.CountChanges(before, settled(t.read))
	s.routingScore = scoreSwitches(tb, t.sim, withoutCable(tb, path, leaf, uplink.port), nil)
	return s
}

func withoutCable(tb testing.TB, path, node string, port ib.PortNum) string {
	tb.Helper()
	topology, err := topofile.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	near := &topology.Nodes[slices.IndexFunc(topology.Nodes, func(n topofile.Node) bool { return n.ID == node })].Ports[port]
	topology.Nodes[near.Peer.Node].Ports[near.Peer.Port].Peer, near.Peer = topofile.Peer{}, topofile.Peer{}
	var text strings.Builder
	if err := topology.Write(&text); err != nil {
		tb.Fatal(err)
	}
	return rig.File(tb, text.String())
}

// settled reads until two readings agree.
func settled(read func() *judge.Fabric) *judge.Fabric {
	for last := read(); ; {
		next := read()
		if judge.CountChanges(last, next) == 0 {
			return next
		}
		last = next
	}
}

// BenchmarkRepair prints the table of repairs in docs/routing.md.
func BenchmarkRepair(b *testing.B) {
	var table strings.Builder
	table.WriteString("\n| Leaf | Manager | Routes work again | Routes broken | Entries changed | Bandwidth |\n|---|---|--:|--:|--:|--:|\n")
	for _, leaf := range []string{"P0L0", "P1L1"} {
		for _, name := range []string{"OpenSM", "weft"} {
			b.Run(leaf+"/"+name, func(b *testing.B) {
				var s repairScore
				for range b.N {
					s = scoreRepair(b, *treeFlag, leaf, name == "weft")
				}
				b.ReportMetric(float64(s.took.Microseconds())/1000, "ms/repair")
				english.Fprintf(&table, "| `%s` | %s | %d ms | %d | %d | %v |\n",
					leaf, name, s.took.Milliseconds(), s.broken, s.changed, s.routingScore)
			})
		}
	}
	fmt.Println(table.String())
}

func TestARepairOnIbsimChangesFewEntries(t *testing.T) {
	for _, leaf := range []string{"P0L0", "P1L1"} {
		s := scoreRepair(t, "fattree:3x12", leaf, true)
		if !s.AllRoutes.Sound || s.changed < s.broken/2 || s.changed > 3*s.broken {
			t.Errorf("%s: %d entries changed for %d broken routes; %v", leaf, s.changed, s.broken, s.routingScore)
		}
	}
}
