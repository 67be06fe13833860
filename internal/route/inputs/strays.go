package inputs

import (
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Index finds what the GUIDs in the files name.
type Index struct {
	g *graph.Graph
	// switches has switches' node and port GUIDs, and attached those of all Ends.
	switches, attached map[ib.GUID]graph.SwitchID
	ports              map[ib.GUID]bool
}

// NewIndex indexes a graph.
func NewIndex(g *graph.Graph) *Index {
	x := &Index{g: g, switches: map[ib.GUID]graph.SwitchID{}, attached: map[ib.GUID]graph.SwitchID{}, ports: map[ib.GUID]bool{}}
	for at, sw := range g.Switches {
		x.switches[sw.GUID] = graph.SwitchID(at)
	}
	for _, end := range slices.Backward(g.Ends) {
		x.attached[end.NodeGUID] = end.Switch
	}
	for _, end := range g.Ends {
		x.ports[end.GUID], x.attached[end.GUID] = true, end.Switch
		if end.Kind == graph.SwitchAgent {
			x.switches[end.GUID] = end.Switch
		}
	}
	return x
}

// Switches yields the entries of a file that name a switch of the graph, and only ports that it has.
func (x *Index) Switches(f *File) func(yield func(graph.SwitchID, []uint64) bool) {
	return func(yield func(graph.SwitchID, []uint64) bool) {
		for _, entry := range f.All() {
			if at, stray := x.find(f.Format, entry); stray == "" && !yield(at, entry.Values) {
				return
			}
		}
	}
}

// find gives an entry's switch, or says why the entry does not apply.
func (x *Index) find(format Format, entry Entry) (at graph.SwitchID, stray string) {
	at, isSwitch := x.switches[entry.GUID]
	attachedTo, isAttached := x.attached[entry.GUID]
	var ports []uint64
	switch {
	case format == Ports && !x.ports[entry.GUID] && (isSwitch || isAttached):
		return at, "is a node's GUID, and a port's is needed"
	case format == Ports && !x.ports[entry.GUID], format == Nodes && !isSwitch && !isAttached:
		return at, "is on no port"
	case format == Ports, format == Nodes && !isSwitch:
		return attachedTo, ""
	case !isSwitch:
		return at, "is on no switch"
	case format == PortOrders:
		ports = entry.Values
	case format == SwitchPorts, format == PortWeights:
		ports = entry.Values[:1]
	}
	for _, port := range ports {
		if port >= uint64(len(x.g.Switches[at].Links)) {
			return at, fmt.Sprintf("has no port %d", port)
		}
	}
	return at, ""
}

// Strays reports each entry that names nothing in the graph.
func (x *Index) Strays(f *File) (faults fault.List) {
	for _, entry := range f.All() {
		if _, stray := x.find(f.Format, entry); stray != "" {
			faults.Add(fault.RoutingFile, "%s:%d: %v %s, so the line has no effect", ib.Printable(f.Name), entry.Line, entry.GUID, stray)
		}
	}
	return faults
}
