package auto

import (
	"math"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// An entry moves only to save one part in leastSaving of its cost.
const leastSaving = 100

// flowLoads knows which flows run at once, and prices the routes to one host at a time.
type flowLoads interface {
	// face turns to the host at a place in the host order.
	face(place int, host *graph.End)
	// add counts the flows from the hosts of some switches on a channel, or takes them off.
	add(c route.Channel, senders []graph.SwitchID, sign int)
	// cost is that of adding them to a channel, on which they meet some routes to other hosts, counted by its weight.
	cost(c route.Channel, senders []graph.SwitchID, routes int64) int64
}

// mover moves single entries for base LIDs, so that flows which run at once share fewer channels.
type mover struct {
	*network
	hostOrder []int
	tables    graph.Tables
	loads     flowLoads
	// leastGain is what a move must save beyond leastSaving.
	leastGain int64
	// slack is how many hops a route may add to the shortest.
	slack   int32
	choices *choices
	rank    []int
	turnIndex
	// routes counts those on each channel by its weight, and turning those on each turn by that of the faster channel.
	routes, turning []int64
	weight          []int32
	// exit has each switch's channel towards the host in hand.
	exit []route.Channel
	// senders has the switches with hosts whose routes have been followed as far as each switch.
	senders [][]graph.SwitchID
}

// newMover works on a copy of some tables, which must keep to the order.
func newMover(n *network, o *order, hostOrder []int, from graph.Tables, loads flowLoads) *mover {
	m := &mover{
		network: n, hostOrder: hostOrder, tables: make(graph.Tables, len(from)), loads: loads, choices: newChoices(n, o), rank: o.ranks(),
		turnIndex: newTurnIndex(n), routes: make([]int64, len(n.Peer)), exit: make([]route.Channel, n.Size()), senders: make([][]graph.SwitchID, n.Size()),
	}
	m.weight, _ = linkWeights(n)
	m.turning = make([]int64, m.turnCount())
	for at, row := range from {
		m.tables[at] = slices.Clone(row)
	}
	m.visit(func() { m.addRoutes(+1) })
	return m
}

// visit takes each host in hand, and keeps the exits that do leaves.
func (m *mover) visit(do func()) {
	for place, i := range m.hostOrder {
		host := &m.Ends[i]
		if host == m.Hosts[host.Switch][0] {
			m.choices.measure(host.Switch, 0)
		}
		for at := range m.exit {
			m.exit[at] = m.First[at] + route.Channel(m.tables[at][host.LID])
		}
		m.loads.face(place, host)
		do()
		for at, c := range m.exit {
			m.tables[at][host.LID] = m.Port(graph.SwitchID(at), c)
		}
	}
}

// count adds all flows to the loads.
func (m *mover) count() {
	m.visit(func() {
		for i, leaf := range m.Leaves {
			m.addFlows(leaf, m.Leaves[i:i+1], +1)
		}
	})
}

// pass wants the loads to have all flows.
func (m *mover) pass() { m.visit(m.improveTree) }

func (m *mover) next(at graph.SwitchID) graph.SwitchID { return m.Peer[m.exit[at]] }

func (m *mover) addFlows(at graph.SwitchID, senders []graph.SwitchID, sign int) {
	for ; at != m.choices.target; at = m.next(at) {
		m.loads.add(m.exit[at], senders, sign)
	}
}

func (m *mover) addRoutes(sign int64) {
	for _, leaf := range m.Leaves {
		routes := sign * int64(len(m.Hosts[leaf]))
		for at := leaf; at != m.choices.target; at = m.next(at) {
			in := m.exit[at]
			m.routes[in] += routes * int64(m.weight[in])
			if m.Peer[in] != m.choices.target {
				out := m.exit[m.Peer[in]]
				m.turning[m.turn(in, out)] += routes * int64(min(m.weight[in], m.weight[out]))
			}
		}
	}
}

// improveTree follows the routes up the order, and then down.
func (m *mover) improveTree() {
	// Routes to one host never compete.
	m.addRoutes(-1)
	for _, leaf := range m.Leaves {
		m.senders[leaf] = append(m.senders[leaf][:0], leaf)
	}
	// An entry may move only when all its senders have come, so those that are to descend wait for the ones from above.
	for _, at := range slices.Backward(m.choices.topDown) {
		if len(m.senders[at]) > 0 && m.climbs(at) {
			if m.choose(at); m.climbs(at) {
				m.forward(at)
			}
		}
	}
	for _, at := range m.choices.topDown {
		if len(m.senders[at]) > 0 && at != m.choices.target {
			m.choose(at)
			m.forward(at)
		}
	}
	m.addRoutes(+1)
}

func (m *mover) choose(at graph.SwitchID) {
	m.addFlows(at, m.senders[at], -1)
	m.exit[at] = m.cheapestExit(at, m.senders[at])
	m.addFlows(at, m.senders[at], +1)
}

func (m *mover) forward(at graph.SwitchID) {
	m.senders[at], m.senders[m.next(at)] = m.senders[at][:0], append(m.senders[m.next(at)], m.senders[at]...)
}

// cheapestExit keeps to the order, as a switch that descends goes on doing so.
// Only a switch that no other sends to may take a longer route, so detours do not add up.
func (m *mover) cheapestExit(at graph.SwitchID, senders []graph.SwitchID) route.Channel {
	best, least := m.exit[at], m.cost(m.exit[at], senders, math.MaxInt64)
	if least -= least/leastSaving + m.leastGain; least <= 0 {
		return best
	}
	longest, mustDescend := min(m.choices.hops[at]+m.slack, shortRoute), !m.climbs(at)
	for _, a := range m.Arcs[at] {
		if m.next(a.To) == at {
			longest = m.hops(at)
		}
	}
	for _, a := range m.Arcs[at] {
		descends := m.rank[a.To] > m.rank[at]
		if a.Channel == m.exit[at] || descends && m.climbs(a.To) || !descends && mustDescend || m.hops(a.To) >= longest {
			continue
		}
		if cost := m.cost(a.Channel, senders, least); cost < least {
			best, least = a.Channel, cost
		}
	}
	return best
}

func (m *mover) climbs(at graph.SwitchID) bool {
	return at != m.choices.target && m.rank[m.next(at)] < m.rank[at]
}

func (m *mover) hops(at graph.SwitchID) (hops int32) {
	for ; at != m.choices.target; at = m.next(at) {
		hops++
	}
	return hops
}

// cost is that of the route which starts with a channel. It stops counting at a limit.
func (m *mover) cost(c route.Channel, senders []graph.SwitchID, limit int64) int64 {
	sum := m.loads.cost(c, senders, m.routes[c])
	for m.Peer[c] != m.choices.target && sum < limit {
		out := m.exit[m.Peer[c]]
		sum += m.loads.cost(out, senders, m.routes[out]-m.turning[m.turn(c, out)])
		c = out
	}
	return sum
}
