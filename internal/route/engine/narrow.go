package engine

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// original is a routing as a named engine made it, and the graph that it was given.
type original struct {
	g *graph.Graph
	graph.Routing
}

// Narrow is a named engine's result for a graph with the same cables, and only ports that the engine
// has routed. So a host that reboots moves no route and changes no SL. It reports false for any other graph.
func (r *Result) Narrow(g *graph.Graph) (Result, bool) {
	if r.original == nil || !slices.EqualFunc(g.Switches, r.original.g.Switches, func(a, b graph.Switch) bool {
		return a.GUID == b.GUID && slices.Equal(a.Links, b.Links)
	}) {
		return Result{}, false
	}
	present := make(map[graph.End]int, len(g.Ends))
	for i, end := range g.Ends {
		present[end] = i
	}
	absent := slices.DeleteFunc(slices.Clone(r.original.g.Ends), func(end graph.End) bool { _, ok := present[end]; return ok })
	if len(g.Ends)+len(absent) != len(r.original.g.Ends) {
		return Result{}, false
	}
	next := *r
	next.Tables, next.HostOrder = withoutEnds(r.original.Tables, absent, g.TopLID()), nil
	for _, was := range r.original.HostOrder {
		if i, ok := present[r.original.g.Ends[was]]; ok {
			next.HostOrder = append(next.HostOrder, i)
		}
	}
	var err error
	next.Proof, err = audit.ProveRouting(g, next.Routing)
	// The alarm of a credit loop stands: the hosts that made it are expected back.
	return next, err == nil || next.Proof != nil && r.Loop != nil
}

func withoutEnds(tables graph.Tables, absent []graph.End, top ib.LID) graph.Tables {
	narrowed := make(graph.Tables, len(tables))
	for at, row := range tables {
		row = slices.Clone(row)
		for _, end := range absent {
			for offset := range end.LMC.Count() {
				row[int(end.LID)+offset] = ib.NoRoute
			}
		}
		narrowed[at] = row[:int(top)+1]
	}
	return narrowed
}
