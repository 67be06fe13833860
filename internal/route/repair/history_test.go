package repair_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/opensm"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

var histories = flag.Uint64("histories", 6, "random histories of each shape")

// otherManagers give tables in another order, in none, and with credit loops.
var otherManagers = []func(*graph.Graph, *inputs.Hints) (graph.Routing, error){opensm.MinHop, opensm.DOR, opensm.UpDown, opensm.DownUp, opensm.SSSP}

func TestNoWriteOfAnyHistoryMakesACreditLoop(t *testing.T) {
	for _, shape := range []string{"fattree:2x6", "fattree:3x4", "torus:4x4x1,hosts=1", "torus:3x3x2,hosts=1", "hyperx:4x3,hosts=1", "random:16x3,hosts=1", "odd"} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			var all tally
			for seed := range *histories {
				random := rand.New(rand.NewPCG(seed, 7))
				g := routetest.Random(random)
				if shape != "odd" {
					g = routetest.Load(t, fmt.Sprintf("%s,shuffle,seed=%d", shape, seed), 0)
				}
				if err := all.live(newWorld(g), random); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			if t.Logf("%+v", all); all.staged == 0 || all.withJobs == 0 {
				t.Error("no change needed a transition, or none had jobs' routes")
			}
		})
	}
}

// tally counts changes, and those that needed a transition, withdrew routes, began with a credit loop, or had jobs' routes.
type tally struct{ changes, staged, withdrew, looped, withJobs int }

// live starts without some parts, which are later added.
func (all *tally) live(w *world, random *rand.Rand) error {
	for range 1 + random.IntN(3) {
		w.strike(random)
	}
	p := start(w.graph())
	var running schedule
	for step := range 24 {
		held, isOptional, isNewManager := running.tables(p), true, false
		under := p.Under(held)
		var what string
		var next *repair.Plan
		var live *graph.Graph
		switch random.IntN(14) {
		case 10, 11, 12, 13:
			running.change(p.Graph, random)
			what, next = "a job", p
		case 8, 9:
			for _, cable := range w.cablesOf(p.Graph.Switches[random.IntN(len(p.Tables))].GUID) {
				if random.IntN(2) == 0 {
					w.lost[cable] = true
				}
			}
			if what, next, isOptional = "a drain", under.Follow(w.graph()), false; len(next.Tables) == len(p.Tables) {
				live = p.Graph
			}
		case 0:
			what, next = "a rebalance", under.Anew(p.Graph)
		case 1:
			w.giveBack(random)
			what, next, isNewManager = "a restart", running.adopt(w.graph(), holding(w.graph(), p.Graph, held).tables), true
		case 2:
			if other, err := otherManagers[random.IntN(len(otherManagers))](p.Graph, &inputs.Hints{}); err == nil {
				held = other.Tables
			}
			what, next, isOptional, isNewManager = "a takeover", running.adopt(p.Graph, held), false, true
		case 3, 4:
			w.giveBack(random)
			what, next = "a return", under.Follow(w.graph())
		default:
			w.strike(random)
			w.strike(random)
			what, next, isOptional = "losses", under.Follow(w.graph()), false
		}
		s := holding(cmp.Or(live, next.Graph), p.Graph, held)
		laid := running.lay(next, s.tables, isNewManager)
		if next == p {
			laid.Stages = nil
		}
		t, err := s.take(laid, next.Routing, random)
		if err == nil {
			err = cmp.Or(checkPlan(next), checkPlan(laid), running.checkOwners(next))
		}
		if !slices.EqualFunc(laid.Tables, next.Tables, slices.Equal) {
			all.withJobs++
		}
		if err == nil && (isOptional && t.Withdrawn > 0 || t.Looped && what != "a takeover") {
			err = fmt.Errorf("%d routes are withdrawn; looped: %v", t.Withdrawn, t.Looped)
		}
		if err != nil {
			return fmt.Errorf("step %d, %s: %w", step, what, err)
		}
		all.changes, all.staged, all.withdrew = all.changes+1, all.staged+min(len(t.Stages), 1), all.withdrew+min(t.Withdrawn, 1)
		if p = next; t.Looped {
			all.looped++
		}
	}
	return nil
}

func (w *world) cablesOf(guid ib.GUID) (cables []part) {
	at := slices.IndexFunc(w.whole.Switches, func(sw graph.Switch) bool { return sw.GUID == guid })
	for port, link := range w.whole.Switches[at].Links {
		if link.Peer != graph.NoSwitch {
			cables = append(cables, w.cable(graph.SwitchID(at), ib.PortNum(port)))
		}
	}
	return cables
}

func (w *world) giveBack(random *rand.Rand) {
	if lost := slices.DeleteFunc(w.parts(), func(p part) bool { return !w.lost[p] }); len(lost) > 0 {
		w.toggle(lost[random.IntN(len(lost))])
	}
}

// The judge of the test above must see what the transition prevents.
func TestWavesAloneCanMakeACreditLoop(t *testing.T) {
	g := routetest.Load(t, "torus:5x5x1,hosts=1", 0)
	p := start(g)
	other := auto.RouteWithin(g, nearestFirst(g, p.Order[len(p.Order)-1]))
	s, waves := holding(g, g, other.Tables), repair.NewWaves(g, p.Routing, other.Tables)
	var err error
	for wave := waves.Next(s.tables, isNeverStuck); wave != nil && err == nil; wave = waves.Next(s.tables, isNeverStuck) {
		err = s.writeWave(wave, p.Tables, rand.New(rand.NewPCG(1, 1)))
	}
	if err == nil {
		t.Error("the judge sees no credit loop")
	}
	for _, stages := range [][]graph.Routing{nil, {p.Routing}, {{Tables: p.Tables}}} {
		if audit.VerifySteps(g, other.Tables, stages, p.Order) == nil {
			t.Errorf("the audit passes %d stages", len(stages))
		}
	}
	if transition, err := holding(g, g, other.Tables).take(p, p.Routing, rand.New(rand.NewPCG(1, 1))); err != nil || len(transition.Stages) == 0 {
		t.Errorf("with %d stages: %v", len(transition.Stages), err)
	}
}

func nearestFirst(g *graph.Graph, top graph.SwitchID) []graph.SwitchID {
	topDown := []graph.SwitchID{top}
	for i := 0; i < len(topDown); i++ {
		for _, link := range g.Switches[topDown[i]].Links {
			if link.Peer != graph.NoSwitch && !slices.Contains(topDown, link.Peer) {
				topDown = append(topDown, link.Peer)
			}
		}
	}
	return topDown
}
