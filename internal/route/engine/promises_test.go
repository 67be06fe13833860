package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// promises are what each name says of its routes, and for how many of the 150 graphs it must make some.
var promises = map[string]struct {
	shortest, loopFree bool
	least              int
}{
	"minhop": {true, false, 150}, "dor": {true, false, 150}, "sssp": {true, false, 150},
	"dfsssp": {true, true, 120}, "lash": {true, true, 120}, "nue": {false, true, 150},
	"updn": {false, true, 40}, "dnup": {false, true, 80}, "ftree": {false, true, 3},
}

func TestEachNameKeepsItsPromisesOnRandomGraphs(t *testing.T) {
	for name, promise := range promises {
		routed, loops, layered := 0, 0, 0
		for seed := range uint64(150) {
			g, lanes := routetest.Random(rand.New(rand.NewPCG(seed, 0))), 1<<(seed%4)
			setLanes(g, uint8(lanes))
			o := options(t, name, nil)
			o.Hints.NueVLs = 2
			result, err := Run(g, o)
			if e, gaveUp := errors.AsType[*GaveUpError](err); gaveUp && !isAuditError(e) {
				continue
			}
			if err == nil {
				err = checkRouting(g, result, promise.shortest, name == "dfsssp")
			}
			if err != nil || promise.loopFree && result.Loop != nil || result.VLs != nil && (result.VLs.Count > lanes || name == "nue" && result.VLs.Count > 2) {
				t.Fatalf("%s, seed %d: %v; loop %v; VLs %v", name, seed, err, result.Loop, result.VLs)
			}
			if again, _ := Run(g, o); !reflect.DeepEqual(again.Routing, result.Routing) {
				t.Fatalf("%s, seed %d: a second run differs", name, seed)
			}
			if routed++; result.Loop != nil {
				loops++
			}
			if result.VLs != nil {
				layered++
			}
		}
		if routed < promise.least || !promise.loopFree && loops == 0 || find(name).layers && layered == 0 {
			t.Errorf("%s routed %d graphs, %d with a loop and %d on VLs", name, routed, loops, layered)
		}
	}
}

// isAuditError tells a broken routing from an engine's own refusal.
func isAuditError(e *GaveUpError) bool {
	return slices.ContainsFunc([]string{"cannot reach LID", "forwarding loop", "does not run"}, func(words string) bool {
		return strings.Contains(e.Error(), words)
	})
}

func checkRouting(g *graph.Graph, r Result, shortest, onlyHosts bool) error {
	var apart [][]int
	for at := range g.Switches {
		apart = append(apart, distances(g, graph.SwitchID(at)))
	}
	place := func(at graph.SwitchID) int { return slices.Index(r.Order, at) }
	for to, route := range eachRoute(g, r.Tables) {
		counts := !onlyHosts || to.Kind == graph.Host && hasHosts(g, route[0])
		if shortest && counts && len(route)-1 != apart[route[0]][route[len(route)-1]] {
			return fmt.Errorf("route %v is not shortest", route)
		}
		if r.Order != nil && hasValley(route, place) {
			return fmt.Errorf("route %v does not keep to %v", route, r.Order)
		}
	}
	for i, at := range r.Order {
		if i > 0 && !slices.ContainsFunc(r.Order[:i], func(above graph.SwitchID) bool { return apart[at][above] == 1 }) {
			return fmt.Errorf("switch %d has no neighbour before it in %v", at, r.Order)
		}
	}
	return nil
}

func rootsOf(g *graph.Graph, prefix string) (roots []graph.SwitchID, text string) {
	for at, sw := range g.Switches {
		if strings.HasPrefix(sw.Description, prefix) {
			roots, text = append(roots, graph.SwitchID(at)), text+sw.GUID.String()+"\n"
		}
	}
	return roots, text
}

func TestHostsNeverClimbAfterDescendingFromTheRoots(t *testing.T) {
	for _, c := range []struct {
		name, spec, roots string
		given             bool
	}{
		{"updn", "torus:4x4x3", "T17", true},
		{"updn", "random:20x4", "R7", true},
		{"updn", "fattree:2x12,cut=8,shuffle", "S", false},
		{"updn", "fattree:3x8,cut=5,shuffle", "C", false},
		{"dnup", "fattree:3x8,cut=5,shuffle", "C", false},
		{"ftree", "fattree:3x8,cut=5,absent=10,shuffle", "C", true},
	} {
		for seed := range 3 {
			g := routetest.Load(t, fmt.Sprintf("%s,seed=%d", c.spec, seed+1), 0)
			roots, text := rootsOf(g, c.roots)
			o := options(t, c.name, nil)
			if c.given {
				o = options(t, c.name, files{RootFile: text})
			}
			result, depth, routes := mustRun(t, g, o), distances(g, roots...), 0
			for to, route := range eachRoute(g, result.Tables) {
				routes++
				if to.Kind == graph.Host && hasHosts(g, route[0]) && hasValley(route, func(at graph.SwitchID) int { return depth[at] }) {
					t.Fatalf("%v: route %v", c, route)
				}
			}
			if result.Loop != nil || routes != len(g.Switches)*len(g.Ends) {
				t.Errorf("%v, seed %d: %d of %d routes; loop: %v", c, seed+1, routes, len(g.Switches)*len(g.Ends), result.Loop)
			}
		}
	}
}

