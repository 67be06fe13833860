package offline

import (
	"errors"
	"slices"
	"strings"
	"time"

	"weft/internal/fault"
	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/engine"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
)

// outcome is a part of the report, and the routes that it is about.
type outcome struct {
	Routing
	subnet *subnet
	routes graph.Routing
}

// contenders has the engines to try for each line of the report.
func (r *run) contenders() []*engine.Options {
	given := r.Config.Policy.Routing
	if !r.Compare {
		if r.Tables != nil {
			return nil
		}
		return []*engine.Options{given}
	}
	var each []*engine.Options
	for _, name := range engine.Names() {
		if alone := *given; slices.Contains(given.Tried(), name) {
			alone.Engines, alone.NoFallback = []string{name}, true
			each = append(each, &alone)
		}
	}
	return each
}

func (r *run) route(s *subnet, engines *engine.Options) *outcome {
	name := engines.Tried()[0]
	step := "Routing with " + name
	if engines.OnlyAuto() {
		return r.prove(s, engine.Auto, func() graph.Routing {
			return auto.RouteWithProgress(s.Graph, func(done, total int) { r.Progress(step, done, total) })
		})
	}
	r.Progress(step, 0, 0)
	began := time.Now()
	result, err := engine.Run(s.Graph, engines)
	took := time.Since(began)
	// The verdict names a credit loop.
	faults := slices.DeleteFunc(result.Faults, func(f fault.Fault) bool { return f.Code == fault.CreditLoop })
	o := &outcome{Routing: Routing{Engine: name, Warnings: warningsOf(faults)}, subnet: s, routes: result.Routing}
	if gaveUp, ok := errors.AsType[*engine.GaveUpError](err); ok {
		o.GaveUp = strings.TrimPrefix(strings.Join(gaveUp.Reasons, "; "), name+" gives up: ")
	} else if err != nil {
		o.GaveUp = err.Error()
	} else {
		if o.Engine = result.Engine; result.Loop != nil {
			err = result.Loop
		}
		r.judge(o, err, took)
	}
	return o
}

// reroute does what the daemon would after a loss.
func (r *run) reroute(before *outcome, s *subnet, engines *engine.Options) *outcome {
	var after *outcome
	if engines.OnlyAuto() {
		r.Progress("Repairing", 0, 0)
		plan := repair.Start(before.subnet.Graph, before.routes)
		plan.Prepare()
		after = r.prove(s, engine.Auto, func() graph.Routing { return plan.Follow(s.Graph).Routing })
	} else {
		after = r.route(s, engines)
	}
	if after.Verdict != nil {
		after.Change = compare(before.subnet.Graph, s.Graph, before.routes.Tables, after.routes.Tables)
		after.Change.Repaired = engines.OnlyAuto()
	}
	return after
}

func (r *run) audit(s *subnet) *outcome {
	o := r.prove(s, dumped, func() graph.Routing { return routingOf(s.Graph, r.Tables) })
	o.Seconds = 0
	return o
}

func (r *run) prove(s *subnet, name string, makeRoutes func() graph.Routing) *outcome {
	began := time.Now()
	o := &outcome{Routing: Routing{Engine: name}, subnet: s, routes: makeRoutes()}
	r.Progress("Verifying", 0, 0)
	_, unsound := audit.ProveRouting(s.Graph, o.routes)
	r.judge(o, unsound, time.Since(began))
	return o
}
