package repair

import (
	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// Hold is Adopt for tables that must stay although others would be better. It only repairs them.
// ordered says that they keep to an order, which the repairs then keep to as well.
func Hold(g *graph.Graph, held graph.Tables) (p *Plan, ordered bool) {
	kept := auto.Route(g)
	if order := inferOrder(g, held, kept.Order); order != nil {
		kept.Order, ordered = order, true
	}
	kept.Tables = complete(g, kept.Order, held)
	return Start(g, kept), ordered
}
