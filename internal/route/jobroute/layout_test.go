package jobroute_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/jobroute"
	"weft/internal/route/jobs"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

const samplesDir = "../../../../shared/samples/topologies/"

// cluster is a fabric that is full of scattered jobs.
type cluster struct {
	tb     testing.TB
	plan   *repair.Plan
	jobs   []jobroute.Job
	layout *jobroute.Layout
}

// newCluster has not laid the jobs yet. A machine is so many of the fabric's in a row.
func newCluster(tb testing.TB, spec string, lmc ib.LMC, inRow, draw int) *cluster {
	tb.Helper()
	if _, err := os.Stat(spec); err != nil && strings.HasPrefix(spec, samplesDir) {
		tb.Skip(err)
	}
	g, single := routetest.LoadMachines(tb, spec, lmc)
	var machines []graph.Machine
	for row := range slices.Chunk(single, inRow) {
		machines = append(machines, slices.Concat(row...))
	}
	c := &cluster{tb: tb, plan: repair.Start(g, auto.Route(g))}
	for i, job := range jobs.Place(machines)[3*draw+2] {
		c.jobs = append(c.jobs, jobroute.Job{Name: fmt.Sprint(i), Machines: routetest.PortGUIDs(g, job)})
	}
	return c
}

func (c *cluster) tables() graph.Tables {
	if c.layout == nil {
		return c.plan.Tables
	}
	return c.layout.Tables
}

// lay fails if a route moves that is not to one of the movers' hosts.
func (c *cluster) lay(running []jobroute.Job, movers ...jobroute.Job) {
	c.tb.Helper()
	before := c.tables()
	c.layout = jobroute.Lay(c.plan.Graph, c.plan.Routing, running, c.layout)
	owned := lidsOf(c.plan.Graph, movers)
	for lid := range movedLIDs(before, c.tables()) {
		if !slices.Contains(owned, lid) {
			c.tb.Fatalf("the routes to LID %d have moved", lid)
		}
	}
}

func (c *cluster) fill() *cluster {
	c.tb.Helper()
	for i, job := range c.jobs {
		c.lay(c.jobs[:i+1], job)
	}
	c.verify()
	return c
}

func (c *cluster) follow(g *graph.Graph) {
	c.tb.Helper()
	c.plan = c.plan.Under(c.tables()).Follow(g)
	c.layout = jobroute.Lay(g, c.plan.Routing, c.jobs, c.layout)
	c.verify()
}

func (c *cluster) verify() {
	c.tb.Helper()
	if err := audit.Verify(c.plan.Graph, c.tables()); err != nil {
		c.tb.Fatal(err)
	}
}

func (c *cluster) score() audit.Collectives {
	// One run draws only 24 steps of each pattern.
	mean, _ := audit.ScoreJobs(c.plan.Graph, c.tables(), slices.Repeat([][]graph.Job{jobroute.Find(c.plan.Graph, c.jobs)}, 8))
	// Without rounding, a mean of ones may fall just short of one.
	mean.Ring = math.Round(mean.Ring*1e9) / 1e9
	return mean
}

func movedLIDs(before, after graph.Tables) map[ib.LID]bool {
	moved := map[ib.LID]bool{}
	for at, row := range after {
		for lid := range graph.Changes(row, before[at]) {
			moved[lid] = true
		}
	}
	return moved
}

func (c *cluster) wantTables(what string, want graph.Tables) {
	c.tb.Helper()
	if moved := movedLIDs(want, c.tables()); len(moved) > 0 {
		c.tb.Errorf("%s: the routes to %d LIDs differ", what, len(moved))
	}
}

func TestJobsAddedOneAtATimeHaveFreeRings(t *testing.T) {
	for _, fabric := range []struct {
		spec  string
		inRow int
	}{
		{"fattree:2x24,cut=1", 1}, {"fattree:3x12,cut=1", 1}, {"fattree:2x32,cut=1", 4},
		{samplesDir + "topograph-example.topo", 1}, {samplesDir + "ufm-director-putty.topo", 1}, {samplesDir + "selene-compute.topo", 1},
	} {
		t.Run(filepath.Base(fabric.spec), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, fabric.spec, 0, fabric.inRow, 0)
			before := c.score()
			if after := c.fill().score(); after.Ring < max(0.9, before.Ring+0.1) || after.AllToAll < before.AllToAll || after.Halving < before.Halving {
				t.Errorf("from %+v to %+v", before, after)
			}
		})
	}
}

