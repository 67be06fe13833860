package audit

import (
	"slices"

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
	channels := len(w.peer)
	search := cycleSearch{g: g, wiring: w, turns: d, entered: make([]bool, channels), left: make([]bool, channels)}
	for at, sw := range g.Switches {
		for port := range sw.Links {
			if cycle := search.from(graph.SwitchID(at), ib.PortNum(port)); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

// cycleSearch is a depth-first search. The channels that it has entered and not left are its path.
type cycleSearch struct {
	*wiring
	g             *graph.Graph
	turns         *dependencies
	entered, left []bool
	path          []Hop
}

func (s *cycleSearch) from(at graph.SwitchID, port ib.PortNum) []Hop {
	channel, next := s.channel(at, port), s.beyond(at, port)
	if next == graph.NoSwitch || s.left[channel] {
		return nil
	}
	hop := hopAt(s.g, at, port)
	if s.entered[channel] {
		return s.path[slices.Index(s.path, hop):]
	}
	s.entered[channel] = true
	s.path = append(s.path, hop)
	for onward := range s.turns.after(channel).All {
		if cycle := s.from(next, onward); cycle != nil {
			return cycle
		}
	}
	s.path = s.path[:len(s.path)-1]
	s.left[channel] = true
	return nil
}
