package engine

import (
	"errors"
	"slices"
	"strings"

	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/opensm"
	"weft/internal/route/torus"
)

// engine is one name, and what it stands for.
type engine struct {
	name    string
	promise string
	route   func(*graph.Graph, *Options) (graph.Routing, error)
	// takes lists the files that it heeds. It is given no others.
	takes []Input
	// layers marks one that may spread its routes over VLs.
	layers bool
}

var (
	portFiles   = []Input{OrderFile, IgnoreFile, SearchFile}
	minHopFiles = append([]Input{WeightsFile}, portFiles...)
	upDownFiles = append([]Input{RootFile, IDsFile}, portFiles...)
	classFiles  = []Input{ComputeFile, IOFile}
	treeFiles   = append([]Input{RootFile}, classFiles...)
)

var engines = []engine{
	{name: Auto, route: routeAuto, promise: "balanced routes with no credit loop, on one VL"},
	{name: "minhop", route: hinted(opensm.MinHop), takes: minHopFiles, promise: "shortest routes, which may have credit loops"},
	{name: "updn", route: hinted(opensm.UpDown), takes: upDownFiles, promise: "routes that climb towards the roots and then descend"},
	{name: "dnup", route: hinted(opensm.DownUp), takes: portFiles, promise: "routes that climb away from the hosts and then descend"},
	{name: "ftree", route: hinted(opensm.FatTree), takes: treeFiles, promise: "routes for shift patterns, on a fat tree only"},
	{name: "dor", route: hinted(opensm.DOR), takes: minHopFiles, promise: "shortest routes, by the lowest port first"},
	{name: "sssp", route: hinted(opensm.SSSP), takes: classFiles, promise: "shortest routes balanced over whole paths, which may have credit loops"},
	{name: "dfsssp", route: hinted(opensm.DFSSSP), layers: true, takes: classFiles, promise: "shortest routes balanced over whole paths, on as many VLs as keep them from credit loops"},
	{name: "lash", route: hinted(opensm.LASH), layers: true, takes: []Input{SearchFile}, promise: "a shortest route for each pair of switches, on as many VLs as keep them from credit loops"},
	{name: "nue", route: hinted(opensm.Nue), layers: true, promise: "routes with no credit loop on at most nue_max_num_vls VLs"},
	{name: "torus-2QoS", route: onTorus, layers: true, takes: []Input{TorusFile}, promise: "dimension order on a torus, with two QoS levels and SLs that outlast faults"},
	{name: "file", route: fromFile, takes: append([]Input{TablesFile, MatrixFile}, portFiles...), promise: "the routes of a dump"},
}

func routeAuto(g *graph.Graph, _ *Options) (graph.Routing, error) { return auto.Route(g), nil }

func onTorus(g *graph.Graph, o *Options) (graph.Routing, error) {
	if o.Torus == nil {
		return graph.Routing{}, errors.New("it needs torus_config")
	}
	return torus.Route(g, o.Torus)
}

func fromFile(g *graph.Graph, o *Options) (graph.Routing, error) {
	switch {
	case o.Tables != nil:
		return opensm.FromTables(g, o.Tables.Switches, o.Tables.Owners)
	case o.Matrix != nil:
		return opensm.FromMatrix(g, &o.Hints, o.Matrix)
	default:
		return graph.Routing{}, errors.New("it needs lfts_file or lid_matrix_dump_file")
	}
}

func hinted(run func(*graph.Graph, *inputs.Hints) (graph.Routing, error)) func(*graph.Graph, *Options) (graph.Routing, error) {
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

// IsAdaptive reports whether a name is that of one of NVIDIA's adaptive engines, for which auto stands in.
func IsAdaptive(name string) bool {
	return slices.Contains([]string{"ar_updn", "ar_ftree", "ar_minhop", "ar_torus", "ar_dor", "dfp", "dfp2"}, strings.ToLower(name))
}
