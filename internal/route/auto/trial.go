package auto

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// The patterns of a trial.
const (
	rings = iota
	shifts
	halvings
	permutations
	patterns
)

// marks are the mean pace in each pattern, of which fullPace is no contention.
type marks [patterns]int64

// gainOver sums, in thousandths, how much better the marks are than some others, each times its stake.
func (m marks) gainOver(before, stakes marks) (gain int64) {
	for pattern, stake := range stakes {
		gain += stake * 1000 * (m[pattern] - before[pattern]) / max(before[pattern], 1)
	}
	return gain
}

const (
	fullPace = 1 << 16
	// A trial places jobs often enough to fill trialHosts, within bounds, as small fabrics vary most.
	trialHosts, leastPlacements, mostPlacements = 16_000, 48, 128
	// Each job takes so many steps of a pattern.
	trialSteps = 3
)

// machine has a port for each rail, and job a machine for each rank.
type (
	machine []*graph.End
	job     []machine
)

// trial runs jobs on runs of machines, mostly in the host order. All tables meet the same flows, so few are needed to rank them.
type trial struct {
	*network
	machines []machine
	hosts    []*graph.End
	// doubt, unless it is nil, reorders the machines for each placement.
	doubt *doubt
	// weight is what a flow adds to a channel's load, and hostWeight the load that slows no flow.
	weight     []int32
	hostWeight int32

	tables graph.Tables
	random *rand.Rand
	load   []int32
	// taken lists the channels of a step's flows, and ends says where those of each job end.
	taken []route.Channel
	ends  []int
}

func newTrial(n *network, machines []machine) *trial {
	t := &trial{network: n, machines: machines, hosts: slices.Concat(machines...), load: make([]int32, len(n.Peer))}
	t.weight, t.hostWeight = linkWeights(n)
	return t
}

func (t *trial) run(tables graph.Tables) (m marks) {
	t.tables, t.random = tables, rand.New(rand.NewPCG(0, 0))
	partners, placements := slices.Clone(t.hosts), min(max(trialHosts/len(t.hosts), leastPlacements), mostPlacements)
	for range placements {
		_, jobs := t.place()
		for _, running := range [][]job{jobs, {largest(jobs)}} {
			m[rings] += t.pace(running, rings, 1) / 2
			m[shifts] += t.pace(running, shifts, trialSteps) / 2
			m[halvings] += t.pace(running, halvings, trialSteps) / 2
		}
		shuffle(partners, t.random)
		m[permutations] += t.bandwidth(partners)
	}
	for pattern := range m {
		m[pattern] /= int64(placements)
	}
	return m
}

// pace weighs the jobs by their sizes. A step takes as long as its slowest flow.
func (t *trial) pace(jobs []job, pattern int, steps int64) int64 {
	costs := make([]int64, len(jobs))
	for range steps {
		for _, ranks := range jobs {
			for from, to := range t.partners(ranks, pattern) {
				t.send(from, to)
			}
			t.ends = append(t.ends, len(t.taken))
		}
		t.settle(func(i int, load int32) { costs[i] += int64(load) })
	}
	var sum, machines int64
	for i, ranks := range jobs {
		sum, machines = sum+int64(len(ranks))*fullPace*steps*int64(t.hostWeight)/costs[i], machines+int64(len(ranks))
	}
	return sum / machines
}

// partners draws a step, and yields the ends of its flows.
func (t *trial) partners(ranks job, pattern int) iter.Seq2[*graph.End, *graph.End] {
	shift, bit := 0, 0
	switch pattern {
	case rings:
		shift = 1
	case shifts:
		shift = 1 + t.random.IntN(len(ranks)-1)
	default:
		bit = 1 << t.random.IntN(bits.Len(uint(len(ranks)-1)))
	}
	return func(yield func(from, to *graph.End) bool) {
		for rank, from := range ranks {
			to := ranks[((rank+shift)^bit)&(len(ranks)-1)]
			for rail := range min(len(from), len(to)) {
				if !yield(from[rail], to[rail]) {
					return
				}
			}
		}
	}
}

// bandwidth takes each flow for a job of its own.
func (t *trial) bandwidth(partners []*graph.End) (sum int64) {
	for i, from := range t.hosts {
		t.send(from, partners[i])
		t.ends = append(t.ends, len(t.taken))
	}
	t.settle(func(_ int, load int32) { sum += fullPace * int64(t.hostWeight) / int64(load) })
	return sum / int64(len(partners))
}

func (t *trial) send(from, to *graph.End) {
	for at := from.Switch; at != to.Switch; {
		c := t.First[at] + route.Channel(t.tables[at][to.LID])
		t.load[c] += t.weight[c]
		t.taken, at = append(t.taken, c), t.Peer[c]
	}
}

// settle ends a step, and reports the load on the busiest channel of each job.
func (t *trial) settle(report func(i int, load int32)) {
	from := 0
	for i, end := range t.ends {
		most := t.hostWeight
		for _, c := range t.taken[from:end] {
			most = max(most, t.load[c])
		}
		report(i, most)
		from = end
	}
	clear(t.load)
	t.taken, t.ends = t.taken[:0], t.ends[:0]
}
