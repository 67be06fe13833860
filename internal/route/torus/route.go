// Package torus is the torus-2QoS engine, for tori and meshes of up to three dimensions. It does no I/O.
//
// A route goes along x, then y, then z. Its SL says which datelines it would cross if nothing had failed, and
// each switch turns that into a VL, so that no ring makes a credit loop. Routes go the long way round a
// broken ring and turn early before a failed switch, and neither changes their SL.
package torus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Route makes routes that are free of credit loops, or says why the fabric allows none.
func Route(g *graph.Graph, c *Config) (graph.Routing, error) {
	cells, err := place(g, c)
	if err != nil {
		return graph.Routing{}, err
	}
	l := newLayout(g, &c.grid, cells)
	if err := l.checkRings(); err != nil {
		return graph.Routing{}, err
	}
	ways, err := l.allWays()
	if err != nil {
		return graph.Routing{}, err
	}
	count, at, port := l.vlCount()
	parents, err := l.prove(ways, count)
	if err != nil {
		if _, withAll := l.prove(ways, maxVLs); withAll != nil {
			return graph.Routing{}, withAll
		}
		return graph.Routing{}, fmt.Errorf("port %d of %s runs too few data VLs (%d): a torus needs 2, 4 once a switch has failed, and 8 for two QoS levels",
			port, l.describe(at), count)
	}
	return graph.Routing{Tables: l.tables(ways, c.portOrder), VLs: l.lanes(count), Parents: parents}, nil
}

// allWays is indexed by destination, and then by the switch that steers.
func (l *layout) allWays() ([][]direction, error) {
	ways := make([][]direction, len(l.nodes))
	for to := range ways {
		ways[to] = make([]direction, len(l.nodes))
		for at := range l.nodes {
			if ways[to][at] = l.steer(&l.nodes[at], l.nodes[to].cell); ways[to][at] == local && at != to {
				return nil, fmt.Errorf("no detour round %s leads from %s to %s", l.failures(), l.describe(graph.SwitchID(at)), l.describe(graph.SwitchID(to)))
			}
		}
	}
	return ways, nil
}

// prove looks for a credit loop, and returns the multicast tree if there is none.
func (l *layout) prove(ways [][]direction, vlCount int) ([]graph.SwitchID, error) {
	w := newWaits(l, vlCount)
	for to := range ways {
		w.addRoutes(graph.SwitchID(to), ways[to])
	}
	if at := w.findLoop(); at != graph.NoSwitch {
		return nil, fmt.Errorf("the detours round %s would make a credit loop through %s", l.failures(), l.describe(at))
	}
	parents := masterTree(w)
	if parents == nil {
		return nil, fmt.Errorf("the detours round %s would make a credit loop together with multicast", l.failures())
	}
	return parents, nil
}

func (l *layout) failures() string {
	const shown = 8
	holes := l.holes()
	var cells []string
	for _, hole := range holes[:min(len(holes), shown)] {
		cells = append(cells, hole.String())
	}
	if len(holes) > shown {
		cells = append(cells, fmt.Sprintf("and %d more", len(holes)-shown))
	}
	return "the switches missing at " + strings.Join(cells, " ")
}

func (l *layout) tables(ways [][]direction, portOrder []ib.PortNum) graph.Tables {
	turns, size := turnsOf(l.g, portOrder), int(l.g.TopLID())+1
	tables := make(graph.Tables, len(l.nodes))
	for at := range tables {
		row := slices.Repeat([]ib.PortNum{ib.NoRoute}, size)
		for i := range l.g.Ends {
			end := &l.g.Ends[i]
			ports := []ib.PortNum{end.Port}
			if int(end.Switch) != at {
				ports = l.nodes[at].ports[ways[end.Switch][at]]
			}
			for offset := range end.LMC.Count() {
				row[int(end.LID)+offset] = ports[(turns[i]+offset)%len(ports)]
			}
		}
		tables[at] = row
	}
	return tables
}

// turnsOf numbers the hosts of each switch, which take turns at parallel cables. The switch itself has turn 0.
func turnsOf(g *graph.Graph, portOrder []ib.PortNum) []int {
	rank := func(end int) int {
		if i := slices.Index(portOrder, g.Ends[end].Port); i >= 0 {
			return i
		}
		return len(portOrder) + int(g.Ends[end].Port)
	}
	hosts := make([][]int, len(g.Switches))
	for i, end := range g.Ends {
		if end.Kind != graph.SwitchAgent {
			hosts[end.Switch] = append(hosts[end.Switch], i)
		}
	}
	turns := make([]int, len(g.Ends))
	for _, ends := range hosts {
		slices.SortFunc(ends, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
		for turn, end := range ends {
			turns[end] = turn
		}
	}
	return turns
}
