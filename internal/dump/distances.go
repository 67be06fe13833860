package dump

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

const unknown = -1

// distances has what opensm.fdbs says of each entry beside its port.
type distances struct {
	*fabric.Fabric
	// beyond has the switch behind each port of each switch, or fabric.NoSwitch.
	beyond [][]fabric.SwitchID
	// between has the fewest cables between two switches, or unknown.
	between [][]int16
}

func newDistances(f *fabric.Fabric) *distances {
	d := &distances{Fabric: f, beyond: make([][]fabric.SwitchID, len(f.Switches))}
	for i := range f.Switches {
		for _, p := range f.PortsOf(f.Switches[i].Node) {
			next := fabric.NoSwitch
			if p.Peer != fabric.NoPort {
				next = f.NodeOf(p.Peer).Switch
			}
			d.beyond[i] = append(d.beyond[i], next)
		}
	}
	for i := range f.Switches {
		d.between = append(d.between, d.from(fabric.SwitchID(i)))
	}
	return d
}

func (d *distances) from(first fabric.SwitchID) []int16 {
	cables := slices.Repeat([]int16{unknown}, len(d.beyond))
	cables[first] = 0
	for queue := []fabric.SwitchID{first}; len(queue) > 0; queue = queue[1:] {
		for _, next := range d.beyond[queue[0]] {
			if next != fabric.NoSwitch && cables[next] == unknown {
				cables[next], queue = cables[queue[0]]+1, append(queue, next)
			}
		}
	}
	return cables
}

// via gives the fewest cables from a switch to an end port by way of one port, and
// by way of any. Where those differ, best is the lowest port that does better.
func (d *distances) via(at fabric.SwitchID, out ib.PortNum, end fabric.PortID) (hops, least int, best ib.PortNum) {
	exit, lastCable := end, 0
	if !d.OnSwitch(end) {
		exit, lastCable = d.Port(end).Peer, 1
	}
	if exit == fabric.NoPort || !d.OnSwitch(exit) {
		return unknown, unknown, 0
	}
	last := d.NodeOf(exit).Switch
	if at == last && out == d.Port(exit).Num {
		return lastCable, lastCable, out
	}
	toLast, neighbours := d.between[last], d.beyond[at]
	if int(out) >= len(neighbours) || neighbours[out] == fabric.NoSwitch || toLast[at] == unknown {
		return unknown, unknown, 0
	}
	hops, least = int(toLast[neighbours[out]])+1+lastCable, int(toLast[at])+lastCable
	switch {
	case hops == least:
		return hops, least, out
	case at == last:
		return hops, least, d.Port(exit).Num
	default:
		nearer := func(next fabric.SwitchID) bool { return next != fabric.NoSwitch && toLast[next] < toLast[at] }
		return hops, least, ib.PortNum(slices.IndexFunc(neighbours, nearer))
	}
}
