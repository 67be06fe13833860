package repair

import (
	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// Hold is Adopt for tables that must stay although others would be better. It only repairs them.
// ordered says that they keep to an order, which the repairs then keep to as well.
func Hold(g *graph.Graph, held graph.Tables) (p *Plan, ordered bool) {
	kept := auto.Orders(g)
	if order := inferOrder(g, held, kept.Order); order != nil {
		kept.Order, ordered = order, true
	}
	kept.Tables = complete(g, kept.Order, held)
	return Start(g, kept), ordered
}

// Inherit is Adopt for the tables of another weft, which has said what order they keep to. It only repairs them. drifted says that they
// were no full routing, so that Lags looks at them. It is nil if the switches do not hold them.
func Inherit(g *graph.Graph, inForce graph.Tables, topDown []graph.SwitchID, drifted bool, lent ...graph.Entry) *Plan {
	held, order := inForce, repairOrder(g, topDown)
	if len(lent) > 0 {
		held = withEntries(inForce, auto.RouteWithin(g, order).Tables, lent)
	}
	p := Start(g, graph.Routing{Tables: complete(g, order, held), Order: order})
	if p.isMostlyNew(held) {
		return nil
	}
	if drifted {
		p.joined = 1
	}
	return p
}
