package jobroute

import (
	"math/bits"
	"slices"

	"weft/internal/route/graph"
)

// A job with more flows in all steps of all-to-all, or more routes for them, has only its ring routed.
// To route halving without all-to-all in view would slow that.
const maxFlows, maxRoutes = 1 << 21, 1 << 18

// work is a job that is being routed.
type work struct {
	*laid
	ranks graph.Job
	ports []port
	// The steps of halving come first, and then those of all-to-all.
	halvings, shifts int
	// sources has each port's, once they have been asked for.
	sources [][]source
	// slot is scratch space for finding a switch's source.
	slot []int32
	// routes and broken count those that were carried over, and those of them that no longer work.
	routes, broken int
	// repaired has the ports whose ring's route has changed in that.
	repaired []int
	// isNew asks for a full search, and isTouched for a look at the ring.
	isNew, isTouched bool
}

type port struct{ rank, rail int }

// source is the flows from one switch to one port. No two of a port's flows are in the same step.
type source struct {
	at     graph.SwitchID
	isRing bool
	// steps is in rising order, and starts with so many halvings.
	steps    []uint16
	halvings int
}

func (r *router) newWork(job Job, ranks graph.Job) *work {
	w := &work{laid: &laid{Job: job}, ranks: ranks, slot: r.slot}
	var switches []graph.SwitchID
	for rank, machine := range ranks {
		for rail, end := range machine {
			w.ports, w.ends = append(w.ports, port{rank, rail}), append(w.ends, graph.End{})
			if end != graph.NoEnd {
				w.ends[len(w.ends)-1], switches = r.Ends[end], append(switches, r.Ends[end].Switch)
			}
		}
	}
	slices.Sort(switches)
	if len(ranks)*len(w.ports) <= maxFlows && min(len(ranks), len(slices.Compact(switches)))*len(w.ports) <= maxRoutes {
		w.shifts = max(len(ranks)-1, 0)
		w.halvings = bits.Len(uint(w.shifts))
	}
	w.now, w.sources = forest{r.numbering, make([]tree, len(w.ports))}, make([][]source, len(w.ports))
	return w
}

func (w *work) isPresent(i int) bool { return w.ranks[w.ports[i].rank][w.ports[i].rail] != graph.NoEnd }

// sourcesOf lists the other switches that send to a port: the ring's first, and then by falling number of flows.
func (w *work) sourcesOf(g *graph.Graph, i int) []source {
	if w.sources[i] != nil || !w.isPresent(i) {
		return w.sources[i]
	}
	to, count, sources := w.ports[i], len(w.ranks), []source{}
	sender := func(rank int) *source {
		if rank >= count || to.rail >= len(w.ranks[rank]) || w.ranks[rank][to.rail] == graph.NoEnd {
			return nil
		}
		at := g.Ends[w.ranks[rank][to.rail]].Switch
		if at == w.ends[i].Switch {
			return nil
		}
		if int(w.slot[at]) >= len(sources) || sources[w.slot[at]].at != at {
			w.slot[at], sources = int32(len(sources)), append(sources, source{at: at})
		}
		return &sources[w.slot[at]]
	}
	if s := sender((to.rank + count - 1) % count); s != nil {
		s.isRing = true
	}
	for bit := range w.halvings {
		if s := sender(to.rank ^ 1<<bit); s != nil {
			s.steps, s.halvings = append(s.steps, uint16(bit)), s.halvings+1
		}
	}
	for shift := range w.shifts {
		if s := sender((to.rank + count - 1 - shift) % count); s != nil {
			s.steps = append(s.steps, uint16(w.halvings+shift))
		}
	}
	rest := sources
	if len(rest) > 0 && rest[0].isRing {
		rest = rest[1:]
	}
	slices.SortStableFunc(rest, func(a, b source) int { return len(b.steps) - len(a.steps) })
	w.sources[i] = sources
	return sources
}
