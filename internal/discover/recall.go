package discover

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// A link that drops comes back in Init, never Active. So behind a link that is
// still Active is the device that was there before, and it still forwards, even
// while its agent is silent. The explorer then recalls it from the previous
// fabric, instead of taking its routes away.

// before is what a port was in the previous fabric, or fabric.NoPort.
func (e *explorer) before(p *port) fabric.PortID {
	if e.Previous == nil {
		return fabric.NoPort
	}
	now := &p.device.node.Info
	id, found := e.Previous.FindNode(now.NodeGUID)
	if !found {
		return fabric.NoPort
	}
	was := &e.Previous.Nodes[id]
	if was.Info.Type != now.Type || was.Info.NumPorts != now.NumPorts {
		return fabric.NoPort
	}
	return was.Port0 + fabric.PortID(p.num)
}

// recallPeer is what a probe through a port would have answered, if its link has stayed in service.
func (e *explorer) recallPeer(from *port) (*mad.NodeInfo, bool) {
	id := e.before(from)
	if id == fabric.NoPort || from.info.State != ib.StateActive || e.Previous.LinkState(id) != ib.StateActive {
		return nil, false
	}
	peer := e.Previous.Ports[id].Peer
	info := e.Previous.NodeOf(peer).Info
	info.LocalPort, info.PortGUID = e.Previous.Ports[peer].Num, e.Previous.Ports[e.Previous.EndOf(peer)].GUID
	return &info, true
}

// mayRecall reports whether err is the silence of a device that has stayed in service.
func (e *explorer) mayRecall(d *device, err error) bool {
	if smp.Refused(err) || d == e.local {
		return false
	}
	entry := d.port(d.node.Info.LocalPort)
	was, ok := e.recallPeer(entry.sees)
	return ok && was.NodeGUID == d.node.Info.NodeGUID && e.before(entry) != fabric.NoPort
}

// recall takes all of a device from the previous fabric, and explores onward from it.
func (e *explorer) recall(d *device) {
	d.recalled = true
	was := e.Previous.NodeOf(e.before(d.end()))
	d.node.Description = was.Description
	if d.isSwitch() {
		d.switchInfo = e.Previous.Switches[was.Switch].Info
	}
	for i := range d.ports {
		p := &d.ports[i]
		p.info = e.Previous.Ports[e.before(p)].Info
		e.probe(p)
	}
}
