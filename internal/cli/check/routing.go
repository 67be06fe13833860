package check

import (
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/route/engine"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// meanings say what the lines of each list are.
var meanings = map[engine.Input]string{
	engine.RootFile:    "the roots; an adapter stands for its switch",
	engine.ComputeFile: "the compute nodes, which are balanced first",
	engine.IOFile:      "the I/O nodes",
	engine.IDsFile:     "numbers for switches; of two in one rank, the lower is above",
	engine.OrderFile:   "the ports that are routed first",
	engine.WeightsFile: "the cost of leaving by a port; other ports cost 1",
	engine.IgnoreFile:  "ports whose load is not counted, so that they draw routes",
	engine.SearchFile:  "the order in which a switch tries its ports",
}

func (r *report) routing() {
	o := r.Config.Policy.Routing
	tried := o.Tried()
	r.heading("Routing")
	for i, name := range tried {
		lead := ""
		if i > 0 {
			lead = "or else "
		}
		_, promise, _ := engine.Lookup(name)
		r.line(1, "%s%s: %s", lead, name, promise)
	}
	if !slices.Contains(tried, engine.Auto) {
		r.line(1, "no_fallback: if that gives up, no routes are written")
	}
	if o.MayUseVLs() {
		r.line(1, "Routes on several VLs set each path's SL and the SL to VL maps, over any QoS setting.")
	}
	for _, input := range engine.Inputs {
		if name, given := o.Files[input]; given {
			r.line(1, "%s %s, for %s", input, name, strings.Join(engine.Takers(input, tried), ", "))
			r.routingFile(o, input)
		}
	}
	if r.Topology != nil {
		r.Warnings = append(r.Warnings, o.Strays(r.roster())...)
	}
}

func (r *report) routingFile(o *engine.Options, input engine.Input) {
	switch file := o.List(input); {
	case file != nil:
		r.line(2, "%s: %s", count(len(file.Entries), "line"), meanings[input])
		if len(file.Entries) > 0 {
			r.line(2, "%s", list(r, file.Entries, func(e inputs.Entry) string { return e.GUID.String() }))
		}
	case input == engine.TablesFile:
		r.line(2, "the tables of %s, and the owners of %s", count(len(o.Tables.Switches), "switch"), count(len(o.Tables.Owners), "LID"))
	case input == engine.MatrixFile && o.Tables != nil:
		r.line(2, "not used, as %s is given", engine.TablesFile)
	case input == engine.MatrixFile:
		r.line(2, "hop counts, and the owners of %s", count(len(o.Matrix.Owners), "LID"))
	}
}

// roster has the topology's switches and end ports without their cables, which is enough to look up GUIDs.
func (r *report) roster() *graph.Graph {
	g := &graph.Graph{}
	for _, e := range endPorts(r.Topology) {
		end := graph.End{GUID: e.port().GUID, NodeGUID: e.node.GUID}
		if e.node.Type == ib.Switch {
			end.Kind, end.Switch = graph.SwitchAgent, graph.SwitchID(len(g.Switches))
			g.Switches = append(g.Switches, graph.Switch{GUID: e.node.GUID, Links: make([]graph.Link, len(e.node.Ports))})
		}
		g.Ends = append(g.Ends, end)
	}
	return g
}
