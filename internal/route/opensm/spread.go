package opensm

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// tieBreaker puts a switch's arcs towards an End in the order in which equals win, given the LIDs
// that each channel carries. The result lasts until the next call.
//
// Dealing ports strictly in turn sends the n-th host of every leaf over the same spine, which suits some jobs badly.
type tieBreaker func(arcs []route.Arc, to *graph.End, count []int64) []route.Arc

func (s *site) newTieBreaker() tieBreaker {
	spread, listed := s.hints.Spread, s.hints.Order.Positions()
	random := rand.New(rand.NewPCG(uint64(spread.Seed), 0))
	var order []route.Arc
	return func(arcs []route.Arc, to *graph.End, count []int64) []route.Arc {
		scatters := spread.Seed != 0
		if scatters && spread.SpareListed {
			_, isListed := listed[to.GUID]
			scatters = !isListed
		}
		switch {
		case scatters:
			order = append(order[:0], arcs...)
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			return order
		case spread.Shift:
			rounds := count[slices.MinFunc(arcs, func(a, b route.Arc) int { return cmp.Compare(count[a.Channel], count[b.Channel]) }).Channel]
			start := int(rounds) % len(arcs)
			order = append(append(order[:0], arcs[start:]...), arcs[:start]...)
			return order
		default:
			return arcs
		}
	}
}

// isBalanced reports whether the routes to an End count as load.
func (s *site) isBalanced(to *graph.End) bool {
	return to.Kind == graph.Host || to.Kind == graph.SwitchAgent && s.hints.Spread.CountSwitches
}
