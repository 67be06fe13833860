package route

import (
	"math/rand/v2"
	"slices"

	"weft/internal/route/graph"
)

const (
	// maxTrialHosts bounds the fat trees on which several routings are tried. On larger ones they differ little.
	maxTrialHosts = 1500
	// These are enough to tell routings apart by a few parts in a thousand.
	trialFlows, maxTrialRounds = 100_000, 1000
	// A later routing replaces an earlier one if it is better by one part in trialPart.
	trialPart = 250
)

// bestRouting deals a fat tree's hosts. Where they do not fill the leaves' uplinks evenly, no
// one way is always best, so it tries others too: but none that gives up shifts free of contention.
func (c *clos) bestRouting(tour []graph.SwitchID, hostOrder []int, m *meter) (*order, graph.Tables) {
	o, tables := newOrder(c.network, c.topDown), c.tables(hostOrder, false)
	each, uplinks := len(c.hosts[c.tiers[0][0]]), len(c.parentOf[0])
	equal := !slices.ContainsFunc(c.tiers[0], func(leaf graph.SwitchID) bool { return len(c.hosts[leaf]) != each })
	if equal && each%uplinks == 0 || len(hostOrder) > maxTrialHosts || len(hostOrder) < 2 {
		return o, tables
	}
	best := c.trial(tables, hostOrder)
	try := func(other *order, rival graph.Tables) {
		if share := c.trial(rival, hostOrder); share > best+best/trialPart {
			o, tables, best = other, rival, share
		}
	}
	if !equal || each > uplinks {
		general := chooseOrder(c.network)
		try(general, balanceHosts(c.network, general, tour, effortFor(c.network), m))
	}
	try(newOrder(c.network, c.topDown), c.tables(hostOrder, true))
	return o, tables
}

// trial sends seeded permutations of the hosts, and sums each flow's share of its busiest channel.
func (n *network) trial(tables graph.Tables, hosts []int) (shares int64) {
	const whole = 720_720
	random, partners := rand.New(rand.NewPCG(3, 4)), slices.Clone(hosts)
	flows := make([]int64, len(n.peer))
	follow := func(i int, cross func(channel)) {
		to := &n.Ends[partners[i]]
		for at := n.Ends[hosts[i]].Switch; at != to.Switch; {
			c := n.first[at] + channel(tables[at][to.LID])
			cross(c)
			at = n.peer[c]
		}
	}
	for range min(1+trialFlows/len(hosts), maxTrialRounds) {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		clear(flows)
		for i := range hosts {
			follow(i, func(c channel) { flows[c]++ })
		}
		for i := range hosts {
			busiest := int64(1)
			follow(i, func(c channel) { busiest = max(busiest, flows[c]) })
			shares += whole / busiest
		}
	}
	return shares
}
