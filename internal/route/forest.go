package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// forest holds a tree for each LID: the tables, transposed so that a tree is contiguous.
type forest struct {
	switches, lids int
	ports          []ib.PortNum
}

func newForest(g *graph.Graph) *forest {
	f := &forest{switches: len(g.Switches), lids: int(g.TopLID()) + 1}
	f.ports = slices.Repeat([]ib.PortNum{ib.NoRoute}, f.switches*f.lids)
	return f
}

func (f *forest) tree(lid ib.LID) tree { return f.ports[int(lid)*f.switches:][:f.switches] }

func (f *forest) tables() graph.Tables {
	tables := make(graph.Tables, f.switches)
	for at := range tables {
		tables[at] = make([]ib.PortNum, f.lids)
	}
	// A few trees at a time stay in the cache.
	const batch = 64
	for start := 0; start < f.lids; start += batch {
		for at, row := range tables {
			for lid := start; lid < min(start+batch, f.lids); lid++ {
				row[lid] = f.ports[lid*f.switches+at]
			}
		}
	}
	return tables
}
