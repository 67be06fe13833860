package bench_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/test/rig"
)

// subnet is weft run on a simulator inside this process, so that every host can take part.
type subnet struct {
	testing.TB
	*rig.Model
	topology *topofile.Topology
	hosts    []*topofile.Node
	switches int
	// home is where the manager runs.
	home    *rig.Host
	manager *rig.Process
	figures *figures
}

func newSubnet(tb testing.TB, spec string, options sim.Options) *subnet {
	topology, err := shape.Generate(spec)
	if err != nil {
		tb.Fatal(err)
	}
	s := &subnet{TB: tb, Model: rig.NewModel(tb, topology, options), topology: topology, figures: &figures{}}
	for i := range topology.Nodes {
		if node := &topology.Nodes[i]; node.Type == ib.Adapter {
			s.hosts = append(s.hosts, node)
		} else {
			s.switches++
		}
	}
	return s
}

func (s *subnet) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// start times a cold start, until the log holds text.
func (s *subnet) start(text string, args ...string) {
	rig.Weft(s)
	s.home = s.On("")
	began := time.Now()
	s.manager = s.home.Weft(args...)
	awaitLog(s, s.manager, text)
	s.figures.addTime("Cold start to "+text, true, time.Since(began))
	s.figures.addTime("The manager's processor time in that", true, s.manager.CPU())
	s.figures.addBytes("Its peak memory in that", true, s.manager.PeakMemory())
}

// awaitLog is Process.WaitLog with the benchmarks' own limit.
func awaitLog(tb testing.TB, p *rig.Process, text string) {
	tb.Helper()
	for began := time.Now(); !strings.Contains(p.Log(), text); time.Sleep(10 * time.Millisecond) {
		// CPU ends the test if the process has gone.
		if p.CPU(); time.Since(began) > *limitFlag {
			tb.Fatalf("no %s within %v:\n%s", text, *limitFlag, p.Tail())
		}
	}
}

// wantAlarms takes the codes of all the warnings and errors that the log should have, and returns their lines.
func (s *subnet) wantAlarms(codes ...fault.Code) []string {
	s.Helper()
	alarms := slices.DeleteFunc(slices.Collect(strings.Lines(s.manager.Log())), func(line string) bool { return strings.Contains(line, "level=INFO") })
	if !slices.EqualFunc(alarms, codes, func(line string, code fault.Code) bool { return strings.Contains(line, "code="+string(code)) }) {
		s.Fatalf("want the alarms %v:\n%s", codes, s.manager.Tail())
	}
	return alarms
}

func (s *subnet) table(title string) string {
	var table strings.Builder
	table.WriteString(english.Sprintf("\n| %s: %d hosts, %d switches | |\n|---|--:|\n", title, len(s.hosts), s.switches))
	for _, row := range s.figures.rows {
		table.WriteString("| " + row.title + " | " + row.format(median(row.weft)) + " |\n")
	}
	return table.String()
}

// samples are a few of many things, evenly spread, with the first and the last.
func samples[T any](all []T) (few []T) {
	const steps = 8
	for i := range steps + 1 {
		few = append(few, all[i*(len(all)-1)/steps])
	}
	return few
}
