package multicast

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func forRandomGroups(check func(seed uint64, g *graph.Graph, groups []graph.Group)) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := routetest.Random(random)
		var groups []graph.Group
		for i := range ib.LID(5) {
			groups = append(groups, routetest.RandomGroup(g, ib.MinMulticastLID+i, random))
		}
		check(seed, g, groups)
	}
}

func treesFor(r *Router, groups []graph.Group) (trees []graph.Tree) {
	for _, group := range groups {
		trees = append(trees, r.Tree(group))
	}
	return trees
}

func everyHost(g *graph.Graph, mlid ib.LID) graph.Group {
	group := graph.Group{MLID: mlid}
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			group.Members = append(group.Members, graph.Member{End: i, Receives: true})
		}
	}
	return group
}

func broadcastGroups(g *graph.Graph, count ib.LID) (groups []graph.Group) {
	for i := range count {
		groups = append(groups, everyHost(g, ib.MinMulticastLID+i))
	}
	return groups
}

func channels(trees ...graph.Tree) map[routetest.Channel]int {
	uses := map[routetest.Channel]int{}
	for _, tree := range trees {
		for _, branch := range tree.Branches {
			for port := range branch.Ports.All {
				uses[routetest.Channel{Switch: branch.Switch, Port: port}]++
			}
		}
	}
	return uses
}

func TestTreesDeliverAndAddNoCreditLoop(t *testing.T) {
	forRandomGroups(func(seed uint64, g *graph.Graph, groups []graph.Group) {
		trees := treesFor(NewRouter(g, nil), groups)
		if err := audit.NewMulticast(g, auto.Route(g).Tables).Verify(groups, trees); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for i := range groups {
			if !routetest.Delivers(g, groups[i], trees[i]) {
				t.Fatalf("seed %d: %v does not serve %v", seed, trees[i], groups[i])
			}
		}
	})
}

