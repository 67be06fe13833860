// Package jobroute lays the routes of running jobs over auto's, so that their flows share few channels. It does no I/O.
//
// Tables go by destination, so a job owns the entries for its ports' base LIDs, and no others. It pins those on
// its own routes, and the rest stay as the base routing has them. Together they keep to that routing's order.
package jobroute

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Job is what the scheduler has placed. Nobody changes it.
type Job struct {
	Name string
	// Machines are in order of rank. Each has the port GUID of each rail.
	Machines [][]ib.GUID
}

// Equal reports whether both have the same name, and the same ports in the same places.
func (j Job) Equal(other Job) bool {
	return j.Name == other.Name && slices.EqualFunc(j.Machines, other.Machines, slices.Equal)
}

// Find gives each job's machines in g. A port that is absent, is no host's, or is in an earlier job is graph.NoEnd.
func Find(g *graph.Graph, jobs []Job) []graph.Job {
	found, taken := make([]graph.Job, len(jobs)), make([]bool, len(g.Ends))
	for i, job := range jobs {
		for _, guids := range job.Machines {
			machine := make(graph.Machine, len(guids))
			for rail, guid := range guids {
				end, ok := slices.BinarySearchFunc(g.Ends, guid, func(e graph.End, guid ib.GUID) int { return cmp.Compare(e.GUID, guid) })
				if machine[rail] = graph.NoEnd; ok && g.Ends[end].Kind == graph.Host && !taken[end] {
					machine[rail], taken[end] = end, true
				}
			}
			found[i] = append(found[i], machine)
		}
	}
	return found
}

// Layout is a base routing with the jobs' routes in it. It never changes.
type Layout struct {
	Tables graph.Tables

	net  *network
	base graph.Tables
	jobs []*laid
}

// laid is one job's part of a Layout.
type laid struct {
	Job
	// ends has a copy of the End of each port, machine by machine. That of an absent one is zero.
	ends []graph.End
	// now is in the tables. home is what the last full search made, and routes go back to it when cables and hosts return.
	now, home forest
	// footprint is nil until a search for another job needs it.
	footprint []use
}

// Lay routes the jobs over base, which has an Order and a route from every switch to every End.
//
// A job that previous has too keeps the routes that still work. The others are searched for in
// turn, around those before them. previous may be nil, and so is the result if there are no jobs.
func Lay(g *graph.Graph, base graph.Routing, jobs []Job, previous *Layout) *Layout {
	if len(jobs) == 0 {
		return nil
	}
	r, standing := newRouter(g, base, previous), map[string]*laid{}
	if previous != nil {
		for _, job := range previous.jobs {
			standing[job.Name] = job
		}
	}
	change := r.compare(previous)
	return r.lay(jobs, previous, change.lost, func(w *work) {
		if was := standing[w.Name]; was != nil && was.Equal(w.Job) {
			r.carryOver(w, was, change)
		} else {
			r.begin(w)
		}
	})
}

// Adopt is Lay for a new manager. The jobs keep those routes in held, which may be anything, that work and keep to the order.
func Adopt(g *graph.Graph, base graph.Routing, jobs []Job, held graph.Tables) *Layout {
	if len(jobs) == 0 {
		return nil
	}
	r := newRouter(g, base, nil)
	return r.lay(jobs, nil, false, func(w *work) { r.adopt(w, held) })
}

// Has reports whether the job's routes are laid. l may be nil.
func (l *Layout) Has(job Job) bool {
	return l != nil && slices.ContainsFunc(l.jobs, func(has *laid) bool { return has.Equal(job) })
}

// IsFor reports whether just these jobs are laid. l may be nil.
func (l *Layout) IsFor(jobs []Job) bool {
	if l == nil {
		return len(jobs) == 0
	}
	return slices.EqualFunc(l.jobs, jobs, (*laid).Equal)
}

// Entries are those of held, which may be anything, that the jobs' routes take.
func Entries(g *graph.Graph, jobs []Job, held graph.Tables) (entries []graph.Entry) {
	if len(jobs) == 0 {
		return nil
	}
	r := newRouter(g, graph.Routing{}, nil)
	// visited has the last LID that was followed through each switch.
	visited := make([]ib.LID, len(g.Switches))
	for j, ranks := range Find(g, jobs) {
		w := r.newWork(jobs[j], ranks)
		for i, to := range w.ends {
			exitOf := r.exitsIn(held, to.LID)
			for _, s := range w.sourcesOf(g, i) {
				for at := s.at; visited[at] != to.LID && exitOf(at) != noChannel; at = r.Peer[exitOf(at)] {
					visited[at], entries = to.LID, append(entries, graph.Entry{Switch: at, LID: to.LID})
				}
			}
		}
	}
	return entries
}

// fill makes the tables. Rows are shared with the base, or else with previous, where they are the same.
func (l *Layout) fill(previous *Layout) {
	l.Tables = slices.Clone(l.base)
	isOwn := make([]bool, len(l.base))
	for _, job := range l.jobs {
		for i, t := range job.now.trees {
			for _, c := range t.channels {
				at, lid := l.net.from[c], job.ends[i].LID
				if l.Tables[at][lid] == l.net.Port(at, c) {
					continue
				}
				if !isOwn[at] {
					l.Tables[at], isOwn[at] = slices.Clone(l.Tables[at]), true
				}
				l.Tables[at][lid] = l.net.Port(at, c)
			}
		}
	}
	for at := 0; previous != nil && at < min(len(isOwn), len(previous.Tables)); at++ {
		if isOwn[at] && slices.Equal(l.Tables[at], previous.Tables[at]) {
			l.Tables[at] = previous.Tables[at]
		}
	}
}
