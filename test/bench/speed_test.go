package bench_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"weft/test/rig"
)

var (
	runsFlag     = flag.Int("runs", 3, "how often BenchmarkSpeed runs each manager")
	largeFlag    = flag.String("large", "fattree:3x36", "the three-level fat tree on which BenchmarkSpeed measures more than the start")
	managersFlag = flag.String("managers", "weft OpenSM", "whom BenchmarkSpeed runs")
)

// inTurn runs the managers alternately, as the machine's speed drifts.
func inTurn(runs int, run func(isWeft bool)) {
	for range runs {
		for _, name := range strings.Fields(*managersFlag) {
			run(name == "weft")
		}
	}
}

func (t *trial) measureStart(f *figures, title string) coldStart {
	c := t.start()
	f.addTime(title+": cold start to SUBNET UP", t.isWeft, c.took)
	f.addTime(title+": ibsim's processor time in that", t.isWeft, c.simCPU)
	f.addTime(title+": the manager's processor time in that", t.isWeft, c.cpu)
	f.addCount(title+": MADs in that", t.isWeft, c.mads)
	f.addBytes(title+": peak memory", t.isWeft, t.manager.PeakMemory())
	return c
}

// measureLife is all that is measured on one fat tree. A cable is found once, as ibsim builds the same fabric each time.
func measureLife(tb testing.TB, f *figures, tree string, runs, queries int) {
	path, title := rig.Shape(tb, tree), fabricTitle(tree)
	var uplink *cable
	var judged bool
	inTurn(runs, func(isWeft bool) {
		t := newTrial(tb, path, isWeft)
		defer t.end()
		if uplink == nil {
			uplink = t.findCable("P1L1")
		}
		start := t.measureStart(f, title)
		fabric := t.read()
		took, simCPU := t.floor(fabric.Nodes, start.mads)
		f.addTime("As many Gets from a client that does nothing else", isWeft, took)
		f.addTime("ibsim's processor time for those", isWeft, simCPU)
		if isWeft && !judged {
			judged = true
			for _, problem := range fabric.Problems() {
				t.Error(problem)
			}
		}
		paths := t.newPathClient(fabric)
		byGID, byLID := paths.costs(queries)
		f.addTime("Processor time for a PathRecord by GID", isWeft, byGID)
		f.addTime("The same by LID", isWeft, byLID)
		took, _ = t.pull(uplink, fabric)
		f.addTime("A cable pulled, until its routes work", isWeft, took)
		hosts := hostsOf(fabric)
		f.addTime("A rebooted host, until it is Active", isWeft, t.reboot(hosts[len(hosts)/2].Node.Description))
		f.addBytes("Peak memory after that repair and reboot", isWeft, t.manager.PeakMemory())
		f.addTime("99th percentile of PathRecord latency while rerouting", isWeft, paths.latency(func() {
			ups := t.timesUp()
			t.sim.Type("ReLink " + uplink.String())
			t.until("sweep", func() bool { return t.timesUp() > ups })
			if isWeft {
				// OpenSM has routed everything anew.
				t.host.Command("sweep", "--reroute")
			}
		}))
		t.manager.WaitIdle()
		f.addBytes("Peak memory after all of this", isWeft, t.manager.PeakMemory())
	})
}

// BenchmarkSpeed prints the first table in docs/performance.md.
func BenchmarkSpeed(b *testing.B) {
	var f figures
	small := strings.Fields(*fabricsFlag)
	if selene := realFabrics[2][0]; len(small) == 0 {
		small = []string{"fattree:3x24"}
		if _, err := os.Stat(selene); err == nil {
			small = append(small, selene)
		}
	}
	for _, fabric := range small {
		path := rig.Shape(b, fabric)
		inTurn(*runsFlag, func(isWeft bool) {
			t := newTrial(b, path, isWeft)
			defer t.end()
			t.measureStart(&f, fabricTitle(fabric))
		})
	}
	measureLife(b, &f, *largeFlag, *runsFlag, 200_000)
	fmt.Println(&f)
}

func TestTheSpeedBenchmarkMeasuresBothManagers(t *testing.T) {
	t.Parallel()
	var f figures
	measureLife(t, &f, "fattree:3x6", 1, 100)
	for _, row := range f.rows {
		// So little work may take no tick of a processor's clock.
		isTicks := strings.Contains(strings.ToLower(row.title), "processor") || strings.Contains(row.title, "by LID")
		if len(row.weft) != 1 || len(row.opensm) != 1 || !isTicks && row.weft[0]*row.opensm[0] <= 0 {
			t.Errorf("%s is not measured:%v", row.title, &f)
		}
	}
}
