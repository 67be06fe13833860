package opensm

import (
	"math/rand/v2"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// These are enough to tell routings apart by a few parts in a thousand.
const trialFlows, maxTrialRounds = 100_000, 1000

// trial sends seeded permutations of the hosts, and sums each flow's share of its busiest channel.
func trial(n *route.Network, tables graph.Tables, hosts []int) (shares int64) {
	const whole = 720_720
	random, partners := rand.New(rand.NewPCG(3, 4)), slices.Clone(hosts)
	flows := make([]int64, len(n.Peer))
	follow := func(i int, cross func(route.Channel)) {
		to := &n.Ends[partners[i]]
		for at := n.Ends[hosts[i]].Switch; at != to.Switch; {
			c := n.First[at] + route.Channel(tables[at][to.LID])
			cross(c)
			at = n.Peer[c]
		}
	}
	for range min(1+trialFlows/len(hosts), maxTrialRounds) {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		clear(flows)
		for i := range hosts {
			follow(i, func(c route.Channel) { flows[c]++ })
		}
		for i := range hosts {
			busiest := int64(1)
			follow(i, func(c route.Channel) { busiest = max(busiest, flows[c]) })
			shares += whole / busiest
		}
	}
	return shares
}
