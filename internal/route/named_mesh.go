package route

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/route/graph"
)

// mesh sorts cables into the dimensions of a grid, by its squares alone.
type mesh struct {
	*network
	// neighbours lists each switch's, once each and in order.
	neighbours [][]graph.SwitchID
	// leader joins channels into sets. A channel that leads itself stands for its set.
	leader []channel
}

// dimensions gives the channels of one dimension of a mesh or torus the same number, or nil if it finds only one.
// Opposite sides of a square run the same way, which joins cables into slices through the grid.
func (n *network) dimensions() []channel {
	m := &mesh{network: n, neighbours: make([][]graph.SwitchID, n.size()), leader: make([]channel, len(n.peer))}
	for c := range m.leader {
		m.leader[c] = channel(c)
	}
	for at := range graph.SwitchID(n.size()) {
		for _, a := range n.arcs[at] {
			m.neighbours[at] = append(m.neighbours[at], a.to)
			m.join(a.channel, m.between(a.to, at))
		}
		m.neighbours[at] = slices.Compact(m.neighbours[at])
	}
	m.eachCorner(func(at, a, b, across graph.SwitchID) {
		if across != graph.NoSwitch {
			m.join(m.between(at, a), m.between(b, across))
		}
	})
	m.chainSlices()
	found := map[channel]bool{}
	for _, a := range slices.Concat(n.arcs...) {
		m.leader[a.channel] = m.find(a.channel)
		found[m.leader[a.channel]] = true
	}
	if len(found) < 2 {
		return nil
	}
	return m.leader
}

// chainSlices joins the slices that follow each other: they touch, and do not cross. A lost
// cable can hide a crossing, but those slices touch less often, so the most often go first.
func (m *mesh) chainSlices() {
	crossed, touches := map[channel][]channel{}, map[[2]channel]int{}
	m.eachCorner(func(at, a, b, across graph.SwitchID) {
		one, other := m.find(m.between(at, a)), m.find(m.between(at, b))
		if across == graph.NoSwitch {
			touches[[2]channel{one, other}]++
		} else if !slices.Contains(crossed[one], other) {
			crossed[one] = append(crossed[one], other)
		}
	})
	for _, pair := range slices.SortedFunc(maps.Keys(touches), func(a, b [2]channel) int {
		return cmp.Or(cmp.Compare(touches[b], touches[a]), slices.Compare(a[:], b[:]))
	}) {
		one, other := m.find(pair[0]), m.find(pair[1])
		if one != other && !slices.ContainsFunc(crossed[one], func(c channel) bool { return m.find(c) == other }) {
			m.join(one, other)
			crossed[m.find(one)] = slices.Concat(crossed[one], crossed[other])
		}
	}
}

// eachCorner visits each switch with each two of its neighbours, and the switch that makes them a square, or graph.NoSwitch.
func (m *mesh) eachCorner(visit func(at, a, b, across graph.SwitchID)) {
	for at := range graph.SwitchID(m.size()) {
		for _, a := range m.neighbours[at] {
			for _, b := range m.neighbours[at] {
				if a != b {
					visit(at, a, b, m.across(at, a, b))
				}
			}
		}
	}
}

func (m *mesh) across(at, a, b graph.SwitchID) graph.SwitchID {
	for _, other := range m.neighbours[a] {
		if _, isShared := slices.BinarySearch(m.neighbours[b], other); isShared && other != at {
			return other
		}
	}
	return graph.NoSwitch
}

// between is the first channel from a switch to a neighbour.
func (m *mesh) between(from, to graph.SwitchID) channel {
	return m.arcs[from][slices.IndexFunc(m.arcs[from], func(a arc) bool { return a.to == to })].channel
}

func (m *mesh) find(c channel) channel {
	for m.leader[c] != c {
		m.leader[c] = m.leader[m.leader[c]]
		c = m.leader[c]
	}
	return c
}

// join keeps the lowest channel as the leader, so that the order of joining does not matter.
func (m *mesh) join(a, b channel) {
	a, b = m.find(a), m.find(b)
	m.leader[max(a, b)] = min(a, b)
}

// searchByDimension has every switch try its ports in one order of dimensions, and reports whether there are any.
func (s *site) searchByDimension() bool {
	dimension := s.dimensions()
	if dimension == nil {
		return false
	}
	for _, arcs := range s.searched {
		slices.SortStableFunc(arcs, func(a, b arc) int { return cmp.Compare(dimension[a.channel], dimension[b.channel]) })
	}
	return true
}
