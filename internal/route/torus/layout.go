package torus

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// layout is a fabric whose switches have their cells. It never changes once it is built.
type layout struct {
	*grid
	g     *graph.Graph
	nodes []node
	// occupants is indexed by cell, and has graph.NoSwitch where one has failed.
	occupants []graph.SwitchID
}

// node is a switch in its cell.
type node struct {
	cell cell
	// ports has the parallel cables in each direction, and peers the switch behind them or graph.NoSwitch.
	ports [directions][]ib.PortNum
	peers [directions]graph.SwitchID
	// reach is how many steps lead straight on, up to one short of a full ring.
	reach [directions]int
	// headings is indexed by port. A cable that is no part of the torus counts as local.
	headings []direction
}

func newLayout(g *graph.Graph, shape *grid, cells []cell) *layout {
	l := &layout{grid: shape, g: g, nodes: make([]node, len(cells)), occupants: slices.Repeat([]graph.SwitchID{graph.NoSwitch}, shape.size())}
	for at, c := range cells {
		l.nodes[at].cell, l.occupants[l.index(c)] = c, graph.SwitchID(at)
	}
	for at := range l.nodes {
		l.sortCables(&l.nodes[at], g.Switches[at].Links)
	}
	for at := range l.nodes {
		for d := range directions {
			n := &l.nodes[at]
			for next := n.peers[d]; next != graph.NoSwitch && int(next) != at; next = l.nodes[next].peers[d] {
				n.reach[d]++
			}
		}
	}
	return l
}

func (l *layout) occupant(c cell) graph.SwitchID { return l.occupants[l.index(c)] }

func (l *layout) sortCables(n *node, links []graph.Link) {
	n.headings = slices.Repeat([]direction{local}, len(links))
	for d := range directions {
		n.peers[d] = graph.NoSwitch
		neighbour := l.occupant(l.step(n.cell, d))
		if neighbour == graph.NoSwitch || l.isOpen(d.dim()) && l.wraps(n.cell, d) {
			continue
		}
		for port, link := range links {
			if link.Peer == neighbour {
				n.ports[d], n.peers[d], n.headings[port] = append(n.ports[d], ib.PortNum(port)), neighbour, d
			}
		}
	}
}

// isClosed reports whether nothing interrupts the ring through a switch.
func (l *layout) isClosed(n *node, dim int) bool {
	return n.reach[plus(dim)]+n.reach[minus(dim)] >= l.radix[dim]
}

// reaches reports whether going straight on leads to a coordinate.
func (l *layout) reaches(n *node, d direction, coordinate int) bool {
	return l.distance(n.cell[d.dim()], coordinate, d) <= n.reach[d]
}

// checkRings refuses a ring that is in pieces, as a route stays in its ring until it has the right coordinate.
func (l *layout) checkRings() error {
	for at := range l.nodes {
		n := &l.nodes[at]
		for dim, radix := range l.radix {
			for coordinate := range radix {
				other := l.occupant(n.cell.with(dim, coordinate))
				if other != graph.NoSwitch && !l.reaches(n, plus(dim), coordinate) && !l.reaches(n, minus(dim), coordinate) {
					return fmt.Errorf("failures have split a ring along %c: neither way leads from %s to %s",
						axes[dim], l.describe(graph.SwitchID(at)), l.describe(other))
				}
			}
		}
	}
	return nil
}

// holes lists the cells of the failed switches.
func (l *layout) holes() []cell {
	var holes []cell
	for i, at := range l.occupants {
		if at == graph.NoSwitch {
			holes = append(holes, cell{i / l.radix[2] / l.radix[1], i / l.radix[2] % l.radix[1], i % l.radix[2]})
		}
	}
	return holes
}

func (l *layout) describe(at graph.SwitchID) string {
	return fmt.Sprintf("switch %s at %v", describe(l.g, at), l.nodes[at].cell)
}
