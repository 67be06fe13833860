package offline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/config"
	"weft/internal/dump"
	"weft/internal/dump/lft"
	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
	"weft/internal/topofile/shape"
	"weft/test/expect"
)

func options(t *testing.T, spec string) Options {
	t.Helper()
	topology, err := shape.Load(spec)
	expect.NoError(t, err)
	cfg := config.Default()
	return Options{Name: spec, Topology: topology, Config: &cfg}
}

func result(t *testing.T, o Options) *Result {
	t.Helper()
	r, err := Run(o)
	expect.NoError(t, err)
	return r
}

func TestTheGraphIsThatOfTheEnginesTests(t *testing.T) {
	specs, _ := filepath.Glob("../../../../shared/samples/topologies/[alp]*")
	for speed := ib.SDR; speed <= ib.XDR; speed++ {
		specs = append(specs, fmt.Sprintf("fattree:3x4,cut=10,absent=10,shuffle,seed=%d,speed=%v", speed, speed))
	}
	for _, spec := range specs {
		o := options(t, spec)
		got, want := result(t, o).last.subnet.Graph, routetest.FromTopology(o.Topology, 0)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(graph.End{}, "LID"), cmpopts.IgnoreFields(graph.Graph{}, "Manager")); diff != "" {
			t.Errorf("%s:\n%s", spec, diff)
		}
	}
}

func TestDumpsReadBackToTheSameVerdict(t *testing.T) {
	for lmc := range ib.LMC(3) {
		o, dir := options(t, "random:9x4,shuffle"), t.TempDir()
		o.Config.Policy.LMC = lmc
		routed := result(t, o)
		expect.NoError(t, routed.Dump(t.Context(), dir))
		for _, file := range []dump.File{dump.LFTs, dump.FDBs} {
			text, err := os.ReadFile(filepath.Join(dir, string(file)))
			expect.NoError(t, err)
			again := options(t, o.Name)
			again.Tables, err = lft.Parse(string(file), string(text))
			expect.NoError(t, err)
			audited := result(t, again)
			diff := cmp.Diff(routed.last.Verdict, audited.last.Verdict, cmpopts.IgnoreFields(Verdict{}, "Seconds", "WorstShift"))
			if diff += cmp.Diff(routed.last.subnet.Graph, audited.last.subnet.Graph); diff != "" {
				t.Errorf("%s with LMC %d:\n%s", file, lmc, diff)
			}
		}
	}
}

func TestAnyLossAccountsForEveryHost(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		o := options(t, fmt.Sprintf("random:8x3,shuffle,seed=%d", seed))
		for range 1 + random.IntN(5) {
			node := &o.Topology.Nodes[random.IntN(len(o.Topology.Nodes))]
			if port := random.IntN(len(node.Ports)); node.Ports[port].IsCabled() {
				o.Lose = append(o.Lose, fmt.Sprintf("%v:%d", node.GUID, port))
			} else {
				o.Lose = append(o.Lose, node.Description)
			}
		}
		r := result(t, o)
		after := r.Routings[0].AfterLoss
		named := slices.DeleteFunc(slices.Clone(r.Loss.Nodes), func(d Device) bool { return d.Description[0] != 'H' })
		if left := len(routetest.Hosts(r.last.subnet.Graph)); left+len(named)+len(r.Loss.CutOff.Hosts) != r.Topology.Hosts {
			t.Errorf("seed %d: %d of %d hosts are left after %+v", seed, left, r.Topology.Hosts, r.Loss)
		}
		if !after.AllRoutes.Sound || (r.Status() == Sound) != (len(r.Loss.CutOff.Hosts) == 0) || after.Change.BrokenRoutes > 0 && after.Change.Entries == 0 {
			t.Errorf("seed %d: status %d with %+v and %+v", seed, r.Status(), after.Verdict, after.Change)
		}
	}
}

