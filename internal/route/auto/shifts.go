package auto

import (
	"math"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

const (
	shiftPasses = 2
	// An entry moves only to save one part in leastSaving of its cost.
	leastSaving = 20
)

// shiftBalancer moves single entries so that the flows of each shift share fewer channels.
// It does for any fabric what a deal does for a regular one, at far greater cost.
type shiftBalancer struct {
	*network
	loads   *shiftLoads
	choices *choices
	rank    []int
	// place is that of the host in hand, and exit has each switch's channel towards it.
	place int
	exit  []route.Channel
	// senders has the switches with hosts whose routes have been followed as far as each switch.
	senders [][]graph.SwitchID
}

// balanceShifts changes the entries for base LIDs in a copy of some tables, which must keep to the order.
func balanceShifts(n *network, o *order, hostOrder []int, from graph.Tables) graph.Tables {
	b := &shiftBalancer{
		network: n, loads: newShiftLoads(n, hostOrder), choices: newChoices(n, o), rank: o.ranks(),
		exit: make([]route.Channel, n.Size()), senders: make([][]graph.SwitchID, n.Size()),
	}
	tables := make(graph.Tables, len(from))
	for at, row := range from {
		tables[at] = slices.Clone(row)
	}
	for place, i := range hostOrder {
		b.read(tables, place, &n.Ends[i])
		for j, leaf := range n.Leaves {
			b.addFlows(leaf, n.Leaves[j:j+1], +1)
		}
		b.addRoutes(+1)
	}
	for range shiftPasses {
		for place, i := range hostOrder {
			b.read(tables, place, &n.Ends[i])
			b.improveTree()
			for at, c := range b.exit {
				tables[at][n.Ends[i].LID] = n.Port(graph.SwitchID(at), c)
			}
		}
	}
	return tables
}

func (b *shiftBalancer) read(tables graph.Tables, place int, host *graph.End) {
	if b.place = place; place == b.loads.first[host.Switch] {
		b.choices.measure(host.Switch, 0)
	}
	for at := range b.exit {
		b.exit[at] = b.First[at] + route.Channel(tables[at][host.LID])
	}
}

func (b *shiftBalancer) next(at graph.SwitchID) graph.SwitchID { return b.Peer[b.exit[at]] }

func (b *shiftBalancer) addFlows(at graph.SwitchID, senders []graph.SwitchID, sign int) {
	for ; at != b.choices.target; at = b.next(at) {
		b.loads.add(b.exit[at], senders, b.place, sign)
	}
}

func (b *shiftBalancer) addRoutes(sign int64) {
	for _, leaf := range b.Leaves {
		for at := leaf; at != b.choices.target; at = b.next(at) {
			b.loads.routes[b.exit[at]] += sign * int64(len(b.Hosts[leaf])) * int64(b.loads.weight[b.exit[at]])
		}
	}
}

// improveTree follows the routes up the order, and then down.
func (b *shiftBalancer) improveTree() {
	// Routes to one host never compete.
	b.addRoutes(-1)
	for _, leaf := range b.Leaves {
		b.senders[leaf] = append(b.senders[leaf][:0], leaf)
	}
	for _, at := range slices.Backward(b.choices.topDown) {
		b.forward(at)
	}
	for _, at := range b.choices.topDown {
		b.forward(at)
	}
	b.addRoutes(+1)
}

func (b *shiftBalancer) forward(at graph.SwitchID) {
	senders := b.senders[at]
	if len(senders) == 0 || at == b.choices.target {
		return
	}
	b.addFlows(at, senders, -1)
	b.exit[at] = b.cheapestExit(at, senders)
	b.addFlows(at, senders, +1)
	b.senders[at], b.senders[b.next(at)] = senders[:0], append(b.senders[b.next(at)], senders...)
}

// cheapestExit keeps to the order. Only a switch that no other sends to may take a longer route, so detours do not add up.
func (b *shiftBalancer) cheapestExit(at graph.SwitchID, senders []graph.SwitchID) route.Channel {
	longest, mustDescend := min(b.choices.hops[at]+detour, shortRoute), false
	for _, a := range b.Arcs[at] {
		if b.next(a.To) == at {
			longest, mustDescend = b.hops(at), mustDescend || b.rank[a.To] < b.rank[at]
		}
	}
	best, least := b.exit[at], b.cost(b.exit[at], senders, math.MaxInt64)
	least -= least / leastSaving
	for _, a := range b.Arcs[at] {
		descends := b.rank[a.To] > b.rank[at]
		if a.Channel == b.exit[at] || descends && b.climbs(a.To) || !descends && mustDescend || b.hops(a.To) >= longest {
			continue
		}
		if cost := b.cost(a.Channel, senders, least); cost < least {
			best, least = a.Channel, cost
		}
	}
	return best
}

func (b *shiftBalancer) climbs(at graph.SwitchID) bool {
	return at != b.choices.target && b.rank[b.next(at)] < b.rank[at]
}

func (b *shiftBalancer) hops(at graph.SwitchID) (hops int32) {
	for ; at != b.choices.target; at = b.next(at) {
		hops++
	}
	return hops
}

// cost is that of the route which starts with a channel. It stops counting at a limit.
func (b *shiftBalancer) cost(c route.Channel, senders []graph.SwitchID, limit int64) int64 {
	sum := b.loads.cost(c, senders, b.place)
	for at := b.Peer[c]; at != b.choices.target && sum < limit; at = b.next(at) {
		sum += b.loads.cost(b.exit[at], senders, b.place)
	}
	return sum
}
