package repair

import (
	"math"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

const (
	// What changing an entry adds to a route's length, in half hops. A host's route stays a
	// shortest one, while the light traffic of other Ends may take two hops more.
	hostReluctance, agentReluctance = 1, 5
	// siblingPrice outweighs any load, and keeps a port's LIDs on different channels.
	siblingPrice = 1 << 40
	// trunkPart is the part of one host's load that is taken off the price of its trunk.
	trunkPart = 8
	// hopPart is the part of it that a hop must save, for a route to move to a longer one.
	hopPart = 16
)

// best is the cheapest of a switch's shortest ways up, or down. It is ib.NoRoute if there is none.
func (m *repairer) best(at graph.SwitchID, up bool) ib.PortNum {
	var room [256]ib.PortNum
	shortest, least := room[:0], int32(math.MaxInt32)
	for i, link := range m.g.Switches[at].Links {
		port, next := ib.PortNum(i), link.Peer
		if next == graph.NoSwitch || next == at || m.climbs(at, next) != up || !up && !m.descends(next) {
			continue
		}
		switch length := m.length(at, port); {
		case length < least:
			shortest, least = append(shortest[:0], port), length
		case length == least:
			shortest = append(shortest, port)
		}
	}
	if len(shortest) == 1 {
		return shortest[0]
	}
	best, lowest := ib.NoRoute, int64(math.MaxInt64)
	for _, port := range shortest {
		if price := m.price(at, port); price < lowest {
			best, lowest = port, price
		}
	}
	return best
}

func (m *repairer) beats(at graph.SwitchID, port, other ib.PortNum) bool {
	a, b := m.length(at, port), m.length(at, other)
	return a < b || a == b && m.price(at, port) < m.price(at, other)
}

func (m *repairer) descends(at graph.SwitchID) bool {
	next := m.beyond(at, m.port(at))
	return at == m.to.Switch || next != graph.NoSwitch && !m.climbs(at, next)
}

// length is that of the route which starts with a port, in half hops and with the reluctance to change.
func (m *repairer) length(at graph.SwitchID, port ib.PortNum) int32 {
	length := 2 * m.hops(m.g.Switches[at].Links[port].Peer)
	switch {
	case m.placing || port == m.tables[at][m.lid]:
		return length
	case m.to.Kind == graph.Host:
		return length + hostReluctance
	default:
		return length + agentReluctance
	}
}

func (m *repairer) hops(at graph.SwitchID) int32 {
	s := &m.state[at]
	if at == m.to.Switch {
		return 0
	}
	if s.measured != m.serial {
		s.hops, s.measured = 1+m.hops(m.beyond(at, m.port(at))), m.serial
	}
	return s.hops
}

// price is that of the route which starts with a port. For light traffic, the first cable's is enough.
func (m *repairer) price(at graph.SwitchID, port ib.PortNum) (price int64) {
	for offset := range m.to.LMC.Count() {
		if offset != m.to.offset && m.tables[at][m.to.LID+ib.LID(offset)] == port {
			price += siblingPrice
		}
	}
	for {
		link := &m.g.Switches[at].Links[port]
		price += m.idle[link.Rate] + m.weight[link.Rate]*int64(m.loads.of(m.g, at, m.to.offset)[port])
		if m.state[at].trunk == port {
			price -= m.hostShare / trunkPart
		}
		if at = link.Peer; at == m.to.Switch || m.to.Kind != graph.Host {
			return price
		}
		port = m.port(at)
	}
}
