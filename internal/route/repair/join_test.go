package repair_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

// movedShare is the part of the routes from leaves to hosts that worked and now go another way. over counts those on a cable.
func movedShare(before, after *repair.Plan, cable part) (share float64, over int) {
	g, old := after.Graph, holding(after.Graph, before.Graph, before.Tables).tables
	hosts, isLeaf, moved, all := routetest.Hosts(g), map[graph.SwitchID]bool{}, 0, 0
	for _, host := range hosts {
		isLeaf[host.Switch] = true
	}
	for from := range isLeaf {
		for _, to := range hosts {
			was, outcome := routetest.Trace(g, old, from, to, to.LID)
			is, _ := routetest.Trace(g, after.Tables, from, to, to.LID)
			if all++; outcome == routetest.Delivered && !slices.Equal(was, is) {
				moved++
			}
			if slices.Contains(is, routetest.Channel{Switch: cable.at, Port: cable.port}) {
				over++
			}
		}
	}
	return float64(moved) / float64(all), over
}

func TestACableThatReturnsAfterARestartMovesFewRoutes(t *testing.T) {
	t.Parallel()
	samples, _ := filepath.Glob("../../../../shared/samples/topologies/avakas.ports")
	for _, spec := range append(samples, "fattree:3x12", "fattree:2x20,shuffle", "fattree:3x10,cut=4,absent=5,shuffle") {
		for seed := range uint64(2) {
			w, random := newWorld(routetest.Load(t, spec, 0)), rand.New(rand.NewPCG(seed, 0))
			cables := slices.DeleteFunc(w.parts(), func(p part) bool { return p.port == 0 })
			p, back := start(w.graph()), cables[random.IntN(len(cables))]
			w.toggle(back)
			w.toggle(cables[random.IntN(len(cables))])
			p = p.Follow(w.graph())
			restarted := adopt(p.Graph, p.Tables)
			w.toggle(back)
			// The cable returns while the new manager runs, or before it starts.
			for _, next := range []*repair.Plan{restarted.Follow(w.graph()), adopt(w.graph(), p.Tables)} {
				_, fair := movedShare(p, start(next.Graph), back)
				moved, over := movedShare(p, next, back)
				if t.Log(spec, moved, over, fair); moved >= 0.02 || 2*over < fair || next.Lags() {
					t.Errorf("%s, %+v: %.1f%% of the routes moved; the cable has %d, and in a full routing %d", spec, back, 100*moved, over, fair)
				}
				wantBandwidth(t, next, 0.99)
			}
		}
	}
}

// Such a tree starts in an order that suits its damage, and not the whole tree.
func TestATreeThatStartsHalfCabledGetsItsBestRoutesOnceItIsWhole(t *testing.T) {
	t.Parallel()
	whole := routetest.Load(t, "fattree:3x8", 0)
	for _, spec := range []string{"fattree:3x8,cut=30", "fattree:3x8,cut=45"} {
		joined := start(routetest.Load(t, spec, 0)).Follow(whole)
		if !joined.Lags() {
			t.Errorf("%s: no full routing follows", spec)
		}
		next := joined.Anew(whole)
		wantBandwidth(t, next, 0.995)
		transition, err := holding(whole, whole, joined.Tables).take(next, next.Routing, rand.New(rand.NewPCG(1, 0)))
		if err != nil || transition.Withdrawn > 0 || transition.Looped {
			t.Errorf("%s: %v; %d routes are withdrawn; looped: %v", spec, err, transition.Withdrawn, transition.Looped)
		}
	}
}

// The order that a new manager infers from the tables may have a spine at the top.
func TestARestartTakesATreeThatStartedHalfCabledToItsLevels(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		w, random := newWorld(routetest.Load(t, "fattree:3x8", 0)), rand.New(rand.NewPCG(seed, 9))
		whole := w.graph()
		w.toggle(w.someCables(random, 32)...)
		joined := start(w.graph()).Follow(whole)
		next := adopt(whole, joined.Tables)
		wantBandwidth(t, next, 0.995)
		transition, err := holding(whole, whole, joined.Tables).take(next, next.Routing, random)
		if err != nil || transition.Withdrawn > 0 || transition.Looped {
			t.Errorf("seed %d: %v; %d routes are withdrawn; looped: %v", seed, err, transition.Withdrawn, transition.Looped)
		}
	}
}

