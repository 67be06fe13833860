package audit

import (
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
	"weft/test/judge"
)

type turn struct{ in, out routetest.Channel }

// findings is all that is wrong with some tables, found by tracing each pair by itself.
type findings struct {
	loops, cutOff map[ib.LID]bool
	turns         map[turn]bool
}

func isRequired(g *graph.Graph, from, to graph.End) bool {
	manager := g.Ends[g.Manager]
	return from != to && (from == manager || to == manager || from.Kind == graph.Host && to.Kind == graph.Host)
}

func examine(g *graph.Graph, t graph.Tables) findings {
	f := findings{loops: map[ib.LID]bool{}, cutOff: map[ib.LID]bool{}, turns: map[turn]bool{}}
	for _, from := range g.Ends {
		for _, to := range g.Ends {
			for _, lid := range routetest.LIDs(to) {
				path, outcome := routetest.Trace(g, t, from.Switch, to, lid)
				if outcome == routetest.Looped {
					f.loops[lid] = true
				} else if outcome == routetest.Dropped && isRequired(g, from, to) {
					f.cutOff[lid] = true
				}
				for i := 1; i < len(path); i++ {
					f.turns[turn{path[i-1], path[i]}] = true
				}
			}
		}
	}
	return f
}

func (f findings) faultyLIDs() []ib.LID {
	return slices.AppendSeq(slices.Collect(maps.Keys(f.loops)), maps.Keys(f.cutOff))
}

func (f findings) hasCreditLoop() bool {
	waits := map[[2]routetest.Channel]bool{}
	for t := range f.turns {
		waits[[2]routetest.Channel{t.in, t.out}] = true
	}
	return judge.HasCycle(waits)
}
