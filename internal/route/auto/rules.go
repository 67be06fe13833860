package auto

import (
	"math/bits"
	"slices"

	"weft/internal/route/graph"
)

// rule says how the hosts get their places on the leaves.
type rule int

const (
	// usualRule goes by the shape of the tree.
	usualRule rule = iota
	alignedRule
	inTurnRule
	// The rest deal in turn, but start again after a power of two of hosts, as a job's shifts do where they wrap.
	// powerRule takes the greatest that is no more than a round, and leaves the other uplinks to detours and extra hosts.
	powerRule
	every32Rule
	every64Rule
)

// otherRules are those that might suit the tree better than the usual one.
func (t *fatTree) otherRules() []rule {
	hosts, round, areEqual := t.leafSizes()
	switch {
	// Little of any deal is left in a sparse tree, and hosts that fill whole rounds cannot be dealt better.
	case t.isSparse || areEqual && hosts%round == 0:
		return nil
	// Starting again would spoil that.
	case t.freesShifts():
		return []rule{alignedRule}
	default:
		return []rule{alignedRule, inTurnRule, powerRule, every32Rule, every64Rule}
	}
}

// leafSizes counts the first leaf's hosts and uplinks, and reports whether all have as many hosts.
func (t *fatTree) leafSizes() (hosts, round int, areEqual bool) {
	hosts, round = len(t.Hosts[t.tiers[0][0]]), max(len(t.uplinks[t.tiers[0][0]]), 1)
	return hosts, round, !slices.ContainsFunc(t.tiers[0], func(at graph.SwitchID) bool { return len(t.Hosts[at]) != hosts })
}

// freesShifts reports whether the usual deal can keep the shifts of all hosts free of contention.
func (t *fatTree) freesShifts() bool {
	hosts, round, areEqual := t.leafSizes()
	return t.isRegular && areEqual && hosts <= round
}

// period is after how many hosts a rule starts again.
func (r rule) period(round int) int {
	switch r {
	case inTurnRule:
		return round
	case every32Rule:
		return 32
	case every64Rule:
		return 64
	default:
		return 1 << (bits.Len(uint(round)) - 1)
	}
}

// place gives a deck its places, and reports whether they are in turn. wasInTurn says that those of the level below were.
func (d *deal) place(deck []card, piles [][]card, places, round int, wasInTurn bool) (inTurn bool) {
	switch {
	case d.rule == usualRule || d.level[deck[0].at] > 0:
		inTurn = wasInTurn || places%round != 0 || !alignsEvenly(deck, round) && !haveRails(piles, 0)
		if d.round > 0 {
			placeInShortRounds(deck, d.round)
		} else if inTurn {
			placeInTurn(deck, round)
		}
		return inTurn
	case d.rule == alignedRule:
		return false
	default:
		placeByMachine(railSets(piles), round, d.rule.period(round))
		return true
	}
}

// placeByMachine deals each rail in turn. Rails exchange nothing, so they start at different uplinks, which fills those evenly.
func placeByMachine(sets [][][]card, round, period int) {
	machines := 0
	for _, set := range sets {
		for rail, pile := range set {
			for i := range pile {
				pile[i].place = (machines+i)%period + rail*round/len(set)
			}
		}
		machines += len(set[0])
	}
}

func (d *deal) equals(other *deal) bool {
	return d.round == other.round && slices.EqualFunc(d.uplinkFor, other.uplinkFor, slices.Equal)
}
