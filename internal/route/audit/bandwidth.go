package audit

import (
	"math/rand/v2"
	"slices"

	"weft/internal/route/graph"
)

const permutations = 200

func bandwidth(g *graph.Graph, t graph.Tables, hosts []target) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	partners := slices.Clone(hosts)
	round := newTraffic(g, t)
	var total float64
	var flows int
	for range permutations {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		for i, from := range hosts {
			if from != partners[i] {
				round.add(&g.Ends[from.end], &g.Ends[partners[i].end])
				flows++
			}
		}
		for _, slowdown := range round.run() {
			if slowdown > 0 {
				total += 1 / float64(slowdown)
			}
		}
	}
	if flows == 0 {
		return 1
	}
	return total / float64(flows)
}
