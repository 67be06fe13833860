package auto

import (
	"math/bits"
	"slices"
)

// The layouts of jobs.
const (
	largestAlone = iota
	packed
	scattered
	layouts
)

// place fills the machines from a start with jobs whose sizes are powers of two, up to half of all.
func (t *trial) place() (start int, jobs []job) {
	start = t.random.IntN(smallestJob)
	for left := t.machines[start:]; len(left) >= smallestJob; {
		size := smallestJob << t.random.IntN(bits.Len(uint(min(len(left), len(t.machines)/2)/smallestJob)))
		jobs, left = append(jobs, left[:size]), left[size:]
	}
	return start, jobs
}

func largest(jobs []job) job {
	return slices.MaxFunc(jobs, func(a, b job) int { return len(a) - len(b) })
}

func (t *trial) layOut(layout int) []job {
	start, jobs := t.place()
	switch layout {
	case largestAlone:
		return []job{largest(jobs)}
	case scattered:
		return t.scatter(start, jobs)
	default:
		return jobs
	}
}

// scatter swaps a tenth as many pairs as there are machines. Each job stays in order.
func (t *trial) scatter(start int, jobs []job) []job {
	const idle = -1
	owners, moved := slices.Repeat([]int{idle}, len(t.machines)), make([]job, len(jobs))
	for i, ranks := range jobs {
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
