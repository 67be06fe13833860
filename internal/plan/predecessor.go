package plan

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/jobroute"
	"weft/internal/route/repair"
)

// Predecessor is what a new master needs, beside the switches' tables, to plan the very routes and trees that the last one had.
type Predecessor struct {
	// Order is auto's up/down order. Cables counts those that the routes had to choose from.
	Order  []ib.GUID
	Cables int
	// Drifted says that the routes have been repaired or extended since the last full routing.
	Drifted bool
	// Hosts has the absent ones too, whose routes are kept. Their Switch is a place in Order.
	Hosts []graph.End
}

// ForSuccessor is nil unless auto has made the routes. r may be nil.
func (r *Routes) ForSuccessor() *Predecessor {
	if !r.CanRepair() {
		return nil
	}
	p := &Predecessor{Cables: countCables(r.Graph), Drifted: r.Drift() > 0}
	place := make([]graph.SwitchID, len(r.Graph.Switches))
	for i, at := range r.Order {
		p.Order, place[at] = append(p.Order, r.Graph.Switches[at].GUID), graph.SwitchID(i)
	}
	for _, end := range r.Graph.Ends {
		if end.Switch = place[end.Switch]; end.Kind != graph.SwitchAgent {
			p.Hosts = append(p.Hosts, end)
		}
	}
	return p
}

// asGraph has the switches without their links, and the hosts that make sense.
func (p *Predecessor) asGraph() *graph.Graph {
	g := &graph.Graph{}
	for _, guid := range p.Order {
		g.Switches = append(g.Switches, graph.Switch{GUID: guid})
	}
	g.Ends = slices.DeleteFunc(slices.Clone(p.Hosts), func(end graph.End) bool {
		return end.Switch < 0 || int(end.Switch) >= len(p.Order) || end.Port == 0 || end.Kind > graph.AggregationNode || end.LMC > ib.MaxLMC ||
			!(ib.LIDRange{Base: end.LID, LMC: end.LMC}).IsValid()
	})
	return g
}

// inherit is nil if there is no predecessor, or g has a switch or a cable that it did not.
func (p *Predecessor) inherit(g *graph.Graph, held graph.Tables, jobs []jobroute.Job) *repair.Plan {
	if p == nil || countCables(g) > p.Cables {
		return nil
	}
	var order []graph.SwitchID
	taken := make([]bool, len(g.Switches))
	for _, guid := range p.Order {
		if at, found := findSwitch(g, guid); found && !taken[at] {
			order, taken[at] = append(order, at), true
		}
	}
	if len(order) < len(g.Switches) {
		return nil
	}
	return repair.Inherit(g, held, order, p.Drifted || countCables(g) < p.Cables, jobroute.Entries(g, jobs, held)...)
}

func findSwitch(g *graph.Graph, guid ib.GUID) (graph.SwitchID, bool) {
	at, found := slices.BinarySearchFunc(g.Switches, guid, func(sw graph.Switch, guid ib.GUID) int { return cmp.Compare(sw.GUID, guid) })
	return graph.SwitchID(at), found
}
