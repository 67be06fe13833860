package jobs

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"weft/internal/route/graph"
)

const (
	// Smallest is the least size of a job that is drawn.
	Smallest = 8
	// draws is how often jobs are placed, up to drawHosts hosts. Larger fabrics vary less, and get fewer.
	draws, drawHosts = 24, 4096
)

// Place makes seeded placements, three of each draw: the largest job alone, all jobs, and
// all jobs scattered. Fewer than two smallest jobs' machines are one job, and one machine is none.
func Place(machines []graph.Machine) (placements [][]graph.Job) {
	switch {
	case len(machines) < 2:
		return nil
	case len(machines) < 2*Smallest:
		return [][]graph.Job{{machines}}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range min(max(draws*drawHosts/(len(machines)*len(machines[0])), 2), draws) {
		start, sizes := DrawSizes(len(machines), random)
		order := make([]int, len(machines))
		for i := range order {
			order[i] = i
		}
		packed := cut(machines, order[start:], sizes)
		for range len(machines) / 10 {
			i, j := random.IntN(len(order)), random.IntN(len(order))
			order[i], order[j] = order[j], order[i]
		}
		largest := packed[slices.Index(sizes, slices.Max(sizes))]
		placements = append(placements, []graph.Job{largest}, packed, cut(machines, order[start:], sizes))
	}
	return placements
}

// DrawSizes fills the machines from a start with jobs of 8, 16, 32 and so on, up to half of all.
func DrawSizes(machines int, random *rand.Rand) (start int, sizes []int) {
	start = random.IntN(Smallest)
	for left := machines - start; left >= Smallest; left -= sizes[len(sizes)-1] {
		sizes = append(sizes, Smallest<<random.IntN(bits.Len(uint(min(left, machines/2)/Smallest))))
	}
	return start, sizes
}

// cut ranks each job's machines by name, as a scheduler does.
func cut(machines []graph.Machine, order, sizes []int) []graph.Job {
	jobs := make([]graph.Job, len(sizes))
	for i, size := range sizes {
		for _, m := range slices.Sorted(slices.Values(order[:size])) {
			jobs[i] = append(jobs[i], machines[m])
		}
		order = order[size:]
	}
	return jobs
}
