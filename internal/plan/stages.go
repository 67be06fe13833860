package plan

import (
	"fmt"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/route/audit"
	"weft/internal/route/engine"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
)

// lead adds the stages that take what the switches hold into the order of auto's routes, and proves all stages.
func (r *Routes) lead(f *fabric.Fabric, previous *Routes) error {
	g, first := r.Graph, r.auto.Routing
	held, _ := r.TablesInUse(f)
	if len(r.Stages) > 0 {
		first = r.Stages[0]
	}
	for _, stage := range r.Stages {
		if err := audit.Verify(g, stage.Tables); err != nil {
			return fmt.Errorf("on the way to the new routes: %w", err)
		}
	}
	live := r.withVPortEnds(r.live)
	if g = live; r.live != r.Graph {
		g = r.withVPortEnds(r.Graph)
	}
	t := repair.Lead(g, live, held, r.asWritten(first))
	for i := range t.Stages {
		t.Stages[i].Tables = r.widened(t.Stages[i].Tables)
	}
	for _, stage := range r.Stages {
		t.Stages = append(t.Stages, r.asWritten(stage))
	}
	r.Stages, r.withdrawn = t.Stages, t.Withdrawn
	// A repair after a trap has no report of its own, so the next plan repeats this.
	withdrawn := r.withdrawn
	if withdrawn == 0 && previous != nil {
		withdrawn = previous.withdrawn
	}
	if r.Faults = r.Faults.Without(fault.Withdrawn); withdrawn > 0 {
		r.Faults.Add(fault.Withdrawn, "no order of writes was free of credit loops, so %d routes were withdrawn until their new ones were in place", withdrawn)
	}
	if len(r.Stages) == 0 || t.Looped {
		return nil
	}
	return audit.VerifySteps(live, held, r.Stages, r.Order)
}

// TablesInUse is the best guess of what forwards packets now. A switch that no traffic reaches is idle.
// It is given its table at once, so it has none here.
func (r *Routable) TablesInUse(f *fabric.Fabric) (tables graph.Tables, idle []bool) {
	tables, idle = make(graph.Tables, len(r.Switches)), make([]bool, len(r.Switches))
	for i, id := range r.Switches {
		if idle[i] = !f.HasTraffic(id); !idle[i] {
			tables[i] = f.Switches[id].LFT.Entries
		}
	}
	return tables, idle
}

// RepairFirst repairs the routes that a loss has broken among a named engine's, and leaves the engine to run at the next
// Unicast. It reports false unless cables were lost, and the routes keep to an order on one VL, which proves the repair safe.
func RepairFirst(f *fabric.Fabric, r Routable, previous *Routes) (*Routes, bool) {
	if previous == nil || previous.CanRepair() || previous.Order == nil || previous.VLs != nil || countCables(r.Graph) >= countCables(previous.Graph) {
		return nil, false
	}
	routing, ok := repair.Patch(r.Graph, r.heldByEnds(f))
	if !ok {
		return nil, false
	}
	proof, err := audit.Prove(r.Graph, routing.Tables)
	result := engine.Result{Routing: routing, Engine: previous.Engine, Proof: proof, Faults: previous.Faults}
	routes := &Routes{Routable: r, Result: result, Origin: Repaired, options: previous.options, spent: true}
	routes.addVPortLIDs(f, nil)
	return routes, err == nil
}

func countCables(g *graph.Graph) (ends int) {
	for _, sw := range g.Switches {
		for _, link := range sw.Links {
			if link.Peer != graph.NoSwitch {
				ends++
			}
		}
	}
	return ends / 2
}
