package engine

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/routetest"
)

// twoRounds has three cables for six hosts.
const twoRounds = "A-B A-B A-B A-a B-u B-v B-w B-x B-y B-z"

// exits lists the ports by which A sends to some Ends.
func (s *sketch) exits(o *Options, spread inputs.Spread, names string) (ports string) {
	o.Hints.Spread = spread
	row := mustRun(s.t, s.Graph, o).Tables[s.end("A").Switch]
	for _, name := range names {
		ports += fmt.Sprint(row[s.end(string(name)).LID])
	}
	return ports
}

func TestShiftingStartsEachRoundFurtherOn(t *testing.T) {
	s := draw(t, twoRounds)
	for name, want := range map[string]string{"minhop": "123231", "updn": "123231", "dnup": "123231", "dor": "123231", "sssp": "123123"} {
		o := s.options(name, files{RootFile: "<A>"})
		if plain, shifted := s.exits(o, inputs.Spread{}, "uvwxyz"), s.exits(o, inputs.Spread{Shift: true}, "uvwxyz"); plain != "123123" || shifted != want {
			t.Errorf("%s deals %s, and %s with shifting; want %s", name, plain, shifted, want)
		}
	}
}

func TestScatteringKeepsEachRoundEven(t *testing.T) {
	s := draw(t, twoRounds)
	o, deals, spared := s.options("minhop", files{OrderFile: "<u>\n<v>\n<w>"}), map[string]bool{}, map[string]bool{}
	for seed := range uint32(40) {
		deal := s.exits(o, inputs.Spread{Seed: seed + 1}, "uvwxyz")
		for round := range slices.Chunk([]byte(deal), 3) {
			if slices.Sort(round); string(round) != "123" {
				t.Errorf("seed %d deals %s", seed+1, deal)
			}
		}
		deals[deal[:3]] = true
		deal = s.exits(o, inputs.Spread{Seed: seed + 1, SpareListed: true}, "uvwxyz")
		if spared[deal] = true; deal[:3] != "123" {
			t.Errorf("seed %d scatters the listed ports: %s", seed+1, deal)
		}
	}
	if len(deals) != 6 || len(spared) != 6 {
		t.Errorf("of the 6 orders, the first round took %v, and the second %v", deals, spared)
	}
}

func TestSwitchesCanCountAsLoad(t *testing.T) {
	s := draw(t, "A-B A-B B-C B-D A-a B-x B-y")
	for _, c := range []struct {
		spread      inputs.Spread
		first, want string
	}{
		{inputs.Spread{}, "", "12111"},
		{inputs.Spread{}, "<B>", "12111"},
		{inputs.Spread{CountSwitches: true}, "", "12121"},
		{inputs.Spread{CountSwitches: true}, "<B>", "21121"},
	} {
		if got := s.exits(s.options("minhop", files{OrderFile: c.first}), c.spread, "xyBCD"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTuningBreaksNoPromise(t *testing.T) {
	for seed := range uint64(40) {
		g := routetest.Random(rand.New(rand.NewPCG(seed, 0)))
		setLanes(g, 8)
		for _, name := range []string{"minhop", "dor", "updn", "dnup", "lash"} {
			o := options(t, name, nil)
			plain, err := Run(g, o)
			if err != nil {
				continue
			}
			o.Hints.Spread = inputs.Spread{Shift: true, Seed: uint32(seed % 3), CountSwitches: seed%2 == 0}
			result := mustRun(t, g, o)
			if name == "lash" && !reflect.DeepEqual(result.Routing, plain.Routing) {
				t.Errorf("seed %d: lash heeds %+v", seed, o.Hints.Spread)
			}
			o.Hints.FindMesh = true
			result = mustRun(t, g, o)
			if err := checkRouting(g, result, promises[name].shortest, false); err != nil || promises[name].loopFree && result.Loop != nil {
				t.Fatalf("%s, seed %d: %v; loop %v", name, seed, err, result.Loop)
			}
			if !reflect.DeepEqual(mustRun(t, g, o).Routing, result.Routing) {
				t.Fatalf("%s, seed %d: a second run differs", name, seed)
			}
		}
	}
}

// shuffledMesh is a square grid with no wrap-around, whose cables are plugged in at random.
func shuffledMesh(t *testing.T, side int) *graph.Graph {
	var cables []string
	for at := range side * side {
		if cables = append(cables, fmt.Sprintf("S%d-h%[1]d", at)); at%side > 0 {
			cables = append(cables, fmt.Sprintf("S%d-S%d", at-1, at))
		}
		if at >= side {
			cables = append(cables, fmt.Sprintf("S%d-S%d", at-side, at))
		}
	}
	text := ""
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(cables)) {
		text += cables[i] + " "
	}
	return draw(t, text).Graph
}

func TestMeshAnalysisSavesLanes(t *testing.T) {
	for name, c := range map[string]struct {
		g    *graph.Graph
		most int
	}{
		"mesh":          {shuffledMesh(t, 6), 2}, // one of them is kept safe for multicast
		"torus":         {routetest.Load(t, "torus:4x3x3,hosts=1,shuffle", 0), 2},
		"damaged torus": {routetest.Load(t, "torus:7x7x1,hosts=1,cut=2,shuffle", 0), 6},
	} {
		setLanes(c.g, 15)
		var lanes []int
		for _, find := range []bool{false, true} {
			o := options(t, "lash", nil)
			o.Hints.FindMesh = find
			result, count := mustRun(t, c.g, o), 1
			if result.VLs != nil {
				count = result.VLs.Count
			}
			if lanes = append(lanes, count); result.Loop != nil {
				t.Errorf("%s: %v", name, result.Loop)
			}
		}
		if lanes[1] > c.most || lanes[1] >= lanes[0] {
			t.Errorf("%s takes %d VLs, and %d with the analysis", name, lanes[0], lanes[1])
		}
	}
	g, o := shuffledMesh(t, 6), options(t, "lash", nil)
	setLanes(g, 1)
	wantRefusal(t, g, o, "more VLs than the 1")
	if o.Hints.FindMesh = true; mustRun(t, g, o).Loop != nil {
		t.Error("dimension order has a credit loop on a mesh")
	}
}

// This is why nue_include_switches is needless.
func TestNueKeepsTheRoutesOfSwitchesFromDeadlock(t *testing.T) {
	s := draw(t, "A-B B-C C-D D-E E-A A-a C-c")
	if shortest := mustRun(t, s.Graph, s.options("sssp", nil)); shortest.Loop == nil || audit.HostLoop(s.Graph, shortest.Routing) != nil {
		t.Fatal("the switches' own shortest routes should be what closes a loop")
	}
	for lanes := 1; lanes <= 2; lanes++ {
		o := s.options("nue", nil)
		if o.Hints.NueVLs = lanes; mustRun(t, s.Graph, o).Loop != nil {
			t.Errorf("a credit loop on %d VLs", lanes)
		}
	}
}
