package repair_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/jobroute"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

// schedule is the jobs of a history, and their routes.
type schedule struct {
	jobs    []jobroute.Job
	layout  *jobroute.Layout
	started int
}

// change ends a job, or starts one on hosts in any order, with one or two rails each.
func (s *schedule) change(g *graph.Graph, random *rand.Rand) {
	var free []ib.GUID
	for _, end := range routetest.Hosts(g) {
		if !slices.Contains(lidsOf(g, s.jobs), end.LID) {
			free = append(free, end.GUID)
		}
	}
	if len(s.jobs) > 0 && (len(free) < 3 || random.IntN(4) == 0) {
		i := random.IntN(len(s.jobs))
		s.jobs = slices.Delete(slices.Clone(s.jobs), i, i+1)
	} else if len(free) >= 3 {
		random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
		machines := slices.Chunk(free[:3+random.IntN(len(free)-2)], 1+random.IntN(2))
		s.jobs, s.started = append(s.jobs, jobroute.Job{Name: fmt.Sprint(s.started), Machines: slices.Collect(machines)}), s.started+1
	}
}

func (s *schedule) tables(p *repair.Plan) graph.Tables {
	if s.layout == nil {
		return p.Tables
	}
	return s.layout.Tables
}

func (s *schedule) adopt(g *graph.Graph, held graph.Tables) *repair.Plan {
	p, _ := repair.Adopt(g, held, jobroute.Entries(g, s.jobs, held)...)
	return p
}

// lay is p with the jobs' routes.
func (s *schedule) lay(p *repair.Plan, held graph.Tables, isNewManager bool) *repair.Plan {
	if isNewManager {
		s.layout = jobroute.Adopt(p.Graph, p.Routing, s.jobs, held)
	} else {
		s.layout = jobroute.Lay(p.Graph, p.Routing, s.jobs, s.layout)
	}
	laid := *p
	laid.Tables = s.tables(p)
	return &laid
}

func (s *schedule) checkOwners(p *repair.Plan) error {
	owned := lidsOf(p.Graph, s.jobs)
	for at, row := range s.tables(p) {
		for lid := range graph.Changes(row, p.Tables[at]) {
			if !slices.Contains(owned, lid) {
				return fmt.Errorf("LID %d is no job's, and has moved on switch %d", lid, at)
			}
		}
	}
	return nil
}

func lidsOf(g *graph.Graph, jobs []jobroute.Job) (lids []ib.LID) {
	for _, job := range jobs {
		lids = append(lids, routetest.BaseLIDs(g, slices.Concat(job.Machines...))...)
	}
	return lids
}
