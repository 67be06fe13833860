package jobroute

import (
	"slices"

	"weft/internal/route/graph"
)

// A job gets a full search again when one of its routes in brokenPart cannot be kept, as after a change of order.
const brokenPart = 4

// router makes one Layout.
type router struct {
	column
	rates
	rings
	// steps is nil except in a full search, when it points to counted.
	steps   *stepLoads
	counted stepLoads
	// others is nil until the first full search.
	others []pressure
	// bids are by switch, and round counts the searches for a route.
	bids  []bid
	round int32
	// effort counts the loads that have been looked at.
	effort int
	// These are scratch space, by switch.
	slot   []int32
	wanted [2][]int32
}

func newRouter(g *graph.Graph, base graph.Routing, previous *Layout) *router {
	n, size := newNetwork(g, base.Order, previous), len(g.Switches)
	return &router{
		column: column{network: n, base: base.Tables, entries: make([]entry, size)}, rates: newRates(n), rings: newRings(len(n.Peer)),
		bids: make([]bid, positions*size), slot: make([]int32, size), wanted: [2][]int32{make([]int32, size), make([]int32, size)},
	}
}

// lay has start give each job its first routes. isUrgent says that a repair is waiting, so that only new jobs get a full search.
func (r *router) lay(jobs []Job, previous *Layout, isUrgent bool, start func(*work)) *Layout {
	l := &Layout{net: r.network, base: r.base}
	var standing, fresh []*work
	for i, ranks := range Find(r.Graph, jobs) {
		w := r.newWork(jobs[i], ranks)
		start(w)
		if l.jobs = append(l.jobs, w.laid); w.isNew || !isUrgent && w.broken*brokenPart > w.routes {
			fresh = append(fresh, w)
		} else {
			standing = append(standing, w)
			r.countRing(r.all, w, +1)
		}
	}
	// A job whose routes broke gives way, before one that it has landed on is asked to.
	slices.SortStableFunc(standing, func(a, b *work) int { return min(b.broken, 1) - min(a.broken, 1) })
	for _, w := range standing {
		if w.isTouched {
			r.separateRing(w)
		}
		if w.home.trees == nil {
			w.home = w.now
		}
	}
	if len(fresh) > 0 {
		r.others = slices.Repeat([]pressure{{1, 1}}, len(r.Peer))
		for _, w := range standing {
			r.press(w)
		}
	}
	for _, w := range fresh {
		r.search(w)
		r.press(w)
		w.home, w.sources = w.now, nil
	}
	l.fill(previous)
	return l
}