func TestDORGoesByDimension(t *testing.T) {
	// Each switch of this cube has its x cable on port 1, y on 2 and z on 3.
	s := draw(t, "A-B C-D E-F G-H A-C B-D E-G F-H A-E B-F C-G D-H A-a H-h C-c F-f")
	s.wantRoutes(s.options("dor", nil), "a h: A1 B2 D3", "h a: H1 G2 E3", "c f: C1 D2 B3")
	if loop := mustRun(t, s.Graph, s.options("dor", nil)).Loop; loop != nil {
		t.Error(loop)
	}
	s.wantRoutes(s.options("dor", files{SearchFile: "<A> 3\n<E> 2 1"}), "a h: A3 E2 G1")

	s = draw(t, "A-B A-C A-B B-D C-D A-a D-x D-y D-z")
	s.wantRoutes(s.options("dor", nil), "a x: A1 B3", "a y: A3 B3", "a z: A1 B3")
}

func TestLanesKeepATorusFromDeadlock(t *testing.T) {
	g := routetest.Load(t, "torus:5x5x1", 1)
	for _, name := range []string{"dfsssp", "lash", "nue"} {
		o := options(t, name, nil)
		o.Hints.NueVLs = 8
		result := mustRun(t, g, o)
		if _, ok := errors.AsType[*audit.CreditLoopError](audit.Verify(g, result.Tables)); !ok || result.Loop != nil {
			t.Errorf("%s: the routes need no VLs, or have a loop on them: %v", name, result.Loop)
		}
	}
	o := options(t, "lash", nil)
	o.Hints.FirstVL = 3
	if lowest := slices.Min(slices.Concat(mustRun(t, g, o).VLs.SLs...)); lowest != 3 {
		t.Errorf("the lowest SL is %d", lowest)
	}
	o.Hints.FirstVL = 8
	wantRefusal(t, g, o, "lash_start_vl is 8")

	setLanes(g, 1)
	wantRefusal(t, g, options(t, "dfsssp", nil), "more VLs than the 1")
	o = options(t, "nue", nil)
	o.Hints.NueVLs = 8
	if err := audit.Verify(g, mustRun(t, g, o).Tables); err != nil {
		t.Error(err)
	}
}

func TestDFSSSPKeepsItsBalanceOnATreeWithOneLane(t *testing.T) {
	g := routetest.Load(t, "fattree:3x8,cut=3,shuffle", 0)
	setLanes(g, 1)
	free, got := mustRun(t, g, options(t, "sssp", nil)), mustRun(t, g, options(t, "dfsssp", nil))
	if free.Loop == nil || got.Loop != nil || audit.Score(g, got.Tables) != audit.Score(g, free.Tables) {
		t.Errorf("sssp has %+v and the loop %v, and dfsssp %+v and %v", audit.Score(g, free.Tables), free.Loop, audit.Score(g, got.Tables), got.Loop)
	}
}

func TestBalanceOnAFullFatTreeIsPerfect(t *testing.T) {
	g := routetest.Load(t, "fattree:2x12", 0)
	for _, name := range []string{"minhop", "updn", "dnup", "ftree", "sssp", "dfsssp", "nue"} {
		// Each uplink carries six hosts' routes to one host on each of the eleven other leaves.
		if result := mustRun(t, g, options(t, name, nil)); audit.Score(g, result.Tables).Load != 66 || result.Loop != nil || result.Order == nil {
			t.Errorf("%s: %+v, loop %v, order %v", name, audit.Score(g, result.Tables), result.Loop, result.Order)
		}
	}
}

func TestAPortsLIDsTakeDifferentSpines(t *testing.T) {
	g := routetest.Load(t, "fattree:2x8,shuffle", 2)
	hosts := routetest.Hosts(g)
	for _, name := range []string{"minhop", "updn", "ftree", "sssp"} {
		tables := mustRun(t, g, options(t, name, nil)).Tables
		for _, to := range hosts {
			ports := slices.Sorted(slices.Values(tables[hosts[0].Switch][to.LID:][:4]))
			if to.Switch != hosts[0].Switch && len(slices.Compact(ports)) != 4 {
				t.Fatalf("%s: LID %d and the next three leave by %v", name, to.LID, ports)
			}
		}
	}
}

func TestAnLMCCostsNoBandwidth(t *testing.T) {
	for _, name := range []string{"minhop", "updn", "dnup", "sssp", "dfsssp"} {
		var bandwidth []float64
		for _, lmc := range []ib.LMC{0, 2} {
			g := routetest.Load(t, "fattree:2x12", lmc)
			result, err := Run(g, &Options{Engines: []string{name}, NoFallback: true})
			if err != nil {
				t.Fatal(err)
			}
			bandwidth = append(bandwidth, audit.Score(g, result.Tables).Bandwidth)
		}
		if bandwidth[1] < 0.99*bandwidth[0] {
			t.Errorf("%s: %.3f", name, bandwidth)
		}
	}
}
