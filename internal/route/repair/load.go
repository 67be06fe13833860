package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/graph"
)

// loads guide the choice among equally short routes. They need not be exact:
// hosts that come and go as sources change a switch's weight only from zero.
type loads struct {
	// weight is the number of hosts that each switch counts for.
	weight []int32
	// routes counts host routes by switch, and there by offset from the base LID and then port.
	routes [][]int32
}

func newLoads(g *graph.Graph, weight []int32) *loads {
	offsets := 1
	for _, end := range g.Ends {
		offsets = max(offsets, end.LMC.Count())
	}
	l := &loads{weight: weight, routes: make([][]int32, len(g.Switches))}
	for at, sw := range g.Switches {
		l.routes[at] = make([]int32, offsets*len(sw.Links))
	}
	return l
}

// of is one switch's counts for one offset.
func (l *loads) of(g *graph.Graph, at graph.SwitchID, offset int) []int32 {
	ports := len(g.Switches[at].Links)
	return l.routes[at][offset*ports:][:ports]
}

func (p *Plan) measure() *loads {
	l := newLoads(p.Graph, hostCounts(p.Graph))
	for i := range p.Graph.Ends {
		p.charge(l, p.Tables, &p.Graph.Ends[i], +1)
	}
	return l
}

// charge adds the routes from all switches to a host, or takes them away.
func (n *network) charge(l *loads, tables graph.Tables, to *graph.End, sign int32) {
	if to.Kind != graph.Host {
		return
	}
	for offset := range to.LMC.Count() {
		for from, weight := range l.weight {
			if weight != 0 {
				n.chargeRoute(l, tables, graph.SwitchID(from), destination{to, offset}, sign*weight)
			}
		}
	}
}

// chargeRoute stops where a route is broken, or has looped for a while.
func (n *network) chargeRoute(l *loads, tables graph.Tables, at graph.SwitchID, to destination, routes int32) {
	for hops := 0; at != to.Switch && hops < mad.MaxHops; hops++ {
		port := tables[at][to.lid()]
		next := n.beyond(at, port)
		if next == graph.NoSwitch {
			return
		}
		l.of(n.g, at, to.offset)[port] += routes
		at = next
	}
}

func (l *loads) clone() *loads {
	c := &loads{weight: l.weight, routes: make([][]int32, len(l.routes))}
	for at, routes := range l.routes {
		c.routes[at] = slices.Clone(routes)
	}
	return c
}

// carryOver is the loads for g, where own has the former index of each switch.
func (l *loads) carryOver(g *graph.Graph, own []graph.SwitchID) *loads {
	next := newLoads(g, make([]int32, len(own)))
	for at, was := range own {
		if was != graph.NoSwitch {
			next.weight[at] = l.weight[was]
			copy(next.routes[at], l.routes[was])
		}
	}
	return next
}

// destination is one of an End's LIDs.
type destination struct {
	*graph.End
	offset int
}

func (d destination) lid() ib.LID { return d.LID + ib.LID(d.offset) }

// linkWeights turns loads into prices. A route costs more on a slower channel, and one that is
// slower than the typical host starts as if it had the load that would slow a flow as much.
type linkWeights struct {
	weight, idle [1 << 8]int64
	// hostShare is the price of all the routes to one host.
	hostShare int64
}

func newLinkWeights(g *graph.Graph) *linkWeights {
	const hostWeight = 256
	var hostsAt [1 << 8]int64
	var hosts, typical int64
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts, hostsAt[end.Rate] = hosts+1, hostsAt[end.Rate]+1
		}
	}
	mbps := func(rate int) int64 { return int64(max(ib.Rate(rate).Mbps(), ib.SlowestRate.Mbps())) }
	typical = mbps(slices.Index(hostsAt[:], slices.Max(hostsAt[:])))
	t := &linkWeights{hostShare: hosts * hostWeight}
	for rate := range t.weight {
		t.weight[rate] = max(1, hostWeight*typical/mbps(rate))
		t.idle[rate] = max(0, t.weight[rate]-hostWeight) * hosts
	}
	return t
}