func TestRemovingAJobMovesOnlyItsOwnRoutes(t *testing.T) {
	c := newCluster(t, "fattree:3x8,cut=1", 0, 1, 1).fill()
	for i, job := range c.jobs {
		c.lay(c.jobs[i+1:], job)
	}
	c.wantTables("with no job left", c.plan.Tables)
}

func TestAJobWithNoContentionMovesNothing(t *testing.T) {
	g, machines := routetest.LoadMachines(t, "fattree:3x8", 0)
	c := &cluster{tb: t, plan: repair.Start(g, auto.Route(g))}
	c.lay([]jobroute.Job{{Name: "all", Machines: routetest.PortGUIDs(g, machines)}})
}

// lay allows only base LIDs to move.
func TestFurtherLIDsKeepTheirRoutes(t *testing.T) {
	if got := newCluster(t, "fattree:2x16", 2, 1, 0).fill().score(); got.Ring < 1 {
		t.Errorf("%+v", got)
	}
}

func withoutCable(g *graph.Graph, at graph.SwitchID, port ib.PortNum) *graph.Graph {
	less, link := &graph.Graph{Switches: slices.Clone(g.Switches), Ends: g.Ends, Manager: g.Manager}, g.Switches[at].Links[port]
	for at, port := range map[graph.SwitchID]ib.PortNum{at: port, link.Peer: link.PeerPort} {
		less.Switches[at].Links = slices.Clone(g.Switches[at].Links)
		less.Switches[at].Links[port] = graph.Link{Peer: graph.NoSwitch}
	}
	return less
}

func TestRingsSurviveALossAndGoBackAfterIt(t *testing.T) {
	c := newCluster(t, "fattree:3x12", 0, 1, 0).fill()
	g, home, tried := c.plan.Graph, c.tables(), 0
	for _, job := range jobroute.Find(g, c.jobs) {
		from, to := g.Ends[job[len(job)-1][0]], g.Ends[job[0][0]]
		if from.Switch == to.Switch {
			continue
		}
		tried++
		if c.follow(withoutCable(g, from.Switch, home[from.Switch][to.LID])); c.score().Ring < 1 {
			t.Errorf("without a cable of a ring: %+v", c.score())
		}
		c.follow(g)
		c.wantTables("after its return", home)
	}
	if tried == 0 {
		t.Error("no ring leaves its leaf")
	}
}

func TestAHostThatBouncesCostsTheJobNothing(t *testing.T) {
	c := newCluster(t, "fattree:3x8,cut=1", 0, 1, 0).fill()
	g, home := c.plan.Graph, c.tables()
	for _, machine := range jobroute.Find(g, c.jobs)[0] {
		if end := machine[0]; end > g.Manager {
			c.follow(&graph.Graph{Switches: g.Switches, Ends: slices.Delete(slices.Clone(g.Ends), end, end+1), Manager: g.Manager})
			if got := c.score(); got.Ring < 1 {
				t.Errorf("without a host: %+v", got)
			}
			c.follow(g)
			c.wantTables("after its return", home)
		}
	}
}

func TestAFullRoutingLeavesTheJobsFlowsAlone(t *testing.T) {
	c := newCluster(t, "fattree:3x8", 0, 1, 0).fill()
	g := c.plan.Graph
	leaf := g.Ends[jobroute.Find(g, c.jobs)[0][0][0]].Switch
	c.follow(withoutCable(g, leaf, ib.PortNum(slices.IndexFunc(g.Switches[leaf].Links, func(l graph.Link) bool { return l.Peer != graph.NoSwitch }))))
	before, base := c.score(), c.plan.Tables
	c.plan = c.plan.Anew(c.plan.Graph)
	c.layout = jobroute.Lay(c.plan.Graph, c.plan.Routing, c.jobs, c.layout)
	if c.verify(); c.score() != before || len(movedLIDs(base, c.plan.Tables)) == 0 {
		t.Errorf("from %+v to %+v", before, c.score())
	}
}

