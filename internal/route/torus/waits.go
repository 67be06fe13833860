package torus

import (
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// The QoS levels never mix, so the VLs of one stand for both. Parallel cables count as one.
const (
	vlsPerSL       = int(qosLane)
	exitsPerSwitch = int(directions) * vlsPerSL
)

// exit is a direction and a VL.
type exit uint8

func (e exit) direction() direction { return direction(int(e) / vlsPerSL) }

// waits says which buffers a packet can hold while it waits for another. The engine uses it to tell which
// failures it can bear, and to choose the multicast tree.
type waits struct {
	*layout
	vlCount int
	// onward has, for each exit of each switch, a bit for each exit of the next switch that packets go on by.
	onward [][exitsPerSwitch]uint32
}

func newWaits(l *layout, vlCount int) *waits {
	return &waits{layout: l, vlCount: vlCount, onward: make([][exitsPerSwitch]uint32, len(l.nodes))}
}

func (w *waits) clone() *waits {
	return &waits{layout: w.layout, vlCount: w.vlCount, onward: slices.Clone(w.onward)}
}

func (w *waits) exit(in, out direction, sl ib.SL) exit {
	return exit(int(out)*vlsPerSL + int(lane(in, out, sl, w.vlCount)))
}

// addRoutes follows the packets of every switch to one. ways has each switch's direction for it.
func (w *waits) addRoutes(to graph.SwitchID, ways []direction) {
	// seen has a bit for each VL and SL with which packets have left a switch.
	seen := make([]uint32, len(ways))
	for from := range ways {
		at, sl := graph.SwitchID(from), w.level(w.nodes[from].cell, w.nodes[to].cell)
		for by := w.exit(local, ways[at], sl); at != to; {
			mark := uint32(1) << (int(sl)*vlsPerSL + int(by)%vlsPerSL)
			next := w.nodes[at].peers[ways[at]]
			if next == to || seen[at]&mark != 0 {
				break
			}
			seen[at] |= mark
			then := w.exit(ways[at], ways[next], sl)
			w.onward[at][by] |= 1 << then
			at, by = next, then
		}
	}
}

// findLoop returns a switch that lies on a credit loop, or graph.NoSwitch.
func (w *waits) findLoop() graph.SwitchID {
	entered, left := make([]uint32, len(w.nodes)), make([]uint32, len(w.nodes))
	var visit func(at graph.SwitchID, by exit) graph.SwitchID
	visit = func(at graph.SwitchID, by exit) graph.SwitchID {
		switch {
		case left[at]>>by&1 != 0:
			return graph.NoSwitch
		case entered[at]>>by&1 != 0:
			return at
		}
		entered[at] |= 1 << by
		for rest := w.onward[at][by]; rest != 0; rest &= rest - 1 {
			if on := visit(w.nodes[at].peers[by.direction()], exit(bits.TrailingZeros32(rest))); on != graph.NoSwitch {
				return on
			}
		}
		left[at] |= 1 << by
		return graph.NoSwitch
	}
	for at := range w.nodes {
		for by := range exit(exitsPerSwitch) {
			if on := visit(graph.SwitchID(at), by); on != graph.NoSwitch {
				return on
			}
		}
	}
	return graph.NoSwitch
}
