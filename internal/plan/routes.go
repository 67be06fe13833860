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
}

// Unicast keeps the routes that the switches hold if they are sound, and makes
// new ones otherwise. Sound tables do not use a cable that has just come into
// service, so rebalance asks for new ones regardless. An error is the audit's.
func Unicast(f *fabric.Fabric, r Routable, rebalance bool) (Routes, error) {
	if !rebalance {
		if held := HeldTables(f, r); !leadsIntoDeadLink(r.Graph, held) && audit.Verify(r.Graph, held) == nil {
			return Routes{Routable: r, Tables: held, Adopted: true}, nil
		}
	}
	tables := route.Auto(r.Graph)
	if err := audit.Verify(r.Graph, tables); err != nil {
		return Routes{}, err
	}
	return Routes{Routable: r, Tables: tables}, nil
}

// HeldTables is what the switches are known to hold, less the entries for LIDs that nobody owns.
func HeldTables(f *fabric.Fabric, r Routable) graph.Tables {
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

// leadsIntoDeadLink reports whether an entry names a port that is out of
// service. The audit lets that pass if only switches' own traffic is lost by it.
func leadsIntoDeadLink(g *graph.Graph, tables graph.Tables) bool {
	live := make([][256]bool, len(g.Switches))
	for _, end := range g.Ends {
		live[end.Switch][end.Port] = true
	}
	for i, row := range tables {
		live[i][ib.NoRoute] = true
		for num, link := range g.Switches[i].Links {
			live[i][num] = live[i][num] || link.Peer != graph.NoSwitch
		}
		if slices.ContainsFunc(row, func(out ib.PortNum) bool { return !live[i][out] }) {
			return true
		}
	}
	return false
}