func TestDamagedFabricsGetNoCreditLoop(t *testing.T) {
	for _, spec := range []string{"fattree:3x8,cut=10,absent=10,shuffle", "torus:4x4x3,hosts=1", "dragonfly+:5x4", "random:40x4,hosts=2"} {
		g := routetest.Load(t, spec, 0)
		groups := broadcastGroups(g, 64)
		if err := audit.NewMulticast(g, auto.Route(g).Tables).Verify(groups, treesFor(NewRouter(g, nil), groups)); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestEveryBranchLeadsToAMember(t *testing.T) {
	forRandomGroups(func(seed uint64, g *graph.Graph, groups []graph.Group) {
		for i, tree := range treesFor(NewRouter(g, nil), groups) {
			for _, branch := range tree.Branches {
				isHere := func(m graph.Member) bool { return g.Ends[m.End].Switch == branch.Switch }
				if len(slices.Collect(branch.Ports.All)) < 2 && !slices.ContainsFunc(groups[i].Members, isHere) {
					t.Fatalf("seed %d: switch %d is a dead end of %v", seed, branch.Switch, tree)
				}
			}
		}
	})
}

func TestAJoinOnlyAddsAndHistoryDoesNotMatter(t *testing.T) {
	forRandomGroups(func(seed uint64, g *graph.Graph, groups []graph.Group) {
		r, group := NewRouter(g, nil), groups[0]
		var tree graph.Tree
		for count := range len(group.Members) + 1 {
			before := channels(tree)
			r.Tree(groups[1])
			tree = r.Tree(graph.Group{MLID: group.MLID, Members: group.Members[:count]})
			after := channels(tree)
			for c := range before {
				if after[c] == 0 {
					t.Fatalf("seed %d: join %d took %v out of the tree", seed, count, c)
				}
			}
		}
		slices.Reverse(group.Members)
		if fresh := NewRouter(g, nil).Tree(group); !slices.Equal(fresh.Branches, tree.Branches) {
			t.Fatalf("seed %d: %v, and from a fresh router %v", seed, tree, fresh)
		}
	})
}

func TestFatTreesGetTheSmallestTree(t *testing.T) {
	g := routetest.Load(t, "fattree:3x8,shuffle", 0)
	r, tables := NewRouter(g, nil), auto.Route(g).Tables
	for _, group := range broadcastGroups(g, 8) {
		const leaves, pods = 32, 8
		if got := len(r.Tree(group).Branches); got != leaves+pods+1 {
			t.Errorf("MLID %#x takes %d switches to reach every host", group.MLID, got)
		}
		for _, a := range group.Members[:16] {
			for _, b := range group.Members[16:] {
				to := g.Ends[b.End]
				path, _ := routetest.Trace(g, tables, g.Ends[a.End].Switch, to, to.LID)
				if got := r.Tree(graph.Group{MLID: group.MLID, Members: []graph.Member{a, b}}); len(got.Branches) != len(path)+1 {
					t.Fatalf("%v joins two hosts that are %d cables apart", got, len(path))
				}
			}
		}
	}
}

func TestMLIDsSpreadOverEveryCable(t *testing.T) {
	for _, spec := range []string{"fattree:2x8", "fattree:3x6"} {
		g := routetest.Load(t, spec, 0)
		uses := channels(treesFor(NewRouter(g, nil), broadcastGroups(g, 512))...)
		for at, sw := range g.Switches {
			for port, link := range sw.Links {
				if got := uses[routetest.Channel{Switch: graph.SwitchID(at), Port: ib.PortNum(port)}]; link.Peer != graph.NoSwitch && (got < 25 || got > 256) {
					t.Errorf("%s: switch %d port %d is in %d of 512 trees", spec, at, port, got)
				}
			}
		}
	}
}

func TestParallelCablesShareMLIDsUnlessSlow(t *testing.T) {
	fast, slow := ib.RateAtMost(100_000), ib.RateAtMost(10_000)
	g := &graph.Graph{}
	for at := range graph.SwitchID(2) {
		g.Switches = append(g.Switches, graph.Switch{GUID: ib.GUID(at + 1), Links: []graph.Link{
			{Peer: graph.NoSwitch}, {Peer: 1 - at, PeerPort: 1, Rate: fast}, {Peer: 1 - at, PeerPort: 2, Rate: slow},
			{Peer: 1 - at, PeerPort: 3, Rate: fast}, {Peer: graph.NoSwitch},
		}})
		g.Ends = append(g.Ends, graph.End{LID: ib.LID(at + 1), Switch: at, Port: 4, Rate: fast})
	}
	uses := channels(treesFor(NewRouter(g, nil), broadcastGroups(g, 200))...)
	if uses[routetest.Channel{Port: 1}] < 70 || uses[routetest.Channel{Port: 2}] > 0 || uses[routetest.Channel{Port: 3}] < 70 {
		t.Errorf("the cables are used %v times", uses)
	}
}

func TestSwitchesWithoutATableAreAvoided(t *testing.T) {
	g := routetest.Load(t, "fattree:3x4", 0)
	groups, tables := broadcastGroups(g, 16), auto.Route(g).Tables
	for at := range g.Switches {
		g.Switches[at].NoMulticast = true
		if err := audit.NewMulticast(g, tables).Verify(groups, treesFor(NewRouter(g, nil), groups)); err != nil {
			t.Errorf("without a table on switch %d: %v", at, err)
		}
		g.Switches[at].NoMulticast = false
	}
}

func TestAnUnavoidableSwitchWithoutATableIsReported(t *testing.T) {
	g := routetest.Load(t, "fattree:2x4", 0)
	for at := range g.Switches {
		g.Switches[at].NoMulticast = !slices.ContainsFunc(routetest.Hosts(g), func(e graph.End) bool { return int(e.Switch) == at })
	}
	groups := broadcastGroups(g, 1)
	err := audit.NewMulticast(g, auto.Route(g).Tables).Verify(groups, treesFor(NewRouter(g, nil), groups))
	if e, ok := errors.AsType[*audit.TreeError](err); !ok || e.Fault != audit.Tableless {
		t.Errorf("got %v", err)
	}
}

func BenchmarkMulticast(b *testing.B) {
	g := routetest.Load(b, "fattree:3x36", 0)
	r, all := NewRouter(g, nil), broadcastGroups(g, 1)
	proof, err := audit.Prove(g, auto.Route(g).Tables)
	if err != nil {
		b.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 0))
	few := func() []graph.Group {
		group := graph.Group{MLID: ib.MinMulticastLID + ib.LID(random.IntN(4096))}
		for i := range 4 {
			group.Members = append(group.Members, all[0].Members[4*random.IntN(len(all[0].Members)/4)+i])
		}
		return []graph.Group{group}
	}
	b.Run("NewRouter", func(b *testing.B) {
		for b.Loop() {
			NewRouter(g, nil)
		}
	})
	for name, next := range map[string]func() []graph.Group{"all": func() []graph.Group { return all }, "four": few} {
		b.Run("Tree/"+name, func(b *testing.B) {
			for b.Loop() {
				r.Tree(next()[0])
			}
		})
		b.Run("TreeAndVerify/"+name, func(b *testing.B) {
			m := proof.Multicast()
			for b.Loop() {
				groups := next()
				if err := m.Verify(groups, treesFor(r, groups)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
