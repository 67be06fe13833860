package opensm

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

type turnState uint8

const (
	turnUnused turnState = iota
	turnUsed
	// turnBarred would close a cycle with turns that are there to stay.
	turnBarred
)

// bend is two channels that a route takes one after the other.
type bend struct{ from, to route.Channel }

// turnGraph is the channel dependency graph of one VL, and never has a cycle. It keeps
// the channels in topological order (Pearce and Kelly, 2006), so most turns need no search.
type turnGraph struct {
	*site
	// state has, from base[c] on, an entry for each port of the switch that channel c leads to.
	state         []turnState
	base          []int32
	after, before [][]route.Channel
	rank          []int32
	seen          []bool
	added         []bend
}

// newTurnGraph has no turns. Those that keep to topDown can be added without a search.
func (s *site) newTurnGraph(topDown []graph.SwitchID) *turnGraph {
	channels := len(s.Peer)
	d := &turnGraph{
		site: s, base: make([]int32, channels), after: make([][]route.Channel, channels), before: make([][]route.Channel, channels),
		rank: make([]int32, channels), seen: make([]bool, channels),
	}
	place, turns := placesIn(topDown), int32(0)
	for i, at := range topDown {
		for _, a := range s.Arcs[at] {
			d.base[a.Channel] = turns - s.First[a.To]
			turns += s.First[a.To+1] - s.First[a.To]
			// Climbs come first, from the bottom, and then descents, from the top.
			if d.rank[a.Channel] = int32(i+1)<<8 + a.Channel - s.First[at]; place[a.To] < i {
				d.rank[a.Channel] *= -1
			}
		}
	}
	d.state = make([]turnState, turns)
	return d
}

func (d *turnGraph) stateOf(b bend) *turnState { return &d.state[d.base[b.from]+b.to] }

// addAll adds all of the turns, or none if they would close a cycle.
func (d *turnGraph) addAll(bends ...bend) bool {
	if slices.ContainsFunc(bends, func(b bend) bool { return *d.stateOf(b) == turnBarred }) {
		return false
	}
	d.added = d.added[:0]
	for _, b := range bends {
		if *d.stateOf(b) == turnUsed {
			continue
		}
		if !d.makeRoom(b) {
			wasAlone := len(d.added) == 0
			if d.undo(); wasAlone || !d.makeRoom(b) {
				*d.stateOf(b) = turnBarred
			}
			return false
		}
		*d.stateOf(b), d.added = turnUsed, append(d.added, b)
		d.after[b.from], d.before[b.to] = append(d.after[b.from], b.to), append(d.before[b.to], b.from)
	}
	return true
}

func (d *turnGraph) undo() {
	for _, b := range d.added {
		*d.stateOf(b) = turnUnused
		d.after[b.from], d.before[b.to] = d.after[b.from][:len(d.after[b.from])-1], d.before[b.to][:len(d.before[b.to])-1]
	}
}

// makeRoom reorders the channels so that the turn goes forwards, and reports false if it would close a cycle.
func (d *turnGraph) makeRoom(b bend) bool {
	low, high := d.rank[b.to], d.rank[b.from]
	if high < low {
		return true
	}
	later, closes := d.reach(b.to, b.from, d.after, low, high)
	if closes {
		return false
	}
	earlier, _ := d.reach(b.from, b.to, d.before, low, high)
	byRank := func(a, b route.Channel) int { return cmp.Compare(d.rank[a], d.rank[b]) }
	slices.SortFunc(earlier, byRank)
	slices.SortFunc(later, byRank)
	moved := slices.Concat(earlier, later)
	ranks := make([]int32, len(moved))
	for i, c := range moved {
		ranks[i] = d.rank[c]
	}
	slices.Sort(ranks)
	for i, c := range moved {
		d.rank[c] = ranks[i]
	}
	return true
}

// reach lists the channels within the ranks that edges lead to from start. It stops if it meets goal.
func (d *turnGraph) reach(start, goal route.Channel, edges [][]route.Channel, low, high int32) (found []route.Channel, met bool) {
	found, d.seen[start] = []route.Channel{start}, true
	for i := 0; i < len(found) && !d.seen[goal]; i++ {
		for _, c := range edges[found[i]] {
			if !d.seen[c] && d.rank[c] >= low && d.rank[c] <= high {
				found, d.seen[c] = append(found, c), true
			}
		}
	}
	met = d.seen[goal]
	for _, c := range found {
		d.seen[c] = false
	}
	return found, met
}
