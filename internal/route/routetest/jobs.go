package routetest

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/topofile/shape"
)

// LoadMachines is Load, with the machines that have the commonest number of rails, in order of name.
func LoadMachines(tb testing.TB, spec string, lmc ib.LMC) (*graph.Graph, []graph.Machine) {
	tb.Helper()
	topology, err := shape.Load(spec)
	if err != nil {
		tb.Fatal(err)
	}
	g, descriptions := FromTopology(topology, lmc), map[ib.GUID]string{}
	for _, node := range topology.Nodes {
		descriptions[node.GUID] = node.Description
	}
	var hosts []jobs.Host
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, jobs.Host{End: i, Description: descriptions[end.NodeGUID]})
		}
	}
	return g, jobs.Alike(jobs.Machines(hosts))
}

// PortGUIDs are those of a job's machines.
func PortGUIDs(g *graph.Graph, job graph.Job) [][]ib.GUID {
	guids := make([][]ib.GUID, len(job))
	for rank, machine := range job {
		for _, end := range machine {
			guids[rank] = append(guids[rank], g.Ends[end].GUID)
		}
	}
	return guids
}

// BaseLIDs are those of the ports that g has.
func BaseLIDs(g *graph.Graph, guids []ib.GUID) (lids []ib.LID) {
	for _, end := range g.Ends {
		if slices.Contains(guids, end.GUID) {
			lids = append(lids, end.LID)
		}
	}
	return lids
}
