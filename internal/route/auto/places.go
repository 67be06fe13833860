package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// A card's place says which uplink it should get. Places are counted in one of two ways:
//
//   - In turn, each switch goes on from where the last one ended. That fills the uplinks evenly
//     whatever the numbers, but keeps shifts apart only if jobs take the switches in the same order.
//   - Aligned, each switch starts again, and a missing host keeps its place. That suits any order
//     of the switches, as with rails, and damage disturbs no other switch's cards.

// hostPlaces aligns each leaf's hosts by port, and is indexed by channel. A port
// with no cable to a switch counts if it has a host, or has one on most leaves.
func (n *network) hostPlaces() []int {
	var leavesWith [256]int
	places, isHost := make([]int, len(n.Peer)), make([]bool, len(n.Peer))
	for _, at := range n.Leaves {
		for _, host := range n.Hosts[at] {
			leavesWith[host.Port]++
			isHost[n.First[at]+route.Channel(host.Port)] = true
		}
	}
	for _, at := range n.Leaves {
		place := 0
		for c := n.First[at]; c < n.First[at+1]; c++ {
			if places[c] = place; isHost[c] || n.Peer[c] == graph.NoSwitch && 3*leavesWith[n.Port(at, c)] > 2*len(n.Leaves) {
				place++
			}
		}
	}
	return places
}

// bySwitch cuts a deck where the switch changes.
func bySwitch(deck []card) (piles [][]card) {
	for from, i := 0, 1; i <= len(deck); i++ {
		if i == len(deck) || deck[i].at != deck[from].at {
			piles, from = append(piles, deck[from:i]), i
		}
	}
	return piles
}

// fullSize is how many places and uplinks a switch has that is likely to lack nothing.
func (t *fatTree) fullSize(piles [][]card) (places, uplinks int) {
	spans, rounds := make([]int, len(piles)), make([]int, len(piles))
	for i, pile := range piles {
		for _, c := range pile {
			spans[i] = max(spans[i], c.place+1)
		}
		rounds[i] = len(t.uplinks[pile[0].at])
	}
	slices.Sort(spans)
	return spans[3*len(spans)/4], median(rounds)
}

// alignsEvenly reports whether two cards are at most a fiftieth more likely to share an uplink than if they were dealt in turn.
func alignsEvenly(deck []card, uplinks int) bool {
	aligned, inTurn, excess := make([]int, uplinks), make([]int, uplinks), 0
	for i, c := range deck {
		aligned[c.place%uplinks]++
		inTurn[i%uplinks]++
	}
	for i := range uplinks {
		excess += 50*aligned[i]*aligned[i] - 51*inTurn[i]*inTurn[i]
	}
	return excess <= 0
}

// placeInTurn replaces the aligned places.
func placeInTurn(deck []card, uplinks int) {
	skipped := skipsFor(deck, uplinks)
	for i := range deck {
		deck[i].place, deck[i].isExtra = i+skipped(i), false
	}
}

// placeInShortRounds is placeInTurn from the last card back. That puts the skips,
// which disturb a job that spans them, where a scheduler has the least room for a large one.
func placeInShortRounds(deck []card, round int) {
	skipped := skipsFor(deck, round)
	for i := range deck {
		back := len(deck) - 1 - i
		deck[i].place = round - 1 - (back+skipped(back))%round
	}
}

// skipsFor says how many uplinks are passed over before each card. A shift wraps from the last host
// to the first, so a deck should fill whole rounds. But the hosts below a switch must stay within
// one round, and it is best to pass over no uplink twice. If that leaves too few skips, there are none.
func skipsFor(deck []card, uplinks int) func(i int) int {
	most := 0
	for _, pile := range bySwitch(deck) {
		most = max(most, len(pile))
	}
	rounds := (len(deck) + uplinks - 1) / uplinks
	skips, atOnce := rounds*uplinks-len(deck), uplinks-most
	if skips == 0 || skips > rounds*atOnce {
		return func(int) int { return 0 }
	}
	spacing := uplinks
	if gaps := (skips - 1) / atOnce; gaps > 0 {
		spacing = min(spacing, (len(deck)-most)/gaps)
	}
	return func(i int) int { return min(skips, (1+i/spacing)*atOnce) }
}
