package audit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/multicast"
	"weft/internal/route/routetest"
)

// sketch is a tree that is easy to change: the ports of every switch.
type sketch []graph.PortSet

func (s sketch) flip(at graph.SwitchID, port ib.PortNum) { s[at][port/64] ^= 1 << (port % 64) }

func (s sketch) tree(mlid ib.LID) graph.Tree {
	tree := graph.Tree{MLID: mlid}
	for at, ports := range s {
		if ports != (graph.PortSet{}) {
			tree.Branches = append(tree.Branches, graph.Branch{Switch: graph.SwitchID(at), Ports: ports})
		}
	}
	return tree
}

// spoilTree flips a few ports, most often at both ends of their cable.
func spoilTree(g *graph.Graph, tree graph.Tree, random *rand.Rand) graph.Tree {
	s := make(sketch, len(g.Switches))
	for _, branch := range tree.Branches {
		s[branch.Switch] = branch.Ports
	}
	for range random.IntN(3) {
		at := graph.SwitchID(random.IntN(len(s)))
		port := ib.PortNum(random.IntN(len(g.Switches[at].Links)))
		s.flip(at, port)
		if link := g.Switches[at].Links[port]; link.Peer != graph.NoSwitch && random.IntN(4) > 0 {
			s.flip(link.Peer, link.PeerPort)
		}
	}
	return s.tree(tree.MLID)
}

// disorderly is a spanning tree that keeps to no order.
func disorderly(g *graph.Graph, group graph.Group, random *rand.Rand) graph.Tree {
	s, reached := make(sketch, len(g.Switches)), []graph.SwitchID{0}
	for len(reached) < len(s) {
		at := reached[random.IntN(len(reached))]
		port := ib.PortNum(random.IntN(len(g.Switches[at].Links)))
		if link := g.Switches[at].Links[port]; link.Peer != graph.NoSwitch && !slices.Contains(reached, link.Peer) {
			s.flip(at, port)
			s.flip(link.Peer, link.PeerPort)
			reached = append(reached, link.Peer)
		}
	}
	for _, member := range group.Members {
		if member.Receives {
			s.flip(g.Ends[member.End].Switch, g.Ends[member.End].Port)
		}
	}
	return s.tree(group.MLID)
}

func TestNoTreeThatMisdeliversPasses(t *testing.T) {
	verdicts := map[string]int{}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := routetest.Random(random)
		group := routetest.RandomGroup(g, ib.MinMulticastLID, random)
		tree := spoilTree(g, multicast.NewRouter(g, nil).Tree(group), random)
		err := NewMulticast(g, nil).Verify([]graph.Group{group}, []graph.Tree{tree})
		if e, ok := errors.AsType[*TreeError](err); ok {
			verdicts[string(e.Fault)]++
		} else if e, ok := errors.AsType[*ForwardingLoopError](err); ok {
			verdicts["loop"]++
			if !goesRound(e.Cycle, func(a, b Hop) bool { return g.Switches[a.Switch].Links[a.Port].Peer == b.Switch }) {
				t.Fatalf("seed %d: %v is no cycle", seed, e)
			}
		} else if verdicts["sound"]++; err != nil || !routetest.Delivers(g, group, tree) {
			t.Fatalf("seed %d: the verdict on %v for %v is %v", seed, tree, group, err)
		}
	}
	for _, kind := range []TreeFault{"sound", "loop", LeftOut, Stray, OneWay, CutOff} {
		if verdicts[string(kind)] < 20 {
			t.Errorf("too few cases of %q: %v", kind, verdicts)
		}
	}
}

func addTreeTurns(g *graph.Graph, tree graph.Tree, turns map[turn]bool) {
	for _, branch := range tree.Branches {
		links := g.Switches[branch.Switch].Links
		for in := range branch.Ports.All {
			for out := range branch.Ports.All {
				if in != out && links[in].Peer != graph.NoSwitch && links[out].Peer != graph.NoSwitch {
					turns[turn{routetest.Channel{Switch: links[in].Peer, Port: links[in].PeerPort}, routetest.Channel{Switch: branch.Switch, Port: out}}] = true
				}
			}
		}
	}
}

func TestCreditLoopsComeAndGoWithTheTrees(t *testing.T) {
	changes := map[[2]bool]int{}
	for seed := range uint64(100) {
		g, tables := spoiled(seed)
		random, router := rand.New(rand.NewPCG(seed, 1)), multicast.NewRouter(g, nil)
		m := NewMulticast(g, tables)
		if proof, err := Prove(g, tables); err == nil && seed%4 < 2 {
			m = proof.Multicast()
		} else if _, loops := errors.AsType[*ForwardingLoopError](err); loops {
			continue
		}
		unicast, current, had := examine(g, tables).turns, map[ib.LID]graph.Tree{}, false
		for range 12 {
			group := routetest.RandomGroup(g, ib.MinMulticastLID+ib.LID(random.IntN(2)), random)
			if current[group.MLID] = router.Tree(group); random.IntN(3) == 0 {
				current[group.MLID] = disorderly(g, group, random)
			}
			want := findings{turns: map[turn]bool{}}
			for known := range unicast {
				want.turns[known] = true
			}
			for _, tree := range current {
				addTreeTurns(g, tree, want.turns)
			}
			err := m.Verify([]graph.Group{group}, []graph.Tree{current[group.MLID]})
			e, has := errors.AsType[*CreditLoopError](err)
			if has != want.hasCreditLoop() || has != (err != nil) || has && !goesRound(e.Cycle, func(a, b Hop) bool {
				return want.turns[turn{routetest.Channel{Switch: a.Switch, Port: a.Port}, routetest.Channel{Switch: b.Switch, Port: b.Port}}]
			}) {
				t.Fatalf("seed %d: wrong verdict: %v", seed, err)
			}
			changes[[2]bool{had, has}]++
			had = has
		}
	}
	if changes[[2]bool{false, true}] < 20 || changes[[2]bool{true, false}] < 20 {
		t.Errorf("too few credit loops came and went: %v", changes)
	}
}

func TestMalformedTreesAreRefused(t *testing.T) {
	g, _ := ring(graph.Host)
	m := NewMulticast(g, auto.Route(g).Tables)
	one := []graph.Group{{MLID: 0xc001}}
	for want, err := range map[string]error{
		"1 multicast groups have 0 trees":                             m.Verify(one, nil),
		"the group with MLID 0xc001 has the tree for 0xc002":          m.Verify(one, []graph.Tree{{MLID: 0xc002}}),
		"the tree for MLID 0xc001 has switch 4 out of order or range": m.Verify(one, []graph.Tree{{MLID: 0xc001, Branches: []graph.Branch{{Switch: 4}}}}),
		"the group with MLID 0xc001 has member 9, which is no port":   m.Verify([]graph.Group{{MLID: 0xc001, Members: []graph.Member{{End: 9}}}}, []graph.Tree{{MLID: 0xc001}}),
	} {
		if fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
