package plan

import (
	"weft/internal/fabric"
	"weft/internal/route/graph"
)

// leaveOutAvoided takes avoided links out of the graph, but for those that join
// parts which no better link joins. All of those stay, so that a switch whose
// links are all poor is not left with just one.
func (r *Routable) leaveOutAvoided(f *fabric.Fabric) {
	parts := make(parts, len(r.Switches))
	for i := range parts {
		parts[i] = graph.SwitchID(i)
	}
	for level := fabric.NotAvoided; level <= fabric.AvoidUnhealthy; level++ {
		var needed [][2]graph.SwitchID
		for i, id := range r.Switches {
			here := graph.SwitchID(i)
			for _, p := range f.PortsOf(f.Switches[id].Node) {
				switch link := &r.Graph.Switches[i].Links[p.Num]; {
				case link.Peer == graph.NoSwitch || p.Avoided != level:
				case parts.of(here) != parts.of(link.Peer):
					needed = append(needed, [2]graph.SwitchID{here, link.Peer})
				case level != fabric.NotAvoided:
					*link = graph.Link{Peer: graph.NoSwitch}
				}
			}
		}
		for _, ends := range needed {
			parts[parts.of(ends[0])] = parts.of(ends[1])
		}
	}
}

// parts are disjoint sets of switches. Each entry leads towards the switch that stands for its set.
type parts []graph.SwitchID

func (p parts) of(id graph.SwitchID) graph.SwitchID {
	for p[id] != id {
		p[id] = p[p[id]]
		id = p[id]
	}
	return id
}
