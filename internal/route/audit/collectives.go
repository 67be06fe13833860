package audit

import (
	"math/bits"
	"math/rand/v2"

	"weft/internal/route/graph"
)

// steps is how many a pattern with random partners takes.
const steps = 24

// Collectives are a job's pace in each pattern. A job moves in step, so a step takes as long
// as the most weighted flows, of any job, on a channel that it uses. 1 is no contention, and
// a job that loses a flow has 0.
type Collectives struct {
	// Ring has rank i send to i+1, AllToAll to i+k, and Halving to i xor a power of two.
	Ring, AllToAll, Halving float64
}

func (c *Collectives) add(other Collectives, weight float64) {
	c.Ring += weight * other.Ring
	c.AllToAll += weight * other.AllToAll
	c.Halving += weight * other.Halving
}

// ScoreJobs runs all jobs of a placement at once. It gives the mean over the placements, in each
// of which jobs count by their machines, and each job's own pace. With no job the mean is 1.
func ScoreJobs(g *graph.Graph, t graph.Tables, placements [][]graph.Job) (mean Collectives, each [][]Collectives) {
	if len(placements) == 0 {
		return Collectives{1, 1, 1}, nil
	}
	r := jobRun{g: g, traffic: newTraffic(g, t), random: rand.New(rand.NewPCG(1, 2))}
	var sum Collectives
	for _, jobs := range placements {
		rings, shifts, halvings := r.paces(jobs, 1, r.ring), r.paces(jobs, steps, r.allToAll), r.paces(jobs, steps, r.halving)
		paces, machines := make([]Collectives, len(jobs)), 0
		for _, job := range jobs {
			machines += len(job)
		}
		for i, job := range jobs {
			paces[i] = Collectives{Ring: rings[i], AllToAll: shifts[i], Halving: halvings[i]}
			sum.add(paces[i], float64(len(job))/float64(machines))
		}
		each = append(each, paces)
	}
	count := float64(len(placements))
	return Collectives{sum.Ring / count, sum.AllToAll / count, sum.Halving / count}, each
}

type jobRun struct {
	*traffic
	g      *graph.Graph
	random *rand.Rand
}

// pattern draws the partners of one step. A rank whose partner is past the last sends nothing.
type pattern func(ranks int) (partner func(rank int) int)

func (jobRun) ring(ranks int) func(int) int {
	return func(rank int) int { return (rank + 1) % ranks }
}

func (r jobRun) allToAll(ranks int) func(int) int {
	shift := 1 + r.random.IntN(ranks-1)
	return func(rank int) int { return (rank + shift) % ranks }
}

func (r jobRun) halving(ranks int) func(int) int {
	bit := 1 << r.random.IntN(bits.Len(uint(ranks-1)))
	return func(rank int) int { return rank ^ bit }
}

func (r jobRun) paces(jobs []graph.Job, steps int, draw pattern) []float64 {
	costs, flows, lost := make([]float64, len(jobs)), make([]int, len(jobs)), make([]bool, len(jobs))
	for range steps {
		for i, job := range jobs {
			flows[i] = r.send(job, draw(len(job)))
		}
		slowdowns := r.run()
		for i, count := range flows {
			slowest := float32(1)
			for _, slowdown := range slowdowns[:count] {
				slowest, lost[i] = max(slowest, slowdown), lost[i] || slowdown == 0
			}
			costs[i], slowdowns = costs[i]+float64(slowest), slowdowns[count:]
		}
	}
	paces := make([]float64, len(jobs))
	for i, cost := range costs {
		if !lost[i] {
			paces[i] = float64(steps) / cost
		}
	}
	return paces
}

// send adds a flow on each rail that both partners have.
func (r jobRun) send(job graph.Job, partner func(int) int) (flows int) {
	for rank, from := range job {
		if other := partner(rank); other < len(job) {
			for rail := range min(len(from), len(job[other])) {
				if to := job[other]; from[rail] != graph.NoEnd && to[rail] != graph.NoEnd {
					r.add(&r.g.Ends[from[rail]], &r.g.Ends[to[rail]])
					flows++
				}
			}
		}
	}
	return flows
}
