package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// deliveredPaths traces each pair, and counts the routes on each channel.
func deliveredPaths(g *graph.Graph, t graph.Tables, pairs [][2]graph.End) (paths [][]routetest.Channel, load map[routetest.Channel]int) {
	load = map[routetest.Channel]int{}
	for _, pair := range pairs {
		if path, outcome := routetest.Trace(g, t, pair[0].Switch, pair[1], pair[1].LID); outcome == routetest.Delivered {
			paths = append(paths, path)
			for _, c := range path {
				load[c]++
			}
		}
	}
	return paths, load
}

// weighed is what some flows count for on a channel.
func weighed(g *graph.Graph, c routetest.Channel, flows int) float64 {
	hosts := routetest.Hosts(g)
	slices.SortFunc(hosts, func(a, b graph.End) int { return a.Rate.Mbps() - b.Rate.Mbps() })
	return float64(flows*hosts[len(hosts)/2].Rate.Mbps()) / float64(g.Switches[c.Switch].Links[c.Port].Rate.Mbps())
}

func naiveLoadAndHops(g *graph.Graph, t graph.Tables) (most, hops int) {
	var pairs [][2]graph.End
	for _, from := range routetest.Hosts(g) {
		for _, to := range routetest.Hosts(g) {
			pairs = append(pairs, [2]graph.End{from, to})
		}
	}
	paths, load := deliveredPaths(g, t, pairs)
	for _, path := range paths {
		hops = max(hops, len(path))
	}
	for c, routes := range load {
		most = max(most, int(math.Ceil(weighed(g, c, routes))))
	}
	return most, hops
}

func naiveBandwidth(g *graph.Graph, t graph.Tables) float64 {
	random, hosts := rand.New(rand.NewPCG(1, 2)), routetest.Hosts(g)
	partners := slices.Clone(hosts)
	var total, flows float64
	for range permutations {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		var pairs [][2]graph.End
		for i, from := range hosts {
			if from != partners[i] {
				pairs = append(pairs, [2]graph.End{from, partners[i]})
			}
		}
		flows += float64(len(pairs))
		paths, load := deliveredPaths(g, t, pairs)
		for _, path := range paths {
			busiest := 1.0
			for _, c := range path {
				busiest = max(busiest, weighed(g, c, load[c]))
			}
			total += 1 / busiest
		}
	}
	if flows == 0 {
		return 1
	}
	return total / flows
}

func TestScoreAgreesWithANaiveTwin(t *testing.T) {
	for seed := range uint64(40) {
		g, tables := spoiled(seed)
		want := Quality{Bandwidth: naiveBandwidth(g, tables)}
		want.Load, want.Hops = naiveLoadAndHops(g, tables)
		got := Score(g, tables)
		if got.Load != want.Load || got.Hops != want.Hops || math.Abs(got.Bandwidth-want.Bandwidth) > 1e-9 {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func BenchmarkScore(b *testing.B) {
	g := routetest.Load(b, "fattree:3x36", 0)
	tables := auto.Route(g).Tables
	for b.Loop() {
		Score(g, tables)
	}
}
