package auto

import (
	"iter"
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// deal hands the hosts of a fat tree, in order, to the uplinks of the leaves, then those that
// share a parent to that level's uplinks, and so on. All switches of a level climb to a host by
// the uplink that it was dealt. A shift sends the hosts below a switch to a run of hosts, which
// were dealt different uplinks, so no two flows meet. This is D-mod-K routing.
type deal struct {
	*fatTree
	rule rule
	// places is from hostPlaces.
	places []int
	// round is from shortRound.
	round int
	// uplinkFor is indexed by level and LID. It has noUplink for a LID that was not dealt there.
	uplinkFor [][]uint8
	// sendersTo has, for a base LID and each level, the switches that hosts' packets for it climb to by the deal.
	// routesUp counts those packets' routes on each uplink. Both are nil if no route needs a detour.
	sendersTo [][][]sender
	routesUp  []int64
}

const noUplink = uint8(ib.NoRoute)

// card is a LID, the switch that its way down has been traced back to, and its place among the LIDs there.
type card struct {
	lid   ib.LID
	at    graph.SwitchID
	place int
	// isExtra marks one that shares its place with another from the same switch below.
	isExtra bool
	uplink  int
}

func (t *fatTree) deal(hostOrder []int, r rule) *deal {
	d := &deal{fatTree: t, rule: r, places: t.hostPlaces()}
	for range t.tiers {
		d.uplinkFor = append(d.uplinkFor, slices.Repeat([]uint8{noUplink}, int(t.TopLID())+1))
	}
	var senders [][]sender
	if !t.isRegular {
		d.sendersTo, d.routesUp, senders = make([][][]sender, t.TopLID()+1), make([]int64, len(t.Peer)), [][]sender{t.firstSenders()}
	}
	decks := d.decks(hostOrder)
	if r == usualRule {
		d.round = t.shortRound(decks)
	}
	for offset, deck := range decks {
		// A job's size is most often a power of two. Only if it fills whole rounds can dealing in turn free its shifts of all contention.
		piles := bySwitch(deck)
		inTurn := t.intact && bits.OnesCount(uint(len(t.uplinks[deck[0].at]))) == 1 && !haveRails(piles, usualSize(piles))
		d.dealLevel(deck, offset, inTurn, senders)
		senders = nil
	}
	return d
}

// wayDown yields the switches that a LID was dealt to, from its leaf's parent up, and their channels towards it.
func (d *deal) wayDown(leaf graph.SwitchID, lid ib.LID) iter.Seq2[graph.SwitchID, route.Channel] {
	return func(yield func(graph.SwitchID, route.Channel) bool) {
		for at := leaf; d.uplinkFor[d.level[at]][lid] != noUplink; {
			a := d.uplinks[at][d.uplinkFor[d.level[at]][lid]]
			if !yield(a.To, d.Opposite(at, a)) {
				return
			}
			at = a.To
		}
	}
}

// decks has the LIDs at each offset from a base LID.
func (d *deal) decks(hostOrder []int) (decks [][]card) {
	for _, i := range hostOrder {
		host := &d.Ends[i]
		for offset := 0; offset < host.LMC.Count() && d.level[host.Switch] == 0; offset++ {
			if offset == len(decks) {
				decks = append(decks, nil)
			}
			decks[offset] = append(decks[offset], card{lid: host.LID + ib.LID(offset), at: host.Switch, place: d.places[d.First[host.Switch]+route.Channel(host.Port)]})
		}
	}
	return decks
}

// dealLevel starts at the given uplink, which parts the LIDs of one port. senders is nil if they are not to be followed.
func (d *deal) dealLevel(deck []card, start int, inTurn bool, senders [][]sender) {
	for i := 0; senders != nil && i < len(deck); i++ {
		d.sendersTo[deck[i].lid] = senders
	}
	deck = slices.DeleteFunc(deck, func(c card) bool { return d.uplinksThere(c.at) == 0 })
	if len(deck) == 0 {
		return
	}
	piles := bySwitch(deck)
	places, round := d.fullSize(piles)
	inTurn = d.place(deck, piles, places, round, inTurn)
	var hands [][]card
	dealt := d.seat(piles, start)
	siblings := map[graph.SwitchID]int{}
	for _, pile := range piles {
		at := pile[0].at
		var sent, widths [256]int
		for place := range places {
			widths[d.parentOf[at][(start+place)%len(d.parentOf[at])]]++
		}
		for i := range pile {
			uplink := pile[i].uplink
			parent := d.parentOf[at][uplink]
			for len(hands) <= parent {
				hands = append(hands, nil)
			}
			next, width := card{lid: pile[i].lid, at: d.uplinks[at][uplink].To}, widths[parent]
			next.place, next.isExtra = siblings[d.family[at]]*width+sent[parent]%max(width, 1), sent[parent] >= width
			d.uplinkFor[d.level[at]][next.lid], hands[parent] = uint8(uplink), append(hands[parent], next)
			sent[parent]++
		}
		siblings[d.family[at]]++
	}
	for parent, hand := range hands {
		d.dealLevel(hand, start/len(hands), inTurn, d.climb(senders, parent, dealt))
	}
}
