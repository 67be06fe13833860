package opensm

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// mesh sorts cables into the dimensions of a grid, by its squares alone.
type mesh struct {
	*route.Network
	// neighbours lists each switch's, once each and in order.
	neighbours [][]graph.SwitchID
	// leader joins channels into sets. A channel that leads itself stands for its set.
	leader route.Sets[route.Channel]
}

// dimensions gives the channels of one dimension of a mesh or torus the same number, or nil if it finds only one.
// Opposite sides of a square run the same way, which joins cables into slices through the grid.
func dimensions(n *route.Network) []route.Channel {
	m := &mesh{Network: n, neighbours: make([][]graph.SwitchID, n.Size()), leader: route.NewSets[route.Channel](len(n.Peer))}
	for at := range graph.SwitchID(n.Size()) {
		for _, a := range n.Arcs[at] {
			m.neighbours[at] = append(m.neighbours[at], a.To)
			m.leader.Join(a.Channel, m.between(a.To, at))
		}
		m.neighbours[at] = slices.Compact(m.neighbours[at])
	}
	m.eachCorner(func(at, a, b, across graph.SwitchID) {
		if across != graph.NoSwitch {
			m.leader.Join(m.between(at, a), m.between(b, across))
		}
	})
	m.chainSlices()
	found := map[route.Channel]bool{}
	for _, a := range slices.Concat(n.Arcs...) {
		m.leader[a.Channel] = m.leader.Find(a.Channel)
		found[m.leader[a.Channel]] = true
	}
	if len(found) < 2 {
		return nil
	}
	return m.leader
}

// chainSlices joins the slices that follow each other: they touch, and do not cross. A lost
// cable can hide a crossing, but those slices touch less often, so the most often go first.
func (m *mesh) chainSlices() {
	crossed, touches := map[route.Channel][]route.Channel{}, map[[2]route.Channel]int{}
	m.eachCorner(func(at, a, b, across graph.SwitchID) {
		one, other := m.leader.Find(m.between(at, a)), m.leader.Find(m.between(at, b))
		if across == graph.NoSwitch {
			touches[[2]route.Channel{one, other}]++
		} else if !slices.Contains(crossed[one], other) {
			crossed[one] = append(crossed[one], other)
		}
	})
	for _, pair := range slices.SortedFunc(maps.Keys(touches), func(a, b [2]route.Channel) int {
		return cmp.Or(cmp.Compare(touches[b], touches[a]), slices.Compare(a[:], b[:]))
	}) {
		one, other := m.leader.Find(pair[0]), m.leader.Find(pair[1])
		if one != other && !slices.ContainsFunc(crossed[one], func(c route.Channel) bool { return m.leader.Find(c) == other }) {
			m.leader.Join(one, other)
			crossed[m.leader.Find(one)] = slices.Concat(crossed[one], crossed[other])
		}
	}
}

// eachCorner visits each switch with each two of its neighbours, and the switch that makes them a square, or graph.NoSwitch.
func (m *mesh) eachCorner(visit func(at, a, b, across graph.SwitchID)) {
	for at := range graph.SwitchID(m.Size()) {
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
func (m *mesh) between(from, to graph.SwitchID) route.Channel {
	return m.Arcs[from][slices.IndexFunc(m.Arcs[from], func(a route.Arc) bool { return a.To == to })].Channel
}

// searchByDimension has every switch try its ports in one order of dimensions, and reports whether there are any.
func (s *site) searchByDimension() bool {
	dimension := dimensions(s.Network)
	if dimension == nil {
		return false
	}
	for _, arcs := range s.searched {
		slices.SortStableFunc(arcs, func(a, b route.Arc) int { return cmp.Compare(dimension[a.Channel], dimension[b.Channel]) })
	}
	return true
}
