package bench_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/internal/transport/ibsim"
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

// scoreRepair pulls a leaf's last uplink. The time runs from the console command until the
// switches' tables have been read, and every (leaf, host) route that used the cable is seen to arrive.
func scoreRepair(tb testing.TB, tree, leaf string, isWeft bool) (s repairScore) {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	path := rig.Shape(tb, tree)
	sim := rig.Ibsim(tb, path)
	defer sim.Kill()
	port, err := ibsim.Open(ibsim.Options{SocketName: sim.SocketName})
	must(err)
	read := func() *judge.Fabric {
		f, err := judge.Read(port)
		must(err)
		return f
	}
	uplink := ib.PortNum(len(read().Node(leaf).Ports) - 1)
	cable := fmt.Sprintf("%q[%d]", leaf, uplink)
	// The probe needs directed routes that do without the cable.
	sim.Console("Unlink " + cable)
	probe := judge.NewProbe(read(), port)
	sim.Console("ReLink " + cable)

	var manager *rig.Process
	if isWeft {
		manager = sim.On("").Weft()
	} else {
		manager = sim.On("").OpenSM("-R", "ftree", "-n", "32")
	}
	defer manager.Kill()
	manager.WaitLog("SUBNET UP")
	before := settled(read)
	broken := before.RoutesOver(before.Node(leaf).Ports[uplink])
	arrive := func(routes ...judge.Route) bool {
		all, err := probe.AllArrive(routes)
		must(err)
		return all
	}

	began := time.Now()
	sim.Type("Unlink " + cable)
	// Looking at all of them all the time would take the simulator from the manager.
	for !arrive(broken[0], broken[len(broken)/2], broken[len(broken)-1]) || !arrive(broken...) {
		if time.Sleep(time.Millisecond); time.Since(began) > *limitFlag {
			tb.Fatalf("the routes were not mended:\n%s", manager.Tail())
		}
	}
	s.took, s.broken = time.Since(began), len(broken)
	s.changed = judge.CountChanges(before, settled(read))
	port.Close()
	s.routingScore = scoreSwitches(tb, sim, withoutCable(tb, path, leaf, uplink))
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
				message.NewPrinter(language.English).Fprintf(&table, "| `%s` | %s | %d ms | %d | %d | %v |\n",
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
