package auto

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// booting is g with only those hosts that isUp accepts.
func booting(g *graph.Graph, isUp func(graph.End) bool) *graph.Graph {
	ends := slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return end.Kind == graph.Host && !isUp(end) })
	return &graph.Graph{Switches: g.Switches, Ends: ends}
}

// starts are ways in which a cluster may be when its manager starts. The leaves are those with several hosts.
func starts(n *network) map[string]*graph.Graph {
	random := rand.New(rand.NewPCG(1, 1))
	isOnSpine := func(end graph.End) bool { return len(n.Hosts[end.Switch]) == 1 }
	first := n.Ends[slices.IndexFunc(n.Ends, func(end graph.End) bool { return end.Kind == graph.Host && !isOnSpine(end) })]
	return map[string]*graph.Graph{
		"no host on a leaf": booting(n.Graph, isOnSpine),
		"one host":          booting(n.Graph, func(end graph.End) bool { return end == first }),
		"one leaf":          booting(n.Graph, func(end graph.End) bool { return end.Switch == first.Switch || isOnSpine(end) }),
		"a few hosts":       booting(n.Graph, func(graph.End) bool { return random.IntN(10) == 0 }),
	}
}

// forbiddenTurn describes one on a shortest route between leaves, if there is any.
func forbiddenTurn(n *network, topDown []graph.SwitchID) string {
	isLeaf := func(at graph.SwitchID) bool { return len(n.Hosts[at]) > 1 }
	for _, target := range n.Leaves {
		nearestFirst, distance := n.BreadthFirst(target)
		isUsed, isDescendedTo := make([]bool, n.Size()), make([]bool, n.Size())
		for _, at := range slices.Backward(nearestFirst) {
			for _, a := range n.Arcs[at] {
				if !isLeaf(target) || !isUsed[at] && !isLeaf(at) || distance[a.To] >= distance[at] {
					continue
				}
				climbs := slices.Index(topDown, a.To) < slices.Index(topDown, at)
				if climbs && isDescendedTo[at] {
					return fmt.Sprintf("at switch %d towards %d", at, target)
				}
				isUsed[a.To], isDescendedTo[a.To] = true, isDescendedTo[a.To] || !climbs
			}
		}
	}
	return ""
}

func bootingTrees() map[string]*blueprint {
	roomToGrow := &blueprint{}
	_, spines := roomToGrow.pod(6, stage{8, 6, 1})
	for _, spine := range spines {
		roomToGrow.spare[spine] = 3
	}
	return map[string]*blueprint{
		"room to grow":   roomToGrow,
		"two levels":     fatTreeOf(4, stage{8, 4, 1}),
		"a director":     fatTreeOf(6, stage{6, 3, 2}),
		"three levels":   fatTreeOf(3, stage{3, 3, 1}, stage{6, 3, 1}),
		"oversubscribed": fatTreeOf(6, stage{4, 2, 1}, stage{4, 2, 2}),
		"four levels":    fatTreeOf(3, stage{3, 3, 1}, stage{2, 2, 1}, stage{4, 2, 1}),
	}
}

func TestTheOrderAllowsAllRoutesOfHostsThatBootLater(t *testing.T) {
	t.Parallel()
	for name, s := range bootingTrees() {
		// The manager may have a cable to any switch above the leaves.
		for manager := -1; manager < len(s.hosts); manager += 1 + len(s.hosts)/12 {
			with := *s
			if with.hosts = slices.Clone(s.hosts); manager >= 0 {
				with.hosts[manager] = max(with.hosts[manager], 1)
			}
			g, _ := with.graph(uint64(manager+1), 0)
			n := newNetwork(g)
			for start, early := range starts(n) {
				if turn := forbiddenTurn(n, Order(early)); turn != "" {
					t.Errorf("%s, manager at %d, %s: a turn is forbidden %s", name, manager, start, turn)
				}
			}
		}
	}
}

func TestTheCheckOfTurnsSeesASpineAtTheTop(t *testing.T) {
	g, _ := fatTreeOf(4, stage{8, 4, 1}).graph(1, 0)
	n := newNetwork(g)
	if topDown, _ := n.BreadthFirst(n.Arcs[n.Leaves[0]][0].To); forbiddenTurn(n, topDown) == "" {
		t.Error("no turn is forbidden")
	}
}

func TestAnIrregularTreesOrderSuitsHostsThatBootLater(t *testing.T) {
	t.Parallel()
	for _, s := range []*blueprint{fatTreeOf(6, stage{12, 6, 1}).cut(20), fatTreeOf(4, stage{4, 4, 1}, stage{5, 4, 1}).cut(10), storageOnCores()} {
		g, _ := s.graph(1, 0)
		want := soundScore(t, g).Bandwidth
		for start, early := range starts(newNetwork(g)) {
			if got := audit.Score(g, balancedWithin(g, Order(early), fullEffort).Tables).Bandwidth; got < 0.99*want {
				t.Errorf("%d switches, %s: bandwidth %.3f, but %.3f when all start together", len(g.Switches), start, got, want)
			}
		}
	}
}

func TestTheHostOrderKeepsLeavesAndPodsTogether(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(4, stage{4, 4, 1}, stage{6, 4, 1})
	g, ids := s.cut(10).graph(1, 0)
	var leafByRank, podByRank []int
	for _, host := range Route(g).HostOrder {
		leaf := slices.Index(leaves, slices.Index(ids, g.Ends[host].Switch))
		leafByRank, podByRank = append(leafByRank, leaf), append(podByRank, leaf/4)
	}
	if leafRuns, podRuns := slices.Compact(leafByRank), slices.Compact(podByRank); len(leafRuns) != 24 || len(podRuns) != 6 {
		t.Errorf("the order visits leaves %v, in pods %v", leafRuns, podRuns)
	}
}
