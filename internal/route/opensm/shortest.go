package opensm

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// MinHop takes the routes of fewest hops, or of least weight, and evens out each switch's ports by itself.
func MinHop(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	return s.routing(s.countingPorts(s.shortest(s.weights()))), nil
}

// DOR takes, of MinHop's ports, the first. On a mesh or hypercube that is cabled by dimension, that is dimension order.
func DOR(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	return s.routing(s.countingPorts(firstDimension(s.shortest(s.weights())))), nil
}

// SSSP takes the routes of fewest hops, and evens out the load of whole paths.
func SSSP(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	return s.routing(s.shortestPaths()), nil
}

func (s *site) countingPorts(rule turnRule) *route.Forest {
	trees := route.NewForest(s.Graph)
	s.plant(trees, s.listedFirst(), rule, s.byPortCount())
	return trees
}

func (s *site) shortestPaths() *route.Forest { return s.countingPaths(s.shortest(nil)) }

// countingPaths balances the routes to compute nodes, to I/O nodes and to the rest, each by themselves.
func (s *site) countingPaths(rule turnRule) *route.Forest {
	trees, left := route.NewForest(s.Graph), s.hostsFirst()
	for _, class := range []*inputs.File{s.hints.Compute, s.hints.IO} {
		listed := class.Positions()
		isListed := func(end *graph.End) bool { _, ok := listed[end.GUID]; return ok }
		members := slices.DeleteFunc(slices.Clone(left), func(end *graph.End) bool { return !isListed(end) })
		s.plant(trees, members, rule, s.byPathLoad())
		left = slices.DeleteFunc(left, isListed)
	}
	s.plant(trees, left, rule, s.byPathLoad())
	return trees
}

func (s *site) routing(trees *route.Forest) graph.Routing {
	return graph.Routing{Tables: trees.Tables(), Order: s.orderOf(trees)}
}
