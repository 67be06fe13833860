package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/cli/offline"
	"weft/internal/config"
	"weft/internal/dump/lft"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/jobs"
	"weft/internal/topofile"
	"weft/internal/transport/ibsim"
	"weft/test/judge"
	"weft/test/rig"
)

// routingScore has a Verdict, or else an excuse.
type routingScore struct {
	*offline.Verdict
	excuse string
	hosts  int
}

// measures are the routing benchmark's tables.
var measures = []struct {
	title, unit, format string
	of                  func(*offline.Verdict) float64
}{
	{"Ring", "ring", "%.2f", func(v *offline.Verdict) float64 { return v.Ring }},
	{"All-to-all", "all-to-all", "%.2f", func(v *offline.Verdict) float64 { return v.AllToAll }},
	{"Halving", "halving", "%.2f", func(v *offline.Verdict) float64 { return v.Halving }},
	{"Bandwidth", "bandwidth", "%.3f", func(v *offline.Verdict) float64 { return v.Bandwidth }},
}

// String is the bandwidth.
func (s routingScore) String() string { return s.cell(len(measures) - 1) }

func (s routingScore) cell(measure int) string {
	if s.Verdict == nil {
		return s.excuse
	}
	mark := ""
	switch {
	case s.LostPaths > 0:
		mark = " U"
	case !s.HostRoutes.Sound:
		mark = " L"
	case !s.AllRoutes.Sound:
		mark = " S"
	}
	return fmt.Sprintf(measures[measure].format, measures[measure].of(s.Verdict)) + mark
}

// scoreRouting has a manager bring up a new simulator, and scores what the switches then hold.
func scoreRouting(tb testing.TB, fabric, engine string, limit time.Duration) routingScore {
	tb.Helper()
	path := rig.Shape(tb, fabric)
	sim := rig.Ibsim(tb, path)
	defer sim.Kill()
	name, isWeft := strings.CutPrefix(engine, "weft:")
	isWeft = isWeft || name == "auto"
	start := sim.On("").OpenSM
	if isWeft {
		start = sim.On("").Weft
	}
	manager := start("--once", "-R", name, "-n", "32")
	if !manager.WaitAtMost(limit) {
		return routingScore{excuse: fmt.Sprint("over ", limit)}
	}
	switch log := manager.Log(); {
	case !strings.Contains(log, "SUBNET UP") || strings.Contains(log, string(fault.EngineMissing)):
		tb.Errorf("%s did not bring %s up:\n%s", engine, fabric, manager.Tail())
		return routingScore{excuse: "failed"}
	case isWeft && strings.Contains(log, string(fault.EngineGaveUp)), !isWeft && !strings.Contains(log, ": "+name+" tables configured"):
		return routingScore{excuse: "–"}
	}
	return scoreSwitches(tb, sim, path, nil)
}

// scoreSwitches scores seeded placements if running is nil.
func scoreSwitches(tb testing.TB, sim *rig.Sim, path string, running *jobs.File) routingScore {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	port, err := ibsim.Open(ibsim.Options{SocketName: sim.SocketName})
	must(err)
	defer port.Close()
	held, err := judge.Read(port)
	must(err)
	topology, err := topofile.ReadFile(path)
	must(err)
	cfg := config.Default()
	tables, manager := heldTables(held, topology)
	cfg.GUID = manager
	result, err := offline.Run(offline.Options{Name: path, Topology: topology, Config: &cfg, Tables: tables, Jobs: running})
	must(err)
	if len(result.Warnings)+len(result.Topology.LeftOut.Hosts) > 0 {
		tb.Fatalf("the simulator is not the topology: %v, %v", result.Warnings, result.Topology.LeftOut)
	}
	return routingScore{Verdict: result.Routings[0].Verdict, hosts: result.Topology.Hosts}
}

// heldTables names ports by the topology's GUIDs, as ibsim makes up its own for adapters' ports.
func heldTables(held *judge.Fabric, topology *topofile.Topology) (tables *lft.Tables, manager ib.GUID) {
	nodes := map[ib.GUID]*topofile.Node{}
	for i := range topology.Nodes {
		nodes[topology.Nodes[i].GUID] = &topology.Nodes[i]
	}
	tables = &lft.Tables{Switches: map[ib.GUID][]ib.PortNum{}, Owners: map[ib.LID]ib.GUID{}}
	for _, end := range held.Endpoints() {
		guid := nodes[end.Node.GUID].Ports[end.Number].GUID
		if tables.Owners[end.Info.LID] = guid; end.Info.LID == end.Info.MasterSMLID {
			manager = guid
		}
		if end.Node.Type == ib.Switch {
			tables.Switches[end.Node.GUID] = end.Node.Table
		}
	}
	return tables, manager
}
