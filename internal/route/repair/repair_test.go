package repair_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

func start(g *graph.Graph) *repair.Plan { return repair.Start(g, auto.Route(g)) }

func TestAnyHistoryLeavesEveryStepSound(t *testing.T) {
	for seed := range uint64(250) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(routetest.Random(random))
		// Some parts are not there when the first routes are made.
		for range random.IntN(3) {
			w.strike(random)
		}
		p := start(w.graph())
		proof, err := audit.Prove(p.Graph, p.Tables)
		for step := 0; step < 12 && err == nil; step++ {
			w.strike(random)
			next := p.Follow(w.graph())
			if proof, err = proof.Amend(p.Tables, next.Graph, next.Routing); err == nil {
				err = checkPlan(next)
			}
			if err == nil {
				err = checkWaves(p, next, random, false)
			}
			p = next
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// On a fat tree, no single loss or return needs a change of order that could deadlock. That includes the top's.
func TestNoWriteMakesACreditLoopInAFatTree(t *testing.T) {
	for _, spec := range []string{"fattree:2x6", "fattree:3x4,shuffle"} {
		w, random := newWorld(routetest.Load(t, spec, 0)), rand.New(rand.NewPCG(1, 0))
		p := start(w.graph())
		home := p.Tables
		for _, lost := range w.parts() {
			for range 2 {
				w.toggle(lost)
				next := p.Follow(w.graph())
				if err := checkWaves(p, next, random, true); err != nil {
					t.Fatalf("%s, %+v: %v", spec, lost, err)
				}
				p = next
			}
			if !slices.EqualFunc(p.Tables, home, slices.Equal) {
				t.Fatalf("%s: the return of %+v did not bring the routes back", spec, lost)
			}
		}
	}
}

func TestAPulledCableMovesFewEntriesAndNoWholeRoute(t *testing.T) {
	w := newWorld(routetest.Load(t, "fattree:3x12", 0))
	p := start(w.graph())
	hosts := routetest.Hosts(p.Graph)
	for _, leaf := range []graph.SwitchID{p.Order[0], hosts[len(hosts)/2].Switch} {
		port := slices.IndexFunc(p.Graph.Switches[leaf].Links, func(l graph.Link) bool { return l.Peer != graph.NoSwitch })
		cable := w.cable(leaf, ib.PortNum(port))
		w.toggle(cable)
		next := p.Follow(w.graph())
		w.toggle(cable)
		broken := 0
		for i, from := range hosts {
			if slices.ContainsFunc(hosts[:i], func(other graph.End) bool { return other.Switch == from.Switch }) {
				continue
			}
			for _, to := range hosts {
				before, outcome := routetest.Trace(next.Graph, p.Tables, from.Switch, to, to.LID)
				after, _ := routetest.Trace(next.Graph, next.Tables, from.Switch, to, to.LID)
				if outcome != routetest.Delivered {
					broken++
				} else if !slices.Equal(before, after) {
					t.Fatalf("a whole route moved from %v to %v", before, after)
				}
			}
		}
		if changed := changedEntries(p.Tables, next.Tables); broken == 0 || changed > 3*broken {
			t.Errorf("leaf %d: %d entries changed for %d broken routes", leaf, changed, broken)
		}
		wantBandwidth(t, next, 0.99)
	}
}

func changedEntries(a, b graph.Tables) (changed int) {
	for at, row := range a {
		for lid, port := range row {
			if b[at][lid] != port {
				changed++
			}
		}
	}
	return changed
}

func wantBandwidth(t *testing.T, p *repair.Plan, share float64) {
	t.Helper()
	if got, fresh := audit.Score(p.Graph, p.Tables).Bandwidth, audit.Score(p.Graph, auto.Route(p.Graph).Tables).Bandwidth; got < share*fresh {
		t.Errorf("bandwidth is %.4f, and that of a full routing %.4f", got, fresh)
	}
}

func TestALongHistoryKeepsTheBalance(t *testing.T) {
	for _, spec := range []string{"fattree:2x16", "fattree:3x8,shuffle", "random:30x5,hosts=3"} {
		w, random := newWorld(routetest.Load(t, spec, 0)), rand.New(rand.NewPCG(2, 0))
		p, parts := start(w.graph()), slices.DeleteFunc(w.parts(), func(p part) bool { return p.end != 0 })
		var out []part
		for range 40 {
			if len(out) < 4 {
				out = append(out, parts[random.IntN(len(parts))])
				w.toggle(out[len(out)-1])
			} else {
				w.toggle(out[0])
				out = out[1:]
			}
			p = p.Follow(w.graph())
		}
		for _, lost := range out {
			w.toggle(lost)
			if p = p.Follow(w.graph()); p.Lags() {
				wantBandwidth(t, p, 0.9)
				continue
			}
			wantBandwidth(t, p, 0.99)
		}
		if changed := changedEntries(p.Tables, auto.Route(p.Graph).Tables); changed > 0 {
			t.Errorf("%s: with all back, %d entries are not those of a full routing", spec, changed)
		}
	}
}

func TestAHostThatComesOrGoesMovesNobodyElse(t *testing.T) {
	w, random := newWorld(routetest.Load(t, "fattree:3x8,shuffle", 1)), rand.New(rand.NewPCG(3, 0))
	hosts := slices.DeleteFunc(w.parts(), func(p part) bool { return p.end == 0 })
	random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	for _, late := range hosts[:12] {
		w.toggle(late)
	}
	p := start(w.graph())
	for _, host := range slices.Concat(hosts[:30], hosts[12:30]) {
		w.toggle(host)
		next := p.Follow(w.graph())
		for _, end := range p.Graph.Ends {
			for at, row := range next.Tables {
				if end.GUID != host.end && row[end.LID] != p.Tables[at][end.LID] {
					t.Fatalf("%v moved the route to %v", host.end, end.GUID)
				}
			}
		}
		p = next
	}
	if err := checkPlan(p); err != nil {
		t.Fatal(err)
	}
	wantBandwidth(t, p, 0.99)
}

func TestACrowdOfNewHostsGetsAFullRouting(t *testing.T) {
	g := routetest.Load(t, "fattree:2x8", 0)
	w := newWorld(g)
	for _, host := range w.parts() {
		if host.end != 0 {
			w.toggle(host)
		}
	}
	if got := start(w.graph()).Follow(g); !slices.EqualFunc(got.Tables, auto.Route(g).Tables, slices.Equal) {
		t.Error("the routes are not those of a full routing")
	}
}

func adopt(g *graph.Graph, held graph.Tables) *repair.Plan {
	p, _ := repair.Adopt(g, held)
	return p
}

func TestAdoptionKeepsRepairedRoutes(t *testing.T) {
	w := newWorld(routetest.Load(t, "fattree:3x8", 0))
	p := start(w.graph())
	for _, lost := range w.parts() {
		if lost.at != p.Order[0] || lost.port == 0 {
			continue
		}
		w.toggle(lost)
		repaired := p.Follow(w.graph())
		if changed := changedEntries(repaired.Tables, adopt(repaired.Graph, repaired.Tables).Tables); changed > 0 {
			t.Errorf("%+v: %d entries changed", lost, changed)
		}
		if changed, least := changedEntries(p.Tables, adopt(repaired.Graph, p.Tables).Tables), changedEntries(p.Tables, repaired.Tables); changed > 2*least {
			t.Errorf("%+v: %d entries changed, where a repair changes %d", lost, changed, least)
		}
		w.toggle(lost)
	}
}

func TestAnyTablesCanBeAdopted(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		g := routetest.Random(random)
		held := auto.Route(g).Tables
		for range random.IntN(1 << random.IntN(9)) {
			row := held[random.IntN(len(held))]
			row[random.IntN(len(row))] = ib.PortNum(random.IntN(9) - 1)
		}
		held[0] = held[0][:random.IntN(len(held[0]))]
		next := adopt(g, held)
		if err := checkPlan(next); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if _, err := write(g, held, next.Routing, random, false); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func BenchmarkFollow(b *testing.B) {
	w := newWorld(routetest.Load(b, "fattree:3x36", 0))
	p := start(w.graph())
	p.Prepare()
	proof, err := audit.Prove(p.Graph, p.Tables)
	if err != nil {
		b.Fatal(err)
	}
	top, leaf := p.Order[0], p.Order[len(p.Order)-1]
	for _, lost := range []part{w.cable(top, 19), w.cable(leaf, 19), {at: p.Graph.Switches[leaf].Links[19].Peer}} {
		w.toggle(lost)
		g := w.graph()
		w.toggle(lost)
		b.Run(fmt.Sprintf("switch=%d,port=%d", lost.at, lost.port), func(b *testing.B) {
			for b.Loop() {
				if _, err := proof.Amend(p.Tables, g, p.Follow(g).Routing); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkJoin plugs in an uplink, and then a spine, that the routes have not had.
func BenchmarkJoin(b *testing.B) {
	w := newWorld(routetest.Load(b, "fattree:3x36", 0))
	leaf := routetest.Hosts(w.whole)[5000].Switch
	for _, added := range []part{w.cable(leaf, 19), {at: w.whole.Switches[leaf].Links[19].Peer}} {
		w.toggle(added)
		p := start(w.graph())
		p.Prepare()
		w.toggle(added)
		b.Run(fmt.Sprintf("switch=%d,port=%d", added.at, added.port), func(b *testing.B) {
			var next *repair.Plan
			for b.Loop() {
				next = p.Follow(w.whole)
			}
			moved, _ := movedShare(p, next, added)
			b.ReportMetric(100*moved, "%moved")
		})
	}
}