func TestANewSwitchTakesItsShare(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"fattree:2x8", "fattree:3x6,shuffle", "hyperx:4x4,hosts=2"} {
		w := newWorld(routetest.Load(t, spec, 0))
		for i, added := range slices.DeleteFunc(w.parts(), func(p part) bool { return p.port != 0 || p.end != 0 }) {
			if i%4 != 0 {
				continue
			}
			w.toggle(added)
			p := start(w.graph())
			w.toggle(added)
			next := p.Follow(w.graph())
			if moved, _ := movedShare(p, next, part{}); moved > 0.4 || len(next.Stages) > 0 {
				t.Errorf("%s, %+v: %.0f%% of the routes moved, in %d stages", spec, added, 100*moved, len(next.Stages))
			}
			wantBandwidth(t, next, 0.95)
		}
	}
}

func TestANewSwitchTakesItsShareUnderAnOrderWithASpineAtTheTop(t *testing.T) {
	t.Parallel()
	w := newWorld(routetest.Load(t, "fattree:2x16,cut=2", 0))
	for i, added := range slices.DeleteFunc(w.parts(), func(p part) bool { return p.port != 0 || p.end != 0 }) {
		if i%4 != 0 {
			continue
		}
		w.toggle(added)
		before, late := w.graph(), w.someCables(rand.New(rand.NewPCG(uint64(i), 9)), 20)
		w.toggle(late...)
		early := start(w.graph())
		w.toggle(late...)
		p := adopt(before, early.Follow(before).Tables)
		if auto.TreeOrder(before, p.Order[0]) != nil {
			t.Fatalf("%+v: a leaf is at the top", added)
		}
		w.toggle(added)
		wantBandwidth(t, p.Follow(w.graph()), 0.97)
	}
}

func TestRoutesLeaveACableThatComesBackSlower(t *testing.T) {
	g := routetest.Load(t, "fattree:2x16", 0)
	p, cable := start(g), slices.DeleteFunc(newWorld(g).parts(), func(p part) bool { return p.port == 0 })[20]
	slow := newWorld(g).graph()
	link := &slow.Switches[cable.at].Links[cable.port]
	link.Rate = routetest.Load(t, "fattree:2x2,speed=SDR", 0).Ends[0].Rate
	slow.Switches[link.Peer].Links[link.PeerPort].Rate = link.Rate
	if moved, over := movedShare(p, p.Follow(slow), cable); over > 0 || moved > 0.03 {
		t.Errorf("%d routes stay, and %.1f%% moved", over, 100*moved)
	}
}

func TestTablesThatAreMostlyEmptyAreNotKept(t *testing.T) {
	g := routetest.Load(t, "fattree:3x6", 0)
	want := auto.Route(g).Tables
	held := make(graph.Tables, len(want))
	held[0] = want[0]
	if p, adopted := repair.Adopt(g, held); adopted || changedEntries(p.Tables, want) > 0 {
		t.Errorf("adopted: %v", adopted)
	}
}

// With one cable less, a full routing of these trees takes another deal, which has a little more bandwidth.
func TestNoReroutingThatSlowsJobsFollowsALoss(t *testing.T) {
	t.Parallel()
	tempted := 0
	for _, spec := range []string{"fattree:2x12,hosts=5,cut=1", "fattree:3x8,hosts=6,cut=1"} {
		g, machines := routetest.LoadMachines(t, spec, 0)
		home, placements := start(g), jobs.Place(machines)
		pace := func(p *repair.Plan) float64 {
			c, _ := audit.ScoreJobs(p.Graph, p.Tables, placements)
			return c.Ring * c.AllToAll * c.Halving
		}
		for seed := range uint64(6) {
			w, random := newWorld(g), rand.New(rand.NewPCG(seed, 0))
			cables := slices.DeleteFunc(w.parts(), func(p part) bool { return p.port == 0 })
			for range 1 + seed%2 {
				w.toggle(cables[random.IntN(len(cables))])
			}
			p := home.Follow(w.graph())
			full := p.Anew(p.Graph)
			if audit.Score(p.Graph, full.Tables).Bandwidth < 1.008*audit.Score(p.Graph, p.Tables).Bandwidth || pace(full) > 0.95*pace(p) {
				continue
			}
			if tempted++; p.Lags() {
				t.Errorf("%s, seed %d: the pace would fall from %.3f to %.3f", spec, seed, pace(p), pace(full))
			}
		}
	}
	if tempted == 0 {
		t.Error("no full routing traded jobs for bandwidth")
	}
}
