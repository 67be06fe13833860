package engine

import (
	"slices"
	"strings"

	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/steer"
)

// engine is one name, and what it stands for.
type engine struct {
	name    string
	promise string
	route   func(*graph.Graph, *Options) (graph.Routing, error)
	// takes lists the files that it heeds. It is given no others.
	takes []Input
	// standsIn names the static engine that does the work of an adaptive one.
	standsIn string
}

var (
	portCounting = []Input{OrderFile, IgnoreFile, SearchFile}
	minHopFiles  = append([]Input{WeightsFile}, portCounting...)
)

var engines = []engine{
	{name: Auto, promise: "balanced routes with no credit loop, on one lane", route: func(g *graph.Graph, _ *Options) (graph.Routing, error) { return route.Auto(g), nil }},
	{name: "minhop", promise: "shortest routes, which may have credit loops", route: hinted(route.MinHop), takes: minHopFiles},
	{name: "dor", promise: "shortest routes, by the lowest port first", route: hinted(route.DOR), takes: minHopFiles},
	{name: "sssp", promise: "shortest routes, balanced over whole paths, which may have credit loops", route: hinted(route.SSSP), takes: []Input{ComputeFile, IOFile}},
}

func hinted(run func(*graph.Graph, *steer.Hints) (graph.Routing, error)) func(*graph.Graph, *Options) (graph.Routing, error) {
	return func(g *graph.Graph, o *Options) (graph.Routing, error) { return run(g, &o.Hints) }
}

func find(name string) *engine {
	if i := slices.IndexFunc(engines, func(e engine) bool { return strings.EqualFold(e.name, name) }); i >= 0 {
		return &engines[i]
	}
	return nil
}

// Names lists every engine, with auto first.
func Names() []string {
	names := make([]string, len(engines))
	for i, e := range engines {
		names[i] = e.name
	}
	return names
}

// Lookup gives the name of an engine as Names spells it, and in a few words what it does.
func Lookup(name string) (proper, promise string, ok bool) {
	if e := find(name); e != nil {
		return e.name, e.promise, true
	}
	return "", "", false
}
