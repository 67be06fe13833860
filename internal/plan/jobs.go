package plan

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/policy/intent"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobroute"
)

// JobsOf has the stored jobs, oldest first.
func JobsOf(state intent.State) (jobs []jobroute.Job) {
	for _, name := range state.JobNames() {
		jobs = append(jobs, jobroute.Job{Name: name, Machines: state.Jobs[name].Machines})
	}
	return jobs
}

// layJobs puts the jobs' routes into auto's tables, which have been proved, and proves the result.
func (r *Routes) layJobs(f *fabric.Fabric, jobs []jobroute.Job, previous *Routes) (err error) {
	if r.isHeld {
		jobs = nil
	}
	switch {
	case previous != nil && r.auto == previous.auto && r.jobs.IsFor(jobs):
		return nil
	case previous.CanRepair():
		r.jobs = jobroute.Lay(r.Graph, r.auto.Routing, jobs, previous.jobs)
	case previous == nil && r.Origin == Kept:
		r.jobs = jobroute.Adopt(r.Graph, r.auto.Routing, jobs, r.heldByEnds(f))
	default:
		r.jobs = jobroute.Lay(r.Graph, r.auto.Routing, jobs, nil)
	}
	if r.Tables, r.Proof = r.auto.Tables, r.autoProof; r.jobs == nil {
		return nil
	}
	r.Tables = r.jobs.Tables
	if r.Proof, err = r.autoProof.Amend(r.auto.Tables, r.Graph, r.Routing); err != nil {
		return fmt.Errorf("with the jobs' routes: %w", err)
	}
	return nil
}

// WhyNoJobs is nil if jobs get routes of their own.
func (r *Routes) WhyNoJobs() error {
	switch {
	case r.auto == nil:
		return fmt.Errorf("the routing engine %s is obeyed, and only auto routes for jobs", r.Engine)
	case r.isHeld:
		return errors.New("a switch still routes adaptively, so routes are only repaired")
	default:
		return nil
	}
}

// CheckJobs says of each job why its routes are not in force on f, or nil.
func (r *Routes) CheckJobs(f *fabric.Fabric, jobs []jobroute.Job) []error {
	faults, held := make([]error, len(jobs)), HeldTables(f, r.Routable)
	// lagging has, for each LID that one has not confirmed, such a switch.
	lagging := map[int]int{}
	for at, row := range r.LFTs {
		for lid := range graph.Changes(row, held[at]) {
			lagging[int(lid)] = at
		}
	}
	for i, job := range jobroute.Find(r.Graph, jobs) {
		if faults[i] = r.WhyNoJobs(); faults[i] == nil && !r.jobs.Has(jobs[i]) {
			faults[i] = errors.New("there are no sound routes for it; the alarms say why")
		}
		for _, end := range slices.Concat(job...) {
			if faults[i] != nil || end == graph.NoEnd {
				continue
			}
			if at, lags := lagging[int(r.Graph.Ends[end].LID)]; lags {
				faults[i] = fmt.Errorf("%s has not taken its routes; the alarms say why", r.Graph.Switches[at].Description)
			}
		}
	}
	return faults
}

// ScoreJobs runs all jobs at once on the tables that the switches of f have confirmed. One with fewer than two machines there has no score.
func (r *Routes) ScoreJobs(f *fabric.Fabric, jobs []jobroute.Job) []*audit.Collectives {
	found, scores := jobroute.Find(r.Graph, jobs), make([]*audit.Collectives, len(jobs))
	_, each := audit.ScoreJobs(r.Graph, HeldTables(f, r.Routable), [][]graph.Job{found})
	isPresent := func(end int) bool { return end != graph.NoEnd }
	isAbsent := func(m graph.Machine) bool { return !slices.ContainsFunc(m, isPresent) }
	for i, job := range found {
		if len(slices.DeleteFunc(job, isAbsent)) >= 2 {
			scores[i] = &each[0][i]
		}
	}
	return scores
}

// AreFor reports whether f has the routes' switches in the same places. It may not, after a sweep that found no sound routes.
func (r *Routes) AreFor(f *fabric.Fabric) bool {
	for at, id := range r.Switches {
		if int(id) >= len(f.Switches) || f.Node(f.Switches[id].Node).Info.NodeGUID != r.Graph.Switches[at].GUID {
			return false
		}
	}
	return true
}
