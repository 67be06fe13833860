package opensm

import (
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// FromTables takes a dump's rows, by switch. Where the dump names the owners
// of its LIDs, a port keeps its routes although its LID has changed.
func FromTables(g *graph.Graph, rows map[ib.GUID][]ib.PortNum, owners map[ib.LID]ib.GUID) (graph.Routing, error) {
	s, trees, dumped := newSite(g, &inputs.Hints{}), route.NewForest(g), dumpedLIDs(g, owners)
	for at, sw := range g.Switches {
		row, ok := rows[sw.GUID]
		if !ok {
			return graph.Routing{}, fmt.Errorf("the file has no table for %s", route.SwitchName(g, graph.SwitchID(at)))
		}
		for _, end := range g.Ends {
			for lid := end.LID; lid < end.LID+ib.LID(end.LMC.Count()); lid++ {
				if was := dumped[lid]; was != 0 && int(was) < len(row) && leadsOn(g, graph.SwitchID(at), row[was], &end) {
					trees.Tree(lid)[at] = row[was]
				}
			}
		}
	}
	return s.routing(trees), nil
}

// leadsOn reports whether a port leads to a switch, or to the End. No other entry is worth writing.
func leadsOn(g *graph.Graph, at graph.SwitchID, port ib.PortNum, to *graph.End) bool {
	links := g.Switches[at].Links
	return at == to.Switch && port == to.Port || int(port) < len(links) && links[port].Peer != graph.NoSwitch
}

// FromMatrix lets each switch take the least used of the ports that a dump of hop counts gives the fewest hops.
func FromMatrix(g *graph.Graph, hints *inputs.Hints, matrix *inputs.Matrix) (graph.Routing, error) {
	s, trees, dumped := newSite(g, hints), route.NewForest(g), dumpedLIDs(g, matrix.Owners)
	known := make([]ib.LID, s.Size())
	for _, end := range g.Ends {
		if end.Kind == graph.SwitchAgent {
			known[end.Switch] = dumped[end.LID]
		}
	}
	s.plant(trees, s.listedFirst(), s.byHopCounts(matrix, known), s.byPortCount())
	return s.routing(trees), nil
}

// byHopCounts allows the ports that the matrix gives the fewest hops to each switch's LID. A switch has
// a route once all of those lead to switches that have one, so counts that go round in a circle give none.
func (s *site) byHopCounts(matrix *inputs.Matrix, lids []ib.LID) turnRule {
	return func(f *fan) {
		waiting := make([]int, s.Size())
		for at, arcs := range s.searched {
			best := matrix.Best(s.Switches[at].GUID, lids[f.target])
			for _, a := range arcs {
				if graph.SwitchID(at) != f.target && best.Has(s.Port(graph.SwitchID(at), a.Channel)) {
					f.next[at], waiting[at] = append(f.next[at], a), waiting[at]+1
				}
			}
		}
		for queue := []graph.SwitchID{f.target}; len(queue) > 0; queue = queue[1:] {
			for _, a := range s.Arcs[queue[0]] {
				if !slices.Contains(f.next[a.To], route.Arc{Channel: s.reverse(queue[0], a), To: queue[0]}) {
					continue
				}
				if waiting[a.To]--; waiting[a.To] == 0 {
					f.inward, queue = append(f.inward, a.To), append(queue, a.To)
				}
			}
		}
	}
}

// dumpedLIDs gives, for each owned LID, the one that a dump knows it by, or 0.
func dumpedLIDs(g *graph.Graph, owners map[ib.LID]ib.GUID) []ib.LID {
	had := map[ib.GUID][]ib.LID{}
	for _, lid := range slices.Sorted(maps.Keys(owners)) {
		had[owners[lid]] = append(had[owners[lid]], lid)
	}
	dumped := make([]ib.LID, int(g.TopLID())+1)
	for _, end := range g.Ends {
		for offset := range end.LMC.Count() {
			lid := end.LID + ib.LID(offset)
			if old := had[end.GUID]; len(old) > 0 {
				dumped[lid] = old[offset%len(old)]
			} else if owners[lid] == 0 {
				dumped[lid] = lid
			}
		}
	}
	return dumped
}
