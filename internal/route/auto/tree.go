package auto

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// grower makes first trees towards the switch that its choices are aimed at.
//
// While channels are still empty, slight differences in price would scatter a
// Tree over many that later hosts must then share. A discount on one route,
// the trunk, gathers the tree there. As most switches then head for
// the trunk, few need to weigh all their choices, and a tree takes time in
// proportion to the switches and not to the cables.
type grower struct {
	*network
	*choices
	// cost is the price of each switch's route, and downCost that of its cheapest descent, which starts with descent.
	cost, downCost []int64
	descent        []route.Arc
	mustDescend    []bool
	scout          *scout
	trunk          []route.Arc
	isOnTrunk      []bool
	trunkDiscount  int64
	// inlets lists the fast cables that climb to each switch.
	inlets [][]inlet
	// offers has each switch's cheapest climb towards the trunk, if any.
	offers []bid
	// favourite is each switch's best climb when it last weighed them all.
	favourite []route.Arc
	// grown counts the trees towards this target.
	grown int
}

// inlet is a neighbour, and its channel to the switch in hand.
type inlet struct {
	from    graph.SwitchID
	channel route.Channel
}

func fastInlets(n *network, o *order) [][]inlet {
	inlets := make([][]inlet, n.Size())
	for from, exits := range exitsByKind(n, o) {
		for _, a := range exits[fastClimbs] {
			inlets[a.To] = append(inlets[a.To], inlet{graph.SwitchID(from), a.Channel})
		}
	}
	return inlets
}

// bid is a first hop, and the price of the route that it starts.
type bid struct {
	route.Arc
	cost int64
}

// noBid is dearer than any route.
const noBid = math.MaxInt64 >> indexBits

func newGrower(n *network, c *choices, trunkDiscount int64) *grower {
	size := n.Size()
	return &grower{
		network: n, choices: c, cost: make([]int64, size), downCost: make([]int64, size), descent: make([]route.Arc, size),
		mustDescend: make([]bool, size), scout: newScout(n), isOnTrunk: make([]bool, size), trunkDiscount: trunkDiscount,
		inlets: fastInlets(n, c.order),
		offers: slices.Repeat([]bid{{cost: noBid}}, size), favourite: make([]route.Arc, size),
	}
}

func (g *grower) face(target graph.SwitchID) {
	g.aim(target, 0)
	g.grown = 0
	for at := range g.favourite {
		g.favourite[at].To = graph.NoSwitch
	}
}

// grow fills t with cheap choices, ending at a port of the target.
//
// A table cannot see where a packet came from, so a switch that any packet
// descends to must send all packets down. Switches therefore decide from the top.
func (g *grower) grow(t route.Tree, last ib.PortNum, price []int64) {
	g.trunk = g.scout.appendTrunk(g.trunk[:0], g.choices, price)
	g.markTrunk(price, -g.trunkDiscount, true)
	g.downCost[g.target] = 0
	for _, at := range g.above {
		g.descent[at], g.downCost[at] = cheapest(g.descend[at], price, g.downCost)
	}
	clear(g.mustDescend)
	for _, at := range g.topDown {
		offer, best := g.offers[at], bid{cost: noBid}
		g.offers[at].cost = noBid
		if at == g.target {
			t[at], g.cost[at] = last, 0
			g.offer(at, price)
			continue
		}
		if !g.mustDescend[at] && len(g.climb[at]) > 0 {
			best = g.bestClimb(at, offer, price)
		}
		if best.cost == noBid || g.hops[at] == g.downHops[at] && g.downCost[at] <= best.cost {
			best = bid{g.descent[at], g.downCost[at]}
			g.mustDescend[best.To] = true
		}
		t[at], g.cost[at] = g.Port(at, best.Channel), best.cost
		if g.isOnTrunk[at] || best == offer {
			g.offer(at, price)
		}
	}
	g.markTrunk(price, g.trunkDiscount, false)
	g.grown++
}

func (g *grower) markTrunk(price []int64, change int64, isOn bool) {
	for _, a := range g.trunk {
		price[a.Channel] += change
		g.isOnTrunk[a.To] = isOn
	}
}

// offer tells the switches below one that heads for the trunk what it costs to follow.
func (g *grower) offer(at graph.SwitchID, price []int64) {
	for _, in := range g.inlets[at] {
		if cost := price[in.channel] + g.cost[at]; g.hops[in.from] > g.hops[at] && cost < g.offers[in.from].cost {
			g.offers[in.from] = bid{route.Arc{Channel: in.channel, To: at}, cost}
		}
	}
}

// favouriteLife is how many trees a favourite serves. Each tree changes the price of few channels.
const favouriteLife = 8

// bestClimb takes an offer that beats the favourite. Without one, a switch that has no hosts keeps its favourite.
func (g *grower) bestClimb(at graph.SwitchID, offer bid, price []int64) bid {
	if a := g.favourite[at]; a.To != graph.NoSwitch && (g.grown+int(at))%favouriteLife != 0 {
		cost := price[a.Channel] + g.cost[a.To]
		if offer.cost <= cost && offer.cost < siblingWeight/2 {
			return offer
		}
		if cost < siblingWeight/2 && len(g.Hosts[at]) == 0 {
			return bid{a, cost}
		}
	}
	a, cost := cheapest(g.climb[at], price, g.cost)
	g.favourite[at] = a
	return bid{a, cost}
}

// indexBits is enough for an index into one switch's arcs.
const indexBits = 8

// cheapest is the first of the arcs with the least price plus onward cost, and that sum.
func cheapest(arcs []route.Arc, price, onward []int64) (route.Arc, int64) {
	best := lowestBid(arcs, price, onward)
	return arcs[best&(1<<indexBits-1)], best >> indexBits
}

// lowestBid packs the index under the cost so as to need no branch; inlined, the compiler would put one back.
//
//go:noinline
func lowestBid(arcs []route.Arc, price, onward []int64) int64 {
	best := int64(math.MaxInt64)
	for i, a := range arcs {
		best = min(best, (price[a.Channel]+onward[a.To])<<indexBits|int64(i))
	}
	return best
}
