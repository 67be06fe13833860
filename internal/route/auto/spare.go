package auto

import (
	"math/bits"
	"slices"
	"sort"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// In a step of a job, a leaf sends to one run of hosts, or to two runs on either side of it in the host order, most often
// a power of two apart. Those share no uplink if a round is a multiple of a power of two that holds a leaf's hosts. So where
// leaves have uplinks to spare, such a round is dealt. The spares serve one side only, so they cannot have both runs either.

// shortRound is how many of a leaf's uplinks are dealt, or 0 for all. Only two levels have
// spares, and not if further LIDs or many detours need them, or jobs may not follow the host order.
func (t *fatTree) shortRound(decks [][]card) int {
	if len(t.tiers) != 2 || len(decks) != 1 {
		return 0
	}
	piles, there := bySwitch(decks[0]), 0
	model, leaves, sizes := piles[0][0].at, make([]graph.SwitchID, len(piles)), make([]int, len(piles))
	for i, pile := range piles {
		if t.family[pile[0].at] != t.family[model] {
			return 0
		}
		leaves[i], sizes[i], there = pile[0].at, len(pile), there+t.uplinksThere(pile[0].at)
	}
	slices.Sort(sizes)
	uplinks, most := len(t.uplinks[model]), sizes[len(sizes)-1]
	if most > uplinks || 50*there < 49*uplinks*len(piles) || haveRails(piles, most) || !t.isCabledInOrder(leaves) {
		return 0
	}
	power := 1 << bits.Len(uint(most-1))
	round := uplinks / power * power
	// Where no power of two fits, equal leaves can still be aligned.
	if round == 0 && sizes[len(sizes)/8] == most {
		round = most
	}
	return round % uplinks
}

// spareWay is a second way down to a host, by a spare of its leaf.
type spareWay struct {
	// index is the host's in the host order, and number the spare's.
	index, number int
	lid           ib.LID
	leaf, spine   graph.SwitchID
	down          ib.PortNum
}

// spareWays gives the spares their turn by the host order, so that each leads down to one host alone, whoever sends.
func (d *deal) spareWays(tables graph.Tables, hosts []int) (ways []spareWay) {
	isDealt := make([]bool, len(d.Peer))
	for _, i := range hosts {
		if host := &d.Ends[i]; d.uplinkFor[0][host.LID] != noUplink {
			isDealt[d.uplinks[host.Switch][d.uplinkFor[0][host.LID]].Channel] = true
		}
	}
	for index, i := range hosts {
		host := &d.Ends[i]
		number := index % len(d.uplinks[host.Switch])
		a := d.uplinks[host.Switch][number]
		if number >= d.round && isThere(a) && !isDealt[a.Channel] && d.nextHop(tables, a.To, host.LID) == host.Switch {
			ways = append(ways, spareWay{index, number, host.LID, host.Switch, a.To, d.Link(host.Switch, a).PeerPort})
		}
	}
	return ways
}

// useSpares has each leaf take the spare ways to the side of it where more hosts stand, if that keeps to the order.
func (d *deal) useSpares(o *order, tables graph.Tables, hostOrder []int) {
	if d.round == 0 {
		return
	}
	rank := o.ranks()
	hosts := slices.DeleteFunc(slices.Clone(hostOrder), func(i int) bool { return d.level[d.Ends[i].Switch] > 0 })
	ways := d.spareWays(tables, hosts)
	from := func(index int) int { return sort.Search(len(ways), func(i int) bool { return ways[i].index >= index }) }
	for first := 0; first < len(hosts); {
		leaf := d.Ends[hosts[first]].Switch
		next := first + len(d.Hosts[leaf])
		side := ways[from(next):]
		if first > len(hosts)-next {
			side = ways[:from(first)]
		}
		for _, w := range side {
			up, climbs := d.uplinks[leaf][w.number], rank[w.spine] < rank[leaf]
			// Packets may descend to a leaf that sends them down, and must then go on down.
			if up.To == w.spine && (climbs && rank[d.nextHop(tables, leaf, w.lid)] < rank[leaf] || !climbs && rank[w.spine] < rank[w.leaf]) {
				tables[leaf][w.lid], tables[w.spine][w.lid] = d.Port(leaf, up.Channel), w.down
			}
		}
		first = next
	}
}

func (n *network) nextHop(tables graph.Tables, at graph.SwitchID, lid ib.LID) graph.SwitchID {
	return n.Peer[n.First[at]+route.Channel(tables[at][lid])]
}
