package auto

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// The budgets count steps and not time, so that every machine finds the same order.
const (
	// annealBudget bounds moves times the turns of a switch.
	annealBudget = 30_000_000
	// polishBudget bounds trials times destinations times channels.
	polishBudget = 100_000_000
	// patience is how many trials in a row may fail before polishing stops.
	patience = 60
	// depthRange is that of the depths in a search.
	depthRange = 1 << 40
)

// search improves an order by moving one switch at a time. The top stays, and every other switch keeps a neighbour above it.
type search struct {
	*network
	demand *demand
	random *rand.Rand
	top    graph.SwitchID
	// depth ranks the switches. No two are equal.
	depth []int64
	// climbs says, by switch and arc, whether the arc leads up. back is the index of the same cable among the neighbour's arcs.
	climbs [][]bool
	back   [][]int
	// stranded counts the switches but the top with no neighbour above, and exits has each one's cables up.
	stranded int
	exits    []int
	// loss is the demand on all forbidden turns.
	loss int64
}

// improve returns a better order, if this one forbids much of the demand. A tree's does not.
func improve(n *network, d *demand, topDown []graph.SwitchID) []graph.SwitchID {
	s := newSearch(n, d, topDown)
	if 16*s.loss <= d.total() {
		return topDown
	}
	before := s.strain()
	annealed := newSearch(n, d, topDown)
	if annealed.anneal(); annealed.strain() < before {
		s = annealed
	}
	return s.polishedOr(topDown, before)
}

// ease suits a tree's order to much damage, which leaves some routes only turns that the levels forbid.
func ease(n *network, topDown []graph.SwitchID) []graph.SwitchID {
	s := newSearch(n, measureDemand(n), topDown)
	return s.polishedOr(topDown, s.strain())
}

// polishedOr keeps an order of some strain unless polishing gives clearly less. Strain is an estimate, and a slight gain in it may be none.
func (s *search) polishedOr(topDown []graph.SwitchID, strain int64) []graph.SwitchID {
	if s.polish() > strain-strain/100 {
		return topDown
	}
	return s.topDown()
}

func newSearch(n *network, d *demand, topDown []graph.SwitchID) *search {
	size := n.Size()
	s := &search{
		network: n, demand: d, random: rand.New(rand.NewPCG(1, 1)), top: topDown[0], stranded: size - 1,
		depth: make([]int64, size), climbs: make([][]bool, size), back: make([][]int, size), exits: make([]int, size),
	}
	for i, at := range topDown {
		s.depth[at] = s.depthNear(at, int64(i)*(depthRange/int64(size)))
	}
	for _, at := range topDown {
		s.climbs[at] = make([]bool, len(n.Arcs[at]))
		for i, a := range n.Arcs[at] {
			reverse := n.Opposite(at, a)
			s.back[at] = append(s.back[at], slices.IndexFunc(n.Arcs[a.To], func(b route.Arc) bool { return b.Channel == reverse }))
			if s.depth[a.To] < s.depth[at] {
				s.flip(at, i)
			}
		}
	}
	return s
}

// depthNear is a depth that no other switch can have.
func (s *search) depthNear(at graph.SwitchID, depth int64) int64 {
	return depth - depth%int64(s.Size()) + int64(at)
}

// flip reverses one end of a cable.
func (s *search) flip(at graph.SwitchID, i int) {
	climbs, turns := s.climbs[at], s.demand.turns[at]
	var forbidden int64
	for j, isUp := range climbs {
		if isUp {
			forbidden += turns[i*len(climbs)+j] + turns[j*len(climbs)+i]
		}
	}
	if climbs[i] = !climbs[i]; climbs[i] {
		s.loss += forbidden
		if s.exits[at]++; s.exits[at] == 1 {
			s.stranded--
		}
	} else {
		s.loss -= forbidden
		if s.exits[at]--; s.exits[at] == 0 {
			s.stranded++
		}
	}
}

// move reports whether any cable changed direction.
func (s *search) move(at graph.SwitchID, depth int64) (changed bool) {
	s.depth[at] = depth
	for i, a := range s.Arcs[at] {
		if isUp := s.depth[a.To] < depth; isUp != s.climbs[at][i] {
			s.flip(at, i)
			s.flip(a.To, s.back[at][i])
			changed = true
		}
	}
	return changed
}

// try moves a switch by lot, to anywhere or to beside a neighbour. It takes the move
// back if that strands a switch, adds more than tolerance to the loss, or does not satisfy keep.
func (s *search) try(tolerance int64, keep func() bool) {
	at, step := graph.SwitchID(s.random.IntN(s.Size())), depthRange/int64(s.Size())
	depth := s.random.Int64N(depthRange)
	if s.random.IntN(2) == 0 {
		depth = s.depth[s.Arcs[at][s.random.IntN(len(s.Arcs[at]))].To] + depth%(2*step) - step
	}
	if at == s.top || depth < int64(s.Size()) {
		return
	}
	was, loss := s.depth[at], s.loss
	if s.move(at, s.depthNear(at, depth)) && (s.stranded > 0 || s.loss > loss+tolerance || !keep()) {
		s.move(at, was)
	}
}

// anneal lowers the loss, and tolerates less and less as it goes.
func (s *search) anneal() {
	size, degree := int64(s.Size()), 1+s.ArcCount()/int64(s.Size())
	moves, heat := min(size*min(size*size/8, 2000), annealBudget/(degree*degree)), s.loss/size/3
	for left := moves; left > 0; left-- {
		s.try(s.random.Int64N(1+heat/moves*left), func() bool { return true })
	}
}

func (s *search) trials() int {
	size := int64(s.Size())
	return int(min(size*size/8, polishBudget/(int64(len(s.demand.witnesses))*s.ArcCount())))
}

// polish lowers the strain, and returns it. Many orders forbid as little demand, but crowd the rest to very different degrees.
func (s *search) polish() int64 {
	trials, failures, least := s.trials(), 0, s.strain()
	if trials < s.Size()/8 {
		return least
	}
	for tries := 100 * trials; tries > 0 && trials > 0 && failures < patience; tries-- {
		s.try(s.loss/int64(s.Size())/32, func() bool {
			trials, failures = trials-1, failures+1
			strain := s.strain()
			if strain < least-least/10_000 {
				failures = 0
			}
			least = min(least, strain)
			return strain == least
		})
	}
	return least
}

func (s *search) strain() int64 { return s.demand.strain(s.network, newOrder(s.network, s.topDown())) }

func (s *search) topDown() []graph.SwitchID {
	topDown := make([]graph.SwitchID, s.Size())
	for at := range topDown {
		topDown[at] = graph.SwitchID(at)
	}
	slices.SortFunc(topDown, func(a, b graph.SwitchID) int { return cmp.Compare(s.depth[a], s.depth[b]) })
	return topDown
}
