package discover

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// assemble lays the explored devices out as a Fabric.
func assemble(local *device, options *Options) (*fabric.Fabric, fault.List) {
	s := newSurvey(local, options)
	options.Identities.note(s, options.Known != nil)
	f := &fabric.Fabric{Unanswered: s.unanswered}
	devices := slices.SortedFunc(slices.Values(s.kept), func(a, b *device) int {
		return cmp.Or(cmp.Compare(a.node.Info.NodeGUID, b.node.Info.NodeGUID), cmp.Compare(a.end().num, b.end().num))
	})
	port0 := make(map[*device]fabric.PortID, len(devices))
	slots := 0
	for i, d := range devices {
		if i == 0 || d.node.Info.NodeGUID != devices[i-1].node.Info.NodeGUID {
			slots += int(d.node.Info.NumPorts) + 1
		}
		port0[d] = fabric.PortID(slots - int(d.node.Info.NumPorts) - 1)
	}
	idOf := func(p *port) fabric.PortID { return port0[p.device] + fabric.PortID(p.num) }

	f.Ports = make([]fabric.Port, 0, slots)
	for _, d := range devices {
		if int(port0[d]) == len(f.Ports) {
			addNode(f, d)
		}
		for i := range d.ports {
			found := &d.ports[i]
			p := &f.Ports[idOf(found)]
			p.Route, p.Info = d.route, found.info
			if found.isLinked() && s.isKept(found.sees.device) {
				p.Peer = idOf(found.sees)
			}
		}
		end := &f.Ports[idOf(d.end())]
		end.IsEnd, end.GUID = true, d.node.Info.PortGUID
	}
	f.Local = idOf(local.end())
	return f, s.faults
}

func addNode(f *fabric.Fabric, d *device) {
	id, node := fabric.NodeID(len(f.Nodes)), d.node
	node.Port0, node.Switch = fabric.PortID(len(f.Ports)), fabric.NoSwitch
	if d.isSwitch() {
		node.Switch = fabric.SwitchID(len(f.Switches))
		f.Switches = append(f.Switches, fabric.Switch{Node: id, Info: d.switchInfo})
	}
	f.Nodes = append(f.Nodes, node)
	for num := range int(node.Info.NumPorts) + 1 {
		f.Ports = append(f.Ports, fabric.Port{Node: id, Num: ib.PortNum(num), Peer: fabric.NoPort})
	}
}
