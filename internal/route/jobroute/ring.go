package jobroute

import (
	"slices"

	"weft/internal/route"
)

const (
	// ringPasses is how often the flows that share a channel are moved, within ringEffort.
	ringPasses, ringEffort = 30, 20_000_000
	// A running job gets less, as a repair may be waiting.
	runningEffort = ringEffort / 20
	// contestPrice is what a channel gains for each flow that has shared it at the end of a pass.
	contestPrice = 0.25
	// foreignFactor makes a channel dearer that another job's ring has, as sharing it slows both.
	foreignFactor = 8
)

// rings has, by channel, the flows of all jobs' rings and of the present job's, and how often it was contested.
type rings struct {
	all, own, contests []int32
	// places has the prices that pack has set.
	places []float64
}

func newRings(channels int) rings {
	return rings{all: make([]int32, channels), own: make([]int32, channels), contests: make([]int32, channels), places: make([]float64, channels)}
}

func (r *router) countRing(flows []int32, w *work, sign int32) {
	for _, t := range w.now.trees {
		for _, c := range t.ring() {
			flows[c] += sign
		}
	}
}

// ringPrice is that of one more flow on a channel. It is 0 where there is room for it.
func (r *router) ringPrice(c route.Channel, flows int32) float64 {
	s := r.rates[c]
	if s.weight*float64(flows+1) <= 1 {
		return 0
	}
	price := s.added[min(flows, mostFlows)] / growth
	if r.all[c] > r.own[c] {
		price *= foreignFactor
	}
	return price
}

// ringState is a ring's fullest channel, and the price of all its flows.
type ringState struct{ fullest, price float64 }

func (r *router) ringState(w *work) (s ringState) {
	for _, t := range w.now.trees {
		for _, c := range t.ring() {
			s.fullest, s.price = max(s.fullest, 1, r.rates[c].weight*float64(r.all[c])), s.price+r.ringPrice(c, r.all[c]-1)
		}
	}
	return s
}

// separateRing is negotiate for a job that is running. Routes that all work move only if the ring gets faster.
func (r *router) separateRing(w *work) {
	r.countRing(r.own, w, +1)
	before, trees := r.ringState(w), slices.Clone(w.now.trees)
	if after := r.negotiate(w, runningEffort); after.fullest < before.fullest || w.broken > 0 && after.price < before.price {
		w.footprint = nil
	} else {
		r.replaceTrees(w, trees)
	}
	r.countRing(r.own, w, -1)
}

// negotiate gives each flow that shares a channel the cheapest route, and makes the channels that
// stay contested dearer in each pass, until some other flow gives way. It keeps the best pass.
func (r *router) negotiate(w *work, effort int) ringState {
	best, trees := r.ringState(w), slices.Clone(w.now.trees)
	isContested := func(c route.Channel) bool { return r.ringPrice(c, r.all[c]-1) > 0 }
	var contested []route.Channel
	// Flows that have just been repaired come first, in case the effort runs out.
	turns := slices.Clone(w.repaired)
	for i := range w.ports {
		turns = append(turns, i)
	}
	for pass, limit := 0, r.effort+effort; pass < ringPasses && best.price > 0 && r.effort < limit; pass++ {
		for _, i := range turns {
			if slices.ContainsFunc(w.now.trees[i].ring(), isContested) && r.effort < limit {
				r.moveRing(w, i)
			}
		}
		if now := r.ringState(w); now.price < best.price && now.fullest <= best.fullest {
			best = now
			copy(trees, w.now.trees)
		}
		for _, t := range w.now.trees {
			for _, c := range t.ring() {
				if isContested(c) {
					r.contests[c]++
					contested = append(contested, c)
				}
			}
		}
	}
	for _, c := range contested {
		r.contests[c] = 0
	}
	r.replaceTrees(w, trees)
	return best
}

// moveRing gives a port's ring flow a free choice. Routes that meet its new one join it.
func (r *router) moveRing(w *work, i int) {
	sources := r.openTree(w, i)
	r.lift(sources)
	r.cheapen(&sources[0])
	r.graft(sources[1:], r.exitsOf(w.now, i, r.wanted[0]))
	r.drop(sources)
	w.now.trees[i] = r.harvest(sources)
}

// replaceTrees goes back to earlier routes.
func (r *router) replaceTrees(w *work, trees []tree) {
	for i, t := range trees {
		if !slices.Equal(t.channels, w.now.trees[i].channels) {
			sources := r.openTree(w, i)
			r.lift(sources)
			r.setExits(t)
			r.drop(sources)
			w.now.trees[i] = t
		}
	}
}