func TestNames(t *testing.T) {
	topology := options(t, "fattree:2x4").Topology
	index := func(id string) int {
		for i := range topology.Nodes {
			if topology.Nodes[i].ID == id {
				return i
			}
		}
		return -1
	}
	leaf, spine, host := index("L0"), index("S0"), index("H1")
	topology.Nodes[leaf].Description, topology.Nodes[spine].Description = "MF0;leaf-01:MQM8700/U1", "rack:2"
	topology.Nodes[host].Description, topology.Nodes[index("H2")].Description = "node7 HCA-1", "node7 HCA-2"
	guid := topology.Nodes[leaf].GUID
	for name, want := range map[string]place{
		"MF0;leaf-01:MQM8700/U1": {Node: leaf}, "MF0;leaf-01:MQM8700/U1:3": {Node: leaf, Port: 3}, "LEAF-01:3": {Node: leaf, Port: 3},
		`"L0"[3]`: {Node: leaf, Port: 3}, "rack:2": {Node: spine}, "rack:2:1": {Node: spine, Port: 1}, "node7 HCA-1/P1": {Node: host, Port: 1},
		fmt.Sprintf("%#x", uint64(guid)): {Node: leaf}, fmt.Sprintf("%016X[4]", uint64(guid)): {Node: leaf, Port: 4},
		deviceAt(topology, place{Node: leaf, Port: 2}).String(): {Node: leaf, Port: 2},
		topology.Nodes[host].Ports[1].GUID.String():             {Node: host, Port: 1},
	} {
		if got, err := find(topology, name); got != want || err != nil {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
		}
	}
	for name, want := range map[string]string{
		"node7": "could be any of node7 HCA-1", "leaf-0": "no node is called", "": "no node is called",
		"L1:0": "has no port 0", "L1:99999999999999999999": "its ports are 1 to 4",
	} {
		if _, err := find(topology, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
}

func TestADescriptionCannotForgeALine(t *testing.T) {
	o, dir := options(t, "fattree:2x4"), t.TempDir()
	for i := range o.Topology.Nodes {
		o.Topology.Nodes[i].Description = "a} LID:0009\x1b[2J\n0x0001 009 portguid 0x5"
	}
	o.Lose = []string{"L0"}
	r := result(t, o)
	expect.NoError(t, r.Dump(t.Context(), dir))
	var report strings.Builder
	expect.NoError(t, r.WriteText(&report))
	texts := []string{report.String()}
	for _, path := range r.Files {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		if strings.Contains(text, "\x1b") || strings.Contains(text, "\n0x0001 009") || strings.Contains(text, "{a}") {
			t.Error(text)
		}
	}
}

func TestDumpsAreReplacedTogetherOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	contents := func() map[string]string {
		entries, err := os.ReadDir(dir)
		expect.NoError(t, err)
		files := map[string]string{}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			expect.NoError(t, err)
			files[entry.Name()] = string(text)
		}
		return files
	}
	expect.NoError(t, result(t, options(t, "fattree:2x4")).Dump(t.Context(), dir))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, string(dump.PathSLs)), []byte("stale"), 0o600))
	before, other := contents(), result(t, options(t, "fattree:2x6"))
	// The third file's write is the one that fails.
	if err := other.Dump(&endingContext{Context: t.Context(), after: 2}, dir); err == nil || !cmp.Equal(before, contents()) {
		t.Errorf("got %v, and:\n%s", err, cmp.Diff(before, contents()))
	}
	expect.NoError(t, other.Dump(t.Context(), dir))
	if after := contents(); len(after) != len(other.Files) || after[string(dump.LFTs)] == before[string(dump.LFTs)] {
		t.Errorf("the folder has %d files, and these were written: %v", len(after), other.Files)
	}
}

// endingContext ends when it has been asked a number of times.
type endingContext struct {
	context.Context
	after int
}

func (c *endingContext) Err() error {
	if c.after--; c.after < 0 {
		return context.Canceled
	}
	return nil
}