func TestANewManagerKeepsTheRoutesAndCanEndThem(t *testing.T) {
	for _, spec := range []string{"fattree:3x8,cut=1", "dragonfly+:5x4"} {
		c := newCluster(t, spec, 0, 1, 0).fill()
		g, held, base := c.plan.Graph, c.tables(), c.plan.Tables
		c.plan, _ = repair.Adopt(g, held, jobroute.Entries(g, c.jobs, held)...)
		c.layout = jobroute.Adopt(g, c.plan.Routing, c.jobs, held)
		c.wantTables("after a takeover", held)
		c.lay(nil, c.jobs...)
		c.wantTables("with no job left", base)

		c.layout = jobroute.Adopt(g, c.plan.Routing, c.jobs, make(graph.Tables, len(held)))
		c.wantTables("on switches that have lost their tables", held)
	}
}

// A full routing of what is left differs from the repaired one, also in the entries for jobs' hosts that no job takes.
func TestANewManagerMovesNothingAfterARepair(t *testing.T) {
	c := newCluster(t, "fattree:3x12,cut=1", 0, 1, 0).fill()
	leaf := c.plan.Graph.Ends[jobroute.Find(c.plan.Graph, c.jobs)[1][0][0]].Switch
	c.follow(withoutCable(c.plan.Graph, leaf, ib.PortNum(len(c.plan.Graph.Switches[leaf].Links)-1)))
	g, held := c.plan.Graph, c.tables()
	c.plan, _ = repair.Adopt(g, held, jobroute.Entries(g, c.jobs, held)...)
	c.layout = jobroute.Adopt(g, c.plan.Routing, c.jobs, held)
	c.wantTables("after a takeover", held)
}

func TestOddJobsAreSound(t *testing.T) {
	c := newCluster(t, "fattree:2x8", 0, 1, 0)
	g := c.plan.Graph
	h := routetest.Hosts(g)
	agent := g.Ends[slices.IndexFunc(g.Ends, func(e graph.End) bool { return e.Kind == graph.SwitchAgent })]
	c.jobs = []jobroute.Job{
		{Name: "empty"},
		{Name: "alone", Machines: [][]ib.GUID{{h[0].GUID}}},
		{Name: "uneven", Machines: [][]ib.GUID{{h[1].GUID, h[2].GUID}, {h[9].GUID}, {}, {h[17].GUID, h[25].GUID}}},
		{Name: "absent and taken", Machines: [][]ib.GUID{{1}, {agent.GUID}, {h[9].GUID}, {h[30].GUID}, {h[30].GUID}, {h[5].GUID}}},
	}
	if got := jobroute.Find(g, c.fill().jobs)[3]; !slices.Equal(slices.Concat(got...), []int{-1, -1, -1, slices.Index(g.Ends, h[30]), -1, slices.Index(g.Ends, h[5])}) {
		t.Errorf("the last job has the Ends %v", got)
	}
}

func BenchmarkLay(b *testing.B) {
	for _, spec := range []string{samplesDir + "selene-compute.topo", "fattree:3x36"} {
		b.Run(filepath.Base(spec), func(b *testing.B) {
			c := newCluster(b, spec, 0, 1, 0)
			g, machines := routetest.LoadMachines(b, spec, 0)
			b.Run("256 machines", func(b *testing.B) {
				for b.Loop() {
					jobroute.Lay(g, c.plan.Routing, []jobroute.Job{{Machines: routetest.PortGUIDs(g, machines[3:259])}}, nil)
				}
			})
			c.layout = jobroute.Lay(g, c.plan.Routing, c.jobs, nil)
			from, to := g.Ends[machines[100][0]], g.Ends[machines[400][0]]
			less := c.plan.Follow(withoutCable(g, from.Switch, c.tables()[from.Switch][to.LID]))
			b.Run("a lost uplink", func(b *testing.B) {
				for b.Loop() {
					jobroute.Lay(less.Graph, less.Routing, c.jobs, c.layout)
				}
			})
		})
	}
}

func lidsOf(g *graph.Graph, jobs []jobroute.Job) (lids []ib.LID) {
	for _, job := range jobs {
		lids = append(lids, routetest.BaseLIDs(g, slices.Concat(job.Machines...))...)
	}
	return lids
}
