package auto

import (
	"slices"

	"weft/internal/route/jobs"
)

// The layouts of jobs.
const (
	largestAlone = iota
	packed
	scattered
	layouts
)

// place fills the machines from a start with jobs of random sizes. It may reorder them in place, which spoils the jobs of the last call.
func (t *trial) place() (start int, placed []job) {
	if t.doubt != nil {
		t.doubt.draw(t.machines, t.random)
	}
	start, sizes := jobs.DrawSizes(len(t.machines), t.random)
	left := t.machines[start:]
	for _, size := range sizes {
		placed, left = append(placed, left[:size]), left[size:]
	}
	return start, placed
}

func largest(placed []job) job {
	return slices.MaxFunc(placed, func(a, b job) int { return len(a) - len(b) })
}

func (t *trial) layOut(layout int) []job {
	start, placed := t.place()
	switch layout {
	case largestAlone:
		return []job{largest(placed)}
	case scattered:
		return t.scatter(start, placed)
	default:
		return placed
	}
}

// scatter swaps a tenth as many pairs as there are machines. Each job stays in order.
func (t *trial) scatter(start int, placed []job) []job {
	const idle = -1
	owners, moved := slices.Repeat([]int{idle}, len(t.machines)), make([]job, len(placed))
	for i, ranks := range placed {
		for rank := range ranks {
			owners[start+rank] = i
		}
		start, moved[i] = start+len(ranks), make(job, 0, len(ranks))
	}
	for range len(owners) / 10 {
		i, j := t.random.IntN(len(owners)), t.random.IntN(len(owners))
		owners[i], owners[j] = owners[j], owners[i]
	}
	for i, owner := range owners {
		if owner != idle {
			moved[owner] = append(moved[owner], t.machines[i])
		}
	}
	return moved
}
