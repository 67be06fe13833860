package auto

import (
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// weigher gives the switches that have no entry in a tree their cheapest options, as they are asked for.
//
// In a large fabric its time goes in cache misses, so it keeps what it needs of a channel or a switch together.
type weigher struct {
	o        *options
	b        *balancer
	prices   []int64
	channels []weighedChannel
	switches []weighedSwitch
	// breadth bounds the uplinks that a switch weighs. They take turns, but for tip: the uplink that the last switch of each level chose.
	breadth int
	tip     []uint8
	tree    route.Tree
	// weighed marks the switches that have chosen their entries in it.
	weighed []bool
	// turn counts the trees.
	turn int32
	// rivals is a further price of each leaf's uplinks, by number.
	rivals [256]int64
	// ahead and fetched belong to prefetch.
	ahead   []graph.SwitchID
	fetched int64
}

type weighedChannel struct {
	to graph.SwitchID
	// A detour makes its channel dearer until this turn, as a shift sends to a run of hosts at once.
	crowdedUntil int32
	weight       int16
	// number is that of an uplink, and leafNumber that of a leaf's. Each is noUplink for other channels.
	number, leafNumber uint8
}

type weighedSwitch struct {
	cost  int64
	first route.Channel
	// Each of these equals the turn if the cost is known, and if the switch is on the host's way down.
	costed, joins int32
	// window is the length of the run of hosts that a shift sends to through the switch, and half as much again.
	window         int32
	level, uplinks int16
}

func newWeigher(o *options, b *balancer, breadth int) *weigher {
	w := &weigher{
		o: o, b: b, prices: b.price(0), breadth: breadth, tip: make([]uint8, len(o.tiers)),
		channels: make([]weighedChannel, len(o.Peer)), switches: make([]weighedSwitch, o.Size()), weighed: make([]bool, o.Size()),
	}
	below := make([]int, o.Size())
	for level, tier := range o.tiers {
		for _, at := range tier {
			below[at] = min(below[at]+len(o.Hosts[at]), len(o.Ends))
			w.switches[at] = weighedSwitch{first: o.First[at], window: int32(1 + 3*below[at]/2), level: int16(level), uplinks: int16(len(o.uplinks[at]))}
			for parent := range o.parents(at) {
				below[parent] += below[at]
			}
			for _, a := range o.Arcs[at] {
				c := weighedChannel{to: a.To, weight: int16(b.weight[a.Channel]), number: o.number[a.Channel], leafNumber: noUplink}
				if level == 0 {
					c.leafNumber = c.number
				}
				w.channels[a.Channel] = c
			}
		}
	}
	return w
}

func (w *weigher) begin(t route.Tree) {
	w.turn++
	clear(w.weighed)
	w.tree, w.switches[w.o.target].cost, w.switches[w.o.target].costed = t, 0, w.turn
}

// complete chooses the entries that a switch's route lacks, and finds its cost.
func (w *weigher) complete(at graph.SwitchID) {
	s := &w.switches[at]
	if port := w.tree[at]; port != ib.NoRoute {
		s.cost, s.costed = w.costVia(s, s.first+route.Channel(port)), w.turn
		return
	}
	best, least := route.Channel(0), int64(noBid)
	if numbers := int(s.uplinks); numbers > w.breadth {
		// All switches try the same numbers, and so share the work on the rest of those routes.
		for i, number := 0, w.tip[s.level]; i <= w.breadth; i++ {
			if port := w.o.regularFor(number)[at]; port != ib.NoRoute {
				if cost := w.costVia(s, s.first+route.Channel(port)); cost < least {
					best, least = s.first+route.Channel(port), cost
				}
			}
			number = w.inTurn(i, numbers)
		}
	}
	if least == noBid {
		for _, a := range w.o.of(at) {
			if cost := w.costVia(s, a.Channel); cost < least {
				best, least = a.Channel, cost
			}
		}
	}
	w.tree[at], w.tip[s.level] = ib.PortNum(best-s.first), w.channels[best].number
	s.cost, s.costed, w.weighed[at] = least, w.turn, true
}

// inTurn is the i-th of the uplinks whose turn it is to be weighed. The turns are
// scrambled, or the hosts that were dealt a missing uplink would all meet the same few others.
func (w *weigher) inTurn(i, numbers int) uint8 {
	const goldenRatio = 0x9e3779b9
	number := int(uint64(uint32(w.turn)*goldenRatio)*uint64(numbers)>>32) + i
	if number >= numbers {
		number -= numbers
	}
	return uint8(number)
}

// prefetch reads the first two channels of the routes that some senders are about to weigh. These
// reads do not wait for each other, so their cache misses overlap, and complete then has few.
func (w *weigher) prefetch(senders []sender) {
	if len(senders) == 0 || int(w.switches[senders[0].at].uplinks) <= w.breadth {
		return
	}
	ahead, sum := w.ahead[:0], int64(0)
	for i := range w.breadth {
		regular := w.o.regularFor(w.inTurn(i, int(w.switches[senders[0].at].uplinks)))
		for _, s := range senders {
			if port := regular[s.at]; port != ib.NoRoute {
				c := w.o.First[s.at] + route.Channel(port)
				ahead, sum = append(ahead, w.channels[c].to), sum+w.prices[c]
			}
		}
	}
	for _, at := range ahead {
		if port := w.tree[at]; port != ib.NoRoute {
			c := w.o.First[at] + route.Channel(port)
			sum += w.prices[c] + int64(w.channels[c].to)
		}
	}
	// The compiler would drop reads whose result is not kept.
	w.ahead, w.fetched = ahead, sum
}

func (w *weigher) costVia(from *weighedSwitch, c route.Channel) int64 {
	channel := &w.channels[c]
	cost := w.prices[c] + w.rivals[channel.leafNumber] + w.b.flow*int64(max(channel.crowdedUntil-w.turn, 0))/int64(from.window)
	next := &w.switches[channel.to]
	if next.costed != w.turn {
		w.complete(channel.to)
	}
	return cost + next.cost
}

// charge counts a sender's routes until they join the host's way down. They crowd its own exit.
func (w *weigher) charge(s sender) {
	from := &w.switches[s.at]
	until := &w.channels[from.first+route.Channel(w.tree[s.at])].crowdedUntil
	*until = min(max(*until, w.turn)+from.window, 1<<30)
	for at := s.at; w.switches[at].joins != w.turn; {
		c := w.switches[at].first + route.Channel(w.tree[at])
		w.b.channels.add(int(c), s.hosts*int64(w.channels[c].weight))
		at = w.channels[c].to
	}
}
