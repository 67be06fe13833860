package offline

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// The orders in which shifts take the hosts.
const (
	byEngine  = "engine"
	byCabling = "cabling"
)

// judge scores routes. Unsound is what the audit of all of them found.
func (r *run) judge(o *outcome, unsound error, took time.Duration) {
	r.Progress("Scoring", 0, 0)
	g, routes := o.subnet.Graph, o.routes
	v := &Verdict{AllRoutes: o.subnet.soundness(unsound), HostRoutes: Soundness{Sound: true}, VLs: 1, Seconds: took.Seconds()}
	if unsound != nil {
		v.HostRoutes = o.subnet.soundness(proveHosts(g, routes))
		_, v.LostPaths = audit.Undelivered(g, routes.Tables)
	}
	if routes.VLs != nil {
		v.VLs = routes.VLs.Count
	}
	var scores sync.WaitGroup
	scores.Go(func() { v.WorstShift = worstShift(g, routes) })
	scores.Go(func() { v.Collectives, v.Jobs = r.scoreJobs(o.subnet, routes.Tables) })
	quality := audit.Score(g, routes.Tables)
	v.Bandwidth, v.Load, v.Hops = quality.Bandwidth, quality.Load, quality.Hops
	scores.Wait()
	o.Verdict = v
	for _, root := range routes.Roots {
		o.Roots = append(o.Roots, o.subnet.switchPort(root, 0))
	}
}

// proveHosts audits the routes as if only hosts had LIDs.
func proveHosts(g *graph.Graph, routes graph.Routing) error {
	hosts := &graph.Graph{Switches: g.Switches}
	if hosts.Ends = slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return end.Kind != graph.Host }); len(hosts.Ends) == 0 {
		return nil
	}
	_, err := audit.ProveRouting(hosts, routes)
	return err
}

func (s *subnet) soundness(err error) Soundness {
	if err == nil {
		return Soundness{Sound: true}
	}
	problem := "unreachable"
	if _, ok := errors.AsType[*audit.CreditLoopError](err); ok {
		problem = CreditLoop
	} else if _, ok := errors.AsType[*audit.ForwardingLoopError](err); ok {
		problem = "forwarding loop"
	}
	return Soundness{Problem: problem, Detail: s.withNames(err.Error())}
}

func worstShift(g *graph.Graph, routes graph.Routing) Shift {
	order, kind := routes.HostOrder, byEngine
	if order == nil {
		order, kind = cablingOrder(g), byCabling
	}
	shifts := audit.WorstShift(g, routes.Tables, order)
	return Shift{Flows: shifts.Worst, Tried: shifts.Tried, All: shifts.All, HostOrder: kind}
}

// cablingOrder has the hosts by the GUIDs of their switches, and then by port.
func cablingOrder(g *graph.Graph) (order []int) {
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(g.Ends[a].Switch, g.Ends[b].Switch), cmp.Compare(g.Ends[a].Port, g.Ends[b].Port))
	})
	return order
}
