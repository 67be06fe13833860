package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// addAgentRoutes fills in the LIDs of all Ends but the hosts. Their traffic is too light for hosts to make way for it.
func addAgentRoutes(n *network, o *order, tables graph.Tables) {
	var switches []graph.SwitchID
	for at, agents := range n.Agents {
		if len(agents) > 0 {
			switches = append(switches, graph.SwitchID(at))
		}
	}
	exits, batches := exitsByKind(n, o), slices.Collect(slices.Chunk(switches, floodWidth))
	route.InParallel(len(batches), func(from, to int) {
		f := newFlood(n, exits)
		for _, targets := range batches[from:to] {
			f.fill(targets)
			f.enter(targets, tables)
		}
	})
}

// enter copies the trees to the LIDs of their targets' agents.
func (f *flood) enter(targets []graph.SwitchID, tables graph.Tables) {
	type column struct {
		lid    ib.LID
		target int
		agent  *graph.End
	}
	var columns []column
	for target, at := range targets {
		for _, agent := range f.Agents[at] {
			for offset := range agent.LMC.Count() {
				columns = append(columns, column{agent.LID + ib.LID(offset), target, agent})
			}
		}
	}
	for at, row := range tables {
		for _, c := range columns {
			row[c.lid] = f.ports[at][c.target]
		}
	}
	for _, c := range columns {
		tables[c.agent.Switch][c.lid] = c.agent.Port
	}
}
