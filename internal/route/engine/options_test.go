package engine_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/internal/config"
	"weft/internal/route/engine"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
	"weft/test/rig"
)

// outcome is the routing that some options give, or nil if the engine gives up.
func outcome(t *testing.T, g *graph.Graph, name, text string) *graph.Routing {
	t.Helper()
	c, warnings, err := config.LoadRouting(rig.File(t, "routing_engine "+name+",no_fallback\n"+text), nil)
	if err != nil || warnings != nil {
		t.Fatal(err, warnings)
	}
	result, err := engine.Run(g, c.Policy.Routing)
	if err != nil {
		return nil
	}
	return &result.Routing
}

// The other tests here say what each effect is. This one follows each option from its name to the routes.
func TestEveryRoutingOptionReachesTheRoutes(t *testing.T) {
	tree, ring, grid := routetest.Load(t, "fattree:2x4", 0), routetest.Load(t, "torus:5x1x1", 0), routetest.Load(t, "torus:4x3x3,hosts=1,shuffle", 0)
	// Here the hosts of two roots reach each other only by climbing after a descent.
	pair := routetest.Load(t, "torus:4x1x1,hosts=1", 0)
	guid := func(g *graph.Graph, name string) string {
		return g.Switches[slices.IndexFunc(g.Switches, func(s graph.Switch) bool { return s.Description == name })].GUID.String()
	}
	hostsOf := func(g *graph.Graph, names ...string) (lines string) {
		for _, host := range slices.Backward(routetest.Hosts(g)) {
			if slices.Contains(names, g.Switches[host.Switch].Description) {
				lines += host.GUID.String() + "\n"
			}
		}
		return lines
	}
	file := func(text string) string { return rig.File(t, text) }
	leaf, order := guid(tree, "L0"), file(hostsOf(tree, "L3"))
	second := file(strings.Fields(hostsOf(tree, "L1"))[0])
	twoRoots := "root_guid_file " + file(guid(pair, "T0")+"\n"+guid(pair, "T2"))
	tables, matrix := dumpsOf(tree, outcome(t, tree, "minhop", "").Tables)

	cases := map[string]struct {
		g                     *graph.Graph
		engine, beside, value string
	}{
		"routing_engine":                {tree, "dor", "", "minhop"},
		"root_guid_file":                {ring, "updn", "", file(guid(ring, "T0"))},
		"cn_guid_file":                  {tree, "sssp", "", second},
		"io_guid_file":                  {tree, "sssp", "", second},
		"ids_guid_file":                 {ring, "updn", "root_guid_file " + file(guid(ring, "T0")), file(guid(ring, "T3") + " 1")},
		"guid_routing_order_file":       {tree, "minhop", "", order},
		"hop_weights_file":              {tree, "minhop", "", file(leaf + " 3 9")},
		"port_prof_ignore_file":         {tree, "minhop", "", file(leaf + " 3")},
		"port_search_ordering_file":     {tree, "minhop", "", file(leaf + " 4 3")},
		"dimn_ports_file":               {tree, "dor", "", file(leaf + " 4 3")},
		"lfts_file":                     {tree, "file", "", file(tables)},
		"lid_matrix_dump_file":          {tree, "file", "", file(matrix)},
		"torus_config":                  {ring, "torus-2QoS", "", file("torus 5 1 1\nxp_link " + guid(ring, "T0") + " " + guid(ring, "T1"))},
		"connect_roots":                 {pair, "updn", twoRoots, "TRUE"},
		"max_reverse_hops":              {pair, "ftree", twoRoots + "\nio_guid_file " + file(hostsOf(pair, "T0", "T2")), "1"},
		"lash_start_vl":                 {ring, "lash", "", "2"},
		"nue_max_num_vls":               {ring, "nue", "", "2"},
		"port_shifting":                 {tree, "minhop", "", "TRUE"},
		"scatter_ports":                 {tree, "updn", "", "8"},
		"guid_routing_order_no_scatter": {tree, "minhop", "scatter_ports 8\nguid_routing_order_file " + order, "TRUE"},
		"port_profile_switch_nodes":     {tree, "dnup", "", "TRUE"},
		"do_mesh_analysis":              {grid, "lash", "", "TRUE"},
	}
	for _, option := range config.RoutingOptions() {
		if slices.Contains([]string{"guid", "lmc", "reassign_lids"}, option.Name) {
			continue // these shape the graph
		}
		c, isTested := cases[option.Name]
		if isTested != (option.Standing == config.Honoured) {
			t.Errorf("%s is %v, and tested: %v", option.Name, option.Standing, isTested)
		}
		if !isTested {
			continue
		}
		with := outcome(t, c.g, c.engine, c.beside+"\n"+option.Name+" "+c.value)
		if with == nil || reflect.DeepEqual(with, outcome(t, c.g, c.engine, c.beside)) {
			t.Errorf("%s gives no new routes; %s gives up: %v", option.Name, c.engine, with == nil)
		}
	}
}

// dumpsOf writes tables as a dump, and as hop counts in which only their ports lead anywhere.
func dumpsOf(g *graph.Graph, tables graph.Tables) (dump, matrix string) {
	for at, sw := range g.Switches {
		dump += fmt.Sprintf("Unicast lids [0-%d] of switch Lid 1 guid %v ('s'):\n", g.TopLID(), sw.GUID)
		matrix += fmt.Sprintf("Switch: guid %v\n", sw.GUID)
		for _, end := range g.Ends {
			port := tables[at][end.LID]
			if dump += fmt.Sprintf("0x%04x %03d\n", uint16(end.LID), port); end.Kind == graph.SwitchAgent {
				matrix += fmt.Sprintf("0x%04x:%s 01\n", uint16(end.LID), strings.Repeat(" ff", int(port)))
			}
		}
		dump += fmt.Sprintf("%d lids dumped\n", g.TopLID())
	}
	return dump, matrix
}
