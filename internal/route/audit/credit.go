package audit

import (
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// dependencies is the channel dependency graph. For each channel it holds the
// set of ports by which packets that came over it leave the next switch.
// Each word of the sets has its own slice, as most fabrics touch only the first.
type dependencies [4][]uint64

func newDependencies(channels int) *dependencies {
	var d dependencies
	for word := range d {
		d[word] = make([]uint64, channels)
	}
	return &d
}

func (d *dependencies) merge(other *dependencies) {
	for word := range d {
		for channel, ports := range other[word] {
			d[word][channel] |= ports
		}
	}
}

func (d *dependencies) add(channel int32, onward ib.PortNum) {
	d[onward/64][channel] |= 1 << (onward % 64)
}

// addAll reports whether any of the turns is new.
func (d *dependencies) addAll(channel int32, onward graph.PortSet) (grew bool) {
	for word, ports := range onward {
		if ports != 0 && ports&^d[word][channel] != 0 {
			d[word][channel] |= ports
			grew = true
		}
	}
	return grew
}

func (d *dependencies) after(channel int32) graph.PortSet {
	return graph.PortSet{d[0][channel], d[1][channel], d[2][channel], d[3][channel]}
}

func (d *dependencies) clone() *dependencies {
	c := newDependencies(len(d[0]))
	c.merge(d)
	return c
}

// findCycle returns the channels of one cycle, or nil if there is none.
func (d *dependencies) findCycle(g *graph.Graph, w *wiring) []Hop {
	if loop := oneVL(d).findLoop(g, w); loop != nil {
		return loop.Cycle
	}
	return nil
}

// vlTurns is the dependency graph of channels' VLs: turns[a][b] holds those
// taken by packets that arrive on VL a and leave on VL b, or is nil.
type vlTurns [][]*dependencies

func oneVL(d *dependencies) vlTurns { return vlTurns{{d}} }

func newVLTurns(lanes int) vlTurns {
	t := make(vlTurns, lanes)
	for from := range t {
		t[from] = make([]*dependencies, lanes)
	}
	return t
}

func (t vlTurns) between(from, to ib.VL, channels int) *dependencies {
	if t[from][to] == nil {
		t[from][to] = newDependencies(channels)
	}
	return t[from][to]
}

func (t vlTurns) clone() vlTurns {
	c := newVLTurns(len(t))
	for from, row := range t {
		for to, d := range row {
			if d != nil {
				c[from][to] = d.clone()
			}
		}
	}
	return c
}

// findLoop returns one cycle, or nil if there is none.
func (t vlTurns) findLoop(g *graph.Graph, w *wiring) *CreditLoopError {
	buffers := len(w.peer) * len(t)
	search := cycleSearch{g: g, wiring: w, turns: t, depth: make([]int32, buffers), left: make([]bool, buffers)}
	for lane := range ib.VL(len(t)) {
		for at, sw := range g.Switches {
			for port := range sw.Links {
				if loop := search.from(graph.SwitchID(at), ib.PortNum(port), lane); loop != nil {
					return loop
				}
			}
		}
	}
	return nil
}

// cycleSearch is a depth-first search of buffers, of which a channel has one for each VL.
type cycleSearch struct {
	*wiring
	g     *graph.Graph
	turns vlTurns
	// depth counts from 1 in the path, and is 0 for a buffer that has not been entered.
	depth []int32
	left  []bool
	path  []Hop
	lanes []ib.VL
}

func (s *cycleSearch) from(at graph.SwitchID, port ib.PortNum, lane ib.VL) *CreditLoopError {
	channel, next := s.channel(at, port), s.beyond(at, port)
	buffer := int(lane)*len(s.peer) + int(channel)
	if next == graph.NoSwitch || s.left[buffer] {
		return nil
	}
	if depth := s.depth[buffer]; depth != 0 {
		loop := &CreditLoopError{Cycle: s.path[depth-1:]}
		if len(s.turns) > 1 {
			loop.Lanes = s.lanes[depth-1:]
		}
		return loop
	}
	s.path, s.lanes = append(s.path, hopAt(s.g, at, port)), append(s.lanes, lane)
	s.depth[buffer] = int32(len(s.path))
	for onwardLane, turns := range s.turns[lane] {
		if turns == nil {
			continue
		}
		for onward := range turns.after(channel).All {
			if loop := s.from(next, onward, ib.VL(onwardLane)); loop != nil {
				return loop
			}
		}
	}
	s.path, s.lanes = s.path[:len(s.path)-1], s.lanes[:len(s.lanes)-1]
	s.left[buffer] = true
	return nil
}
