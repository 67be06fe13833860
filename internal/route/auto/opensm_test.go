package auto_test

import (
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/jobs"
	"weft/internal/route/opensm"
	"weft/internal/route/routetest"
)

// Rings have one step, so their score varies by a few percent with the placements.
func TestAutoKeepsUpWithOpenSM(t *testing.T) {
	patterns := [4]string{"ring", "all-to-all", "halving", "bandwidth"}
	for spec, floors := range map[string][4]float64{
		"fattree:2x24,hosts=6":       {0.97, 1, 1, 0.99},
		"fattree:2x24,hosts=10":      {0.97, 1, 1, 0.99},
		"fattree:2x20,hosts=8":       {0.97, 1, 1, 0.99},
		"fattree:2x24,hosts=8,cut=1": {0.97, 1, 1, 0.99},
		"fattree:3x12,cut=25":        {0.97, 1, 1, 1},
		"fattree:3x12,cut=33":        {0.97, 1, 1, 1},
		"fattree:3x8,cut=30":         {0.97, 1, 1, 1},
		"fattree:2x24,cut=33":        {0.97, 1, 1, 0.99},
	} {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			g, machines := routetest.LoadMachines(t, spec, 0)
			placements := jobs.Place(machines)
			score := func(r graph.Routing) [4]float64 {
				pace, _ := audit.ScoreJobs(g, r.Tables, placements)
				return [4]float64{pace.Ring, pace.AllToAll, pace.Halving, audit.Score(g, r.Tables).Bandwidth}
			}
			got := score(auto.Route(g))
			for name, engine := range map[string]func(*graph.Graph, *inputs.Hints) (graph.Routing, error){"minhop": opensm.MinHop, "sssp": opensm.SSSP} {
				r, err := engine(g, &inputs.Hints{})
				if err != nil {
					t.Fatal(err)
				}
				for i, theirs := range score(r) {
					if got[i] < floors[i]*theirs {
						t.Errorf("%s: %.3f, and %s has %.3f", patterns[i], got[i], name, theirs)
					}
				}
			}
		})
	}
}
