package judge

import (
	"slices"

	"weft/internal/ib"
)

// buffer is one VL of the link that leaves a port.
type buffer struct {
	port *Port
	lane ib.VL
}

// CanDeadlock reports whether hosts that send on the given service levels, both ways, make
// a credit loop. lane is the map of a switch's port, for packets that came in by another.
func (f *Fabric) CanDeadlock(level func(from, to *Port) ib.SL, lane func(in, out *Port, level ib.SL) ib.VL) bool {
	waits := map[[2]buffer]bool{}
	follow := func(from, to *Port, level ib.SL) {
		var held buffer
		for in, hops := from.Peer, 0; in.Node.Type == ib.Switch && hops < len(f.Nodes); hops++ {
			out := in.Node.Exit(to.Info.LID)
			if out == nil || out.Peer == nil {
				return
			}
			next := buffer{out, lane(in, out, level)}
			waits[[2]buffer{held, next}], held, in = true, next, out.Peer
		}
	}
	hosts := slices.DeleteFunc(f.Linked(), func(p *Port) bool { return !p.IsHost() })
	for _, from := range hosts {
		for _, to := range hosts {
			if from != to {
				level := level(from, to)
				follow(from, to, level)
				follow(to, from, level)
			}
		}
	}
	return HasCycle(waits)
}
