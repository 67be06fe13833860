package audit

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// withoutCable is a copy of g that lacks a random one, and its two ends.
func withoutCable(g *graph.Graph, random *rand.Rand) (*graph.Graph, [2]routetest.Channel) {
	less := &graph.Graph{Switches: slices.Clone(g.Switches), Ends: g.Ends, Manager: g.Manager}
	for {
		at := graph.SwitchID(random.IntN(len(g.Switches)))
		port := ib.PortNum(random.IntN(len(g.Switches[at].Links)))
		link := g.Switches[at].Links[port]
		if link.Peer == graph.NoSwitch {
			continue
		}
		ends := [2]routetest.Channel{{Switch: at, Port: port}, {Switch: link.Peer, Port: link.PeerPort}}
		for _, end := range ends {
			less.Switches[end.Switch].Links = slices.Clone(g.Switches[end.Switch].Links)
			less.Switches[end.Switch].Links[end.Port] = graph.Link{Peer: graph.NoSwitch}
		}
		return less, ends
	}
}

// nudged is a copy of t in which a few entries lead into the cable or anywhere, and a few are home's again.
func nudged(t, home graph.Tables, cable [2]routetest.Channel, random *rand.Rand) (next graph.Tables) {
	for at, row := range t {
		if random.IntN(4) > 0 {
			row = home[at]
		}
		next = append(next, slices.Clone(row))
	}
	for range random.IntN(3) {
		into := cable[random.IntN(2)]
		if random.IntN(3) == 0 {
			into = routetest.Channel{Switch: graph.SwitchID(random.IntN(len(t))), Port: ib.PortNum(random.IntN(5))}
		}
		next[into.Switch][random.IntN(len(t[0]))] = into.Port
	}
	return next
}

// A cable comes and goes while entries change at random.
func TestAnAmendedProofAgreesWithANaiveTwin(t *testing.T) {
	t.Parallel()
	whole := routetest.Load(t, "fattree:3x4", 0)
	var losses, returns, refusals int
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		less, cable := withoutCable(whole, random)
		home := auto.Route(less)
		proof, err := Prove(less, home.Tables)
		if err != nil {
			t.Fatal(err)
		}
		for step, held := 0, home.Tables; step < 25; step++ {
			g, next := []*graph.Graph{less, whole}[random.IntN(2)], graph.Routing{Tables: nudged(held, home.Tables, cable, random), Order: home.Order}
			amended, err := proof.Amend(held, g, next)
			if !agrees(g, next.Tables, err) {
				t.Fatalf("seed %d, step %d: wrong verdict: %v", seed, step, err)
			}
			if err != nil {
				refusals++
				continue
			}
			// Multicast trees are audited against these.
			for x := range examine(g, next.Tables).turns {
				if onward := amended.turns.after(amended.channel(x.in.Switch, x.in.Port)); !onward.Has(x.out.Port) {
					t.Fatalf("seed %d, step %d: the proof lacks the turn %v", seed, step, x)
				}
			}
			if _, isQuick := proof.amend(held, g, next); isQuick && g != proof.g && g == less {
				losses++
			} else if isQuick && g != proof.g {
				returns++
			}
			proof, held = amended, next.Tables
		}
	}
	if min(losses, returns, refusals) < 50 {
		t.Errorf("too few cases: %d losses and %d returns without a full audit, and %d refusals", losses, returns, refusals)
	}
}
