package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// mostRails bounds the leaves that one machine is taken to be cabled to.
const mostRails = 8

// haveRails reports whether most leaves that lack hosts lack the same as a neighbour, as when a machine with a rail on each is missing.
// A leaf lacks hosts if it has a gap, or fewer than full.
func haveRails(piles [][]card, full int) bool {
	var lacking, alike int
	for i, pile := range piles[1:] {
		if lacks(pile, full) {
			if lacking++; areAlike(pile, piles[i]) {
				alike++
			}
		}
	}
	return alike > 0 && 3*alike >= lacking
}

func lacks(pile []card, full int) bool {
	return pile[len(pile)-1].place >= len(pile) || len(pile) < full
}

func areAlike(a, b []card) bool {
	return slices.EqualFunc(a, b, func(a, b card) bool { return a.place == b.place })
}

// railSets cuts the leaves into the runs that seem to have a rail each of the same machines.
// Those that lack hosts show how long a run is. Without such a sign, each leaf stands alone.
func railSets(piles [][]card) [][][]card {
	full, rails := usualSize(piles), 1
	var lengths []int
	for _, run := range alikeRuns(piles, len(piles)) {
		if lacks(run[0], full) {
			lengths = append(lengths, slices.Repeat([]int{len(run)}, len(run))...)
		}
	}
	if length := median(lengths); length > 2 || length == 2 && len(lengths) >= 8 {
		rails = min(length, mostRails)
	}
	return alikeRuns(piles, rails)
}

// usualSize is the number of cards on a switch that is likely to lack none.
func usualSize(piles [][]card) int {
	sizes := make([]int, len(piles))
	for i, pile := range piles {
		sizes[i] = len(pile)
	}
	slices.Sort(sizes)
	return sizes[3*len(sizes)/4]
}

func alikeRuns(piles [][]card, longest int) (runs [][][]card) {
	for from, i := 0, 1; i <= len(piles); i++ {
		if i == len(piles) || i-from == longest || !areAlike(piles[from], piles[i]) {
			runs, from = append(runs, piles[from:i]), i
		}
	}
	return runs
}

// haveRailsApart reports whether leaves that lack hosts lack the same as the one some
// fixed number further on far more often than by chance, as when each rail has its own pods.
func haveRailsApart(piles [][]card) bool {
	// Fewer leaves could stand out by luck.
	const enough = 8
	full, counts := usualSize(piles), make([]int, len(piles)/2)
	for i, pile := range piles {
		if i == 0 || !lacks(pile, full) || areAlike(pile, piles[i-1]) {
			continue
		}
		for j := range counts {
			if areAlike(pile, piles[(i+1+j)%len(piles)]) {
				counts[j]++
			}
		}
	}
	usual := median(counts)
	return slices.ContainsFunc(counts, func(count int) bool { return count >= enough+3*usual })
}

// guessMachines lists the likely machines along a tour, each with its rails. It is nil if jobs are unlikely to follow the tour.
func (n *network) guessMachines(tour []graph.SwitchID) (machines []machine) {
	places, piles := n.hostPlaces(), make([][]card, len(tour))
	for i, at := range tour {
		for _, host := range n.Hosts[at] {
			piles[i] = append(piles[i], card{at: at, place: places[n.First[at]+route.Channel(host.Port)]})
		}
	}
	if haveRailsApart(piles) {
		return nil
	}
	for _, set := range railSets(piles) {
		for i := range set[0] {
			var rails machine
			for _, pile := range set {
				rails = append(rails, n.Hosts[pile[0].at][i])
			}
			machines = append(machines, rails)
		}
	}
	return machines
}
