package plan

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Paths are the service levels and VLs that routes need to be free of credit loops.
// They name switches by GUID, and so outlast a sweep. Nil stands for routes that need none.
type Paths struct {
	lanes    *graph.VLs
	switches map[ib.GUID]graph.SwitchID
}

// NewPaths is nil if lanes is.
func NewPaths(g *graph.Graph, lanes *graph.VLs) *Paths {
	if lanes == nil {
		return nil
	}
	p := &Paths{lanes: lanes, switches: make(map[ib.GUID]graph.SwitchID, len(g.Switches))}
	for at, sw := range g.Switches {
		p.switches[sw.GUID] = graph.SwitchID(at)
	}
	return p
}

// Level is the service level between two end ports, for which policy would choose wanted.
func (p *Paths) Level(f *fabric.Fabric, from, to fabric.PortID, wanted ib.SL) ib.SL {
	if p == nil {
		return wanted
	}
	source, _, sourceOK := p.locate(f, from)
	target, _, targetOK := p.locate(f, to)
	if !sourceOK || !targetOK {
		return wanted
	}
	return p.lanes.Level(source, target, wanted)
}

// locate is the switch port that a port is, or is cabled to, if that switch is routed.
func (p *Paths) locate(f *fabric.Fabric, id fabric.PortID) (at graph.SwitchID, port ib.PortNum, ok bool) {
	if !f.OnSwitch(id) {
		if id = f.Port(id).Peer; id == fabric.NoPort {
			return 0, 0, false
		}
	}
	at, ok = p.switches[f.NodeOf(id).Info.NodeGUID]
	return at, f.Port(id).Num, ok
}
