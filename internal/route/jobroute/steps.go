package jobroute

import (
	"weft/internal/route"
)

// stepLoads counts one job's flows on each channel, in each step of halving and all-to-all.
type stepLoads struct {
	halvings, shifts int
	// flows is by channel and then step. A channel that has had none has no row.
	flows [][]uint16
	used  []route.Channel
	// weight is by step.
	weight []float64
}

// pressure is a channel's mean strain over the steps of each pattern. Jobs take their steps independently, so theirs multiply.
type pressure struct{ halving, shift float64 }

// sharedFactor makes another job's flows count for more: sharing slows both jobs, and that one cannot give way.
const sharedFactor = 4

// use is a job's pressure on a channel.
type use struct {
	channel route.Channel
	pressure
}

// countSteps counts the flows on a job's present routes. The result lasts until the next call, as there may be thousands of small jobs.
func (r *router) countSteps(w *work) *stepLoads {
	l := &r.counted
	if l.flows == nil {
		l.flows = make([][]uint16, len(r.Peer))
	}
	for _, c := range l.used {
		l.flows[c] = nil
	}
	l.halvings, l.shifts, l.used = w.halvings, w.shifts, l.used[:0]
	for i := range w.ports {
		sources := r.openTree(w, i)
		for s := range sources {
			l.count(&r.column, &sources[s], +1)
		}
	}
	return l
}

func (l *stepLoads) count(c *column, s *source, sign int) {
	for exit := range c.path(s.at) {
		if l.flows[exit] == nil {
			l.flows[exit], l.used = make([]uint16, l.halvings+l.shifts), append(l.used, exit)
		}
		flows := l.flows[exit]
		for _, step := range s.steps {
			flows[step] += uint16(sign)
		}
	}
}

// price is the strain that a source's flows would add to a channel, beyond that on an idle one.
func (l *stepLoads) price(s *source, exit route.Channel, strain *strain, others pressure, extraHops float64) float64 {
	sum := func(steps []uint16, others float64) (price float64) {
		flows := l.flows[exit]
		if flows == nil {
			for _, step := range steps {
				price += l.weight[step]
			}
			return price * (max(others*strain.added[0]-1, 0) + extraHops)
		}
		var idle float64
		for _, step := range steps {
			price, idle = price+l.weight[step]*strain.added[min(flows[step], mostFlows)], idle+l.weight[step]
		}
		return max(others*price-idle, 0) + idle*extraHops
	}
	return sum(s.steps[:s.halvings], others.halving) + sum(s.steps[s.halvings:], others.shift)
}

// reweigh gives the most weight to the steps with the least contention, where one flow decides the pace. Both patterns count the same.
// It reports whether there is any contention.
func (l *stepLoads) reweigh(rates rates, others []pressure) (isStrained bool) {
	excess := make([]float64, l.halvings+l.shifts)
	for _, c := range l.used {
		s := rates[c]
		for step, flows := range l.flows[c] {
			if flows > 0 {
				pressure := others[c].shift
				if step < l.halvings {
					pressure = others[c].halving
				}
				excess[step] += max((pressure*(s.of[min(flows, mostFlows)]-1))/(growth-1)-float64(flows), 0)
			}
		}
	}
	l.weight = make([]float64, len(excess))
	for step := range excess {
		count := l.shifts
		if step < l.halvings {
			count = l.halvings
		}
		// The constant keeps a step with no contention from outweighing all others.
		l.weight[step] = 1 / float64(count) / (growth/2 + excess[step])
		isStrained = isStrained || excess[step] > 0
	}
	return isStrained
}

func (l *stepLoads) footprint(rates rates) []use {
	uses := make([]use, len(l.used))
	for i, c := range l.used {
		mean := func(steps []uint16) (strain float64) {
			for _, flows := range steps {
				strain += rates[c].of[min(flows, mostFlows)]
			}
			return 1 + sharedFactor*max(strain/float64(max(len(steps), 1))-1, 0)
		}
		uses[i] = use{c, pressure{halving: mean(l.flows[c][:l.halvings]), shift: mean(l.flows[c][l.halvings:])}}
	}
	return uses
}

// press makes later searches avoid a job's channels.
func (r *router) press(w *work) {
	// This keeps the product of many jobs finite.
	const most = 1e100
	if w.footprint == nil {
		w.footprint = r.countSteps(w).footprint(r.rates)
	}
	for _, u := range w.footprint {
		p := &r.others[u.channel]
		p.halving, p.shift = min(p.halving*u.halving, most), min(p.shift*u.shift, most)
	}
}
