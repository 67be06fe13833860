package jobroute

// A search is bounded in passes, and in the loads that it looks at. That keeps it under half a second.
const searchPasses, searchEffort = 4, 40_000_000

// search improves all of a job's routes: the ring first, and then the rest at no cost to it.
func (r *router) search(w *work) {
	r.steps = r.countSteps(w)
	isStrained := r.steps.reweigh(r.rates, r.others)
	r.countRing(r.all, w, +1)
	r.countRing(r.own, w, +1)
	// A job that meets no contention at all is not made to give way to later ones.
	if isStrained || w.shifts == 0 || r.ringState(w).price > 0 {
		r.pack(w)
	}
	r.negotiate(w, ringEffort)
	for pass, limit, moved := 0, r.effort+searchEffort, true; pass < searchPasses && moved && r.effort < limit; pass++ {
		r.steps.reweigh(r.rates, r.others)
		moved = false
		for i := 0; i < len(w.ports) && r.effort < limit; i++ {
			moved = r.improve(w, i) || moved
		}
	}
	r.countRing(r.own, w, -1)
	clear(r.places)
	w.footprint, r.steps = r.steps.footprint(r.rates), nil
}

// improve gives each route to a port the cheapest way that those before it leave. It keeps the new tree if that is cheaper.
func (r *router) improve(w *work, i int) (moved bool) {
	sources := r.openTree(w, i)
	r.lift(sources)
	var before, after price
	for s := range sources {
		for exit := range r.path(sources[s].at) {
			before = before.plus(r.price(&sources[s], exit))
		}
	}
	if before != (price{}) {
		for s := range sources {
			after = after.plus(r.cheapen(&sources[s]))
		}
		if t := r.harvest(sources); after.beats(before) {
			w.now.trees[i], moved = t, true
		}
		r.setExits(w.now.trees[i])
	}
	r.drop(sources)
	return moved
}

// openTree makes a port's routes those of the column. None is pinned.
func (r *router) openTree(w *work, i int) []source {
	sources := w.sourcesOf(r.Graph, i)
	if len(sources) > 0 {
		r.open(&w.ends[i])
		r.setExits(w.now.trees[i])
	}
	return sources
}

// lift takes the flows of the column's routes out of the loads, and drop puts them in.
func (r *router) lift(sources []source) { r.charge(sources, -1) }
func (r *router) drop(sources []source) { r.charge(sources, +1) }

func (r *router) charge(sources []source, sign int) {
	for i := range sources {
		s := &sources[i]
		if r.steps != nil {
			r.steps.count(&r.column, s, sign)
		}
		if s.isRing {
			for c := range r.path(s.at) {
				r.all[c], r.own[c] = r.all[c]+int32(sign), r.own[c]+int32(sign)
			}
		}
	}
}
