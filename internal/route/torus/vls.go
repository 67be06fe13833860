package torus

import (
	"math/bits"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Bits 0 to 2 of an SL say which datelines the path crosses, and qosLevel is the site's to choose.
const qosLevel ib.SL = 1 << dimensions

// The bits of a VL between switches. Cables with fewer than maxVLs do without the higher ones.
const (
	datelineLane ib.VL = 1 << iota
	// turnLane is for the hop after a turn against the order of dimensions.
	turnLane
	qosLane
	maxVLs = 8
)

// level depends on the cells alone, so no failure changes it.
func (g *grid) level(from, to cell) ib.SL {
	var sl ib.SL
	for dim := range dimensions {
		if g.crosses(dim, from[dim], to[dim]) {
			sl |= 1 << dim
		}
	}
	return sl
}

// lane is that of a packet which was heading in one direction, and leaves in another.
func lane(in, out direction, sl ib.SL, count int) ib.VL {
	var vl ib.VL
	switch {
	case sl&qosLevel == 0:
	case out == local:
		vl = 1
	default:
		vl = qosLane
	}
	if out != local && sl>>out.dim()&1 != 0 {
		vl |= datelineLane
	}
	if in != local && in.dim() > out.dim() {
		vl |= turnLane
	}
	return vl & ib.VL(count-1)
}

// vlCount is 1, 2, 4 or 8: what all cables of the torus have. It comes with a port that has no more.
func (l *layout) vlCount() (count int, at graph.SwitchID, port ib.PortNum) {
	count = maxVLs
	for i, n := range l.nodes {
		for p, link := range l.g.Switches[i].Links {
			if n.headings[p] != local && int(link.VLs) < count {
				count, at, port = 1<<(bits.Len8(max(link.VLs, 1))-1), graph.SwitchID(i), ib.PortNum(p)
			}
		}
	}
	return count, at, port
}

func (l *layout) lanes(count int) *graph.VLs {
	levels := make([][]ib.SL, len(l.nodes))
	for from := range levels {
		levels[from] = make([]ib.SL, len(l.nodes))
		for to := range l.nodes {
			levels[from][to] = l.level(l.nodes[from].cell, l.nodes[to].cell)
		}
	}
	var maps [directions + 1][directions + 1][16]ib.VL
	for in := range directions + 1 {
		for out := range directions + 1 {
			for sl := range ib.SL(16) {
				maps[in][out][sl] = lane(in, out, sl, count)
			}
		}
	}
	return &graph.VLs{Count: count, SLs: levels, Free: qosLevel, Map: func(at graph.SwitchID, in, out ib.PortNum) [16]ib.VL {
		return maps[l.nodes[at].heading(in)][l.nodes[at].heading(out)]
	}}
}

func (n *node) heading(port ib.PortNum) direction {
	if int(port) < len(n.headings) {
		return n.headings[port]
	}
	return local
}
