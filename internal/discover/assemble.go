package discover

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
)

// place adds devices to f. Of their links it makes those whose far end is on one of them, or is in f already.
func place(f *fabric.Fabric, devices []*device) {
	// In this order nothing has to move aside.
	devices = slices.SortedFunc(slices.Values(devices), func(a, b *device) int {
		return cmp.Or(cmp.Compare(a.node.Info.NodeGUID, b.node.Info.NodeGUID), cmp.Compare(a.end().num, b.end().num))
	})
	for _, d := range devices {
		node := f.Node(f.Add(d.node, &d.switchInfo))
		if d.port0, d.placed = node.Port0, true; d.isSwitch() {
			f.Switches[node.Switch].Route = d.route
		}
		end := f.Port(d.end().id())
		end.IsEnd, end.GUID = true, d.node.Info.PortGUID
	}
	for _, d := range devices {
		for i := range d.ports {
			found := &d.ports[i]
			f.Port(found.id()).Info = found.info
			link(f, found)
		}
	}
}

func link(f *fabric.Fabric, p *port) {
	if p.isLinked() && p.sees.device.placed {
		f.Port(p.id()).Peer, f.Port(p.sees.id()).Peer = p.sees.id(), p.id()
	}
}

// id is for a port of a device that is placed.
func (p *port) id() fabric.PortID { return p.device.port0 + fabric.PortID(p.num) }
