package plan

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// Routes is a unicast plan that the audit has proved.
type Routes struct {
	Routable
	Tables graph.Tables
	// Adopted says that the routes are those that the switches held.
	Adopted bool
	proof   *audit.Proof
}

// Unicast keeps the routes that the switches hold if they are sound, unless they
// leave idle a cable that new ones would use. With anew, it makes new ones
// regardless. An error is the audit's.
func Unicast(f *fabric.Fabric, r Routable, policy *Policy, anew bool) (Routes, error) {
	engine := policy.Engine
	if engine == nil {
		engine = func(g *graph.Graph) graph.Tables { return route.Auto(g).Tables }
	}
	var fresh graph.Tables
	if !anew {
		held := heldTables(f, r)
		used := exitsOf(held)
		if proof, err := audit.Prove(r.Graph, held); err == nil && !leadsIntoDeadLink(r.Graph, used) {
			idle := idleCables(r.Graph, used)
			if len(idle) > 0 {
				fresh = engine(r.Graph)
			}
			if len(idle) == 0 || isSubset(idle, idleCables(r.Graph, exitsOf(fresh))) {
				return Routes{Routable: r, Tables: held, Adopted: true, proof: proof}, nil
			}
		}
	}
	if fresh == nil {
		fresh = engine(r.Graph)
	}
	proof, err := audit.Prove(r.Graph, fresh)
	if err != nil {
		return Routes{}, err
	}
	return Routes{Routable: r, Tables: fresh, proof: proof}, nil
}

// heldTables is what the switches are known to hold, less the entries for LIDs that nobody owns.
func heldTables(f *fabric.Fabric, r Routable) graph.Tables {
	owned := make([]bool, int(r.Graph.TopLID())+1)
	for _, end := range r.Graph.Ends {
		for i := range end.LMC.Count() {
			owned[int(end.LID)+i] = true
		}
	}
	tables := make(graph.Tables, len(r.Switches))
	row := make([]ib.PortNum, len(owned))
	for i, id := range r.Switches {
		held := &f.Switches[id].Table
		for lid := range row {
			row[lid] = ib.NoRoute
			if owned[lid] {
				row[lid] = held.Lookup(ib.LID(lid))
			}
		}
		if tables[i] = held.Entries; !slices.Equal(row, held.Entries) {
			tables[i] = slices.Clone(row)
		}
	}
	return tables
}

// exits marks, for each switch, the ports that its table uses.
type exits []*[256]bool

func exitsOf(tables graph.Tables) exits {
	used := make(exits, len(tables))
	for i, row := range tables {
		used[i] = fabric.Exits(row)
	}
	return used
}

// leadsIntoDeadLink reports whether an entry names a port that is out of
// service. The audit lets that pass if only switches' own traffic is lost by it.
func leadsIntoDeadLink(g *graph.Graph, used exits) bool {
	toEnd := make([][256]bool, len(g.Switches))
	for _, end := range g.Ends {
		toEnd[end.Switch][end.Port] = true
	}
	for i, sw := range g.Switches {
		for out := range int(ib.NoRoute) {
			if used[i][out] && !toEnd[i][out] && (out >= len(sw.Links) || sw.Links[out].Peer == graph.NoSwitch) {
				return true
			}
		}
	}
	return false
}

// idleCables holds both ends of each cable between two switches that neither uses.
func idleCables(g *graph.Graph, used exits) map[graph.Link]bool {
	idle := map[graph.Link]bool{}
	for i, sw := range g.Switches {
		for out, link := range sw.Links {
			if link.Peer != graph.NoSwitch && link.Peer != graph.SwitchID(i) && !used[i][out] && !used[link.Peer][link.PeerPort] {
				idle[link] = true
			}
		}
	}
	return idle
}

func isSubset(some, all map[graph.Link]bool) bool {
	for link := range some {
		if !all[link] {
			return false
		}
	}
	return true
}
