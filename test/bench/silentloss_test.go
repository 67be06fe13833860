package bench_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/test/judge"
	"weft/test/rig"
)

// pickCables chooses cables between switches that carry routes, with no two at one switch.
// The first is on the way of the last switch's traps, which is the worst case.
func pickCables(f *judge.Fabric, count int, random *rand.Rand, isUsed func(*judge.Port) bool) (cables []*judge.Port) {
	var all []*judge.Port
	var last *judge.Node
	for _, node := range f.Nodes {
		for _, p := range node.Ports {
			if node.Type == ib.Switch && p != nil && p.Peer != nil && p.Peer.Node.Type == ib.Switch {
				all, last = append(all, p), node
			}
		}
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	managerLID := f.Nodes[0].Ports[1].Info.LID
	for exit := last.Exit(managerLID); exit.Peer.Node.Type == ib.Switch; exit = exit.Peer.Node.Exit(managerLID) {
		all[0] = exit
	}
	used := map[*judge.Node]bool{}
	for _, p := range all {
		if len(cables) == count {
			break
		}
		if !used[p.Node] && !used[p.Peer.Node] && isUsed(p) {
			used[p.Node], used[p.Peer.Node], cables = true, true, append(cables, p)
		}
	}
	return cables
}

// timeSilentRepairs pulls and puts back that many cables at once, several times, and returns the times in order.
func timeSilentRepairs(tb testing.TB, tree string, count, rounds int) (times []time.Duration) {
	tb.Helper()
	t := newTrialOn(tb, rig.WeftSim(tb, tree, "--silent-loss"), true)
	defer t.end()
	t.start()
	// A twin with no manager gives the directed routes that do without the cables.
	twin := newTrialOn(tb, rig.WeftSim(tb, tree), true)
	defer twin.end()
	random := rand.New(rand.NewPCG(1, uint64(count)))
	for range rounds {
		var broken, watched []judge.Route
		fabric := settled(t.read)
		cables := pickCables(fabric, count, random, func(p *judge.Port) bool {
			routes := fabric.RoutesOver(p)
			if len(routes) > 0 {
				broken, watched = append(broken, routes...), append(watched, routes[len(routes)/2])
			}
			return len(routes) > 0
		})
		var unlink, relink []string
		for _, p := range cables {
			place := fmt.Sprintf("%q[%d]", p.Node.Description, p.Number)
			unlink, relink = append(unlink, "Unlink "+place), append(relink, "ReLink "+place)
			twin.sim.Console("Unlink " + place)
		}
		times = append(times, t.timeRepair(strings.Join(unlink, "\n"), twin.read(), broken, watched))
		ups := t.timesUp()
		for _, command := range relink {
			twin.sim.Console(command)
		}
		t.sim.Type(strings.Join(relink, "\n"))
		t.until("sweep", func() bool { return t.timesUp() > ups })
		// Traps that were lost come again after a second.
		time.Sleep(1500 * time.Millisecond)
		t.manager.WaitIdle()
	}
	slices.Sort(times)
	return times
}

// BenchmarkRepairWithSilentLoss prints the table in docs/repair.md.
func BenchmarkRepairWithSilentLoss(b *testing.B) {
	const rounds = 5
	var table strings.Builder
	table.WriteString("\n| Tree | Cables at once | Routes work again, median | Slowest |\n|---|--:|--:|--:|\n")
	for _, count := range []int{1, 10} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var times []time.Duration
			for range b.N {
				times = timeSilentRepairs(b, *treeFlag, count, rounds)
			}
			b.ReportMetric(float64(times[rounds/2].Microseconds())/1000, "ms/repair")
			english.Fprintf(&table, "| `%s` | %d | %d ms | %d ms |\n", *treeFlag, count, times[rounds/2].Milliseconds(), times[rounds-1].Milliseconds())
		})
	}
	fmt.Println(table.String())
}

var repairLine = regexp.MustCompile(`mended_in=(\S+) .* gets=(\d+) sets=(\d+)`)

// measureLosses goes by the manager's own log, as following every broken route of a large tree takes minutes.
func measureLosses(tb testing.TB, f *figures, tree string, count, rounds int) {
	t, title := newTrialOn(tb, rig.WeftSim(tb, tree, "--silent-loss"), true), fmt.Sprintf("%s, %d lost at once", fabricTitle(tree), count)
	defer t.end()
	t.start()
	fabric, random := t.read(), rand.New(rand.NewPCG(1, uint64(count)))
	for range rounds {
		cables := pickCables(fabric, count, random, func(p *judge.Port) bool { return slices.Contains(p.Node.Table, p.Number) })
		var unlink, relink string
		for _, p := range cables {
			unlink, relink = fmt.Sprintf("%sUnlink %v\n", unlink, p), fmt.Sprintf("%sReLink %v\n", relink, p)
		}
		logged, sets, last := len(t.manager.Log()), int64(0), time.Duration(0)
		t.sim.Type(unlink)
		t.until("repair", func() bool { return repairLine.MatchString(t.manager.Log()[logged:]) })
		t.manager.WaitIdle()
		for _, line := range repairLine.FindAllStringSubmatch(t.manager.Log()[logged:], -1) {
			took, err := time.ParseDuration(line[1])
			t.must(err)
			written, err := strconv.ParseInt(line[3], 10, 64)
			t.must(err)
			sets, last = sets+written, last+took
		}
		f.addTime(title+": until the last LFT block is confirmed", true, last)
		f.addCount(title+": Sets", true, sets)
		t.sim.Type(relink)
		time.Sleep(1500 * time.Millisecond)
		t.manager.WaitIdle()
		floor, _ := t.floor(fabric.Nodes, sets)
		f.addTime(title+": as many Gets from a client that does nothing else", true, floor)
	}
	f.addBytes(title+": peak memory after these", true, t.manager.PeakMemory())
}
