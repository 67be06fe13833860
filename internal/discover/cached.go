package discover

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// A link that drops comes back in Init, never Active. So behind a link that is
// still Active is the device that was there before, and it still forwards, even
// while its agent is silent. The explorer then takes it from the previous
// fabric, instead of taking its routes away.

// before is what a port was in the previous fabric, or fabric.NoPort.
func (e *explorer) before(p *port) fabric.PortID { return portIn(e.Previous, p) }

// portIn is a port's index in a fabric, which may be nil, or fabric.NoPort.
func portIn(f *fabric.Fabric, p *port) fabric.PortID {
	if f == nil {
		return fabric.NoPort
	}
	now := &p.device.node.Info
	id, found := f.FindNode(now.NodeGUID)
	if !found {
		return fabric.NoPort
	}
	was := f.Node(id)
	if was.Info.Type != now.Type || was.Info.NumPorts != now.NumPorts {
		return fabric.NoPort
	}
	return was.Port0 + fabric.PortID(p.num)
}

// peerIn is what a probe through a port would answer, if its link has stayed in service since f.
func peerIn(f *fabric.Fabric, from *port) (*mad.NodeInfo, bool) {
	id := portIn(f, from)
	if id == fabric.NoPort || from.info.State != ib.StateActive || f.LinkState(id) != ib.StateActive {
		return nil, false
	}
	peer := f.Port(id).Peer
	info := f.NodeOf(peer).Info
	info.LocalPort, info.PortGUID = f.Port(peer).Num, f.Port(f.EndOf(peer)).GUID
	return &info, true
}

// mayUseCached reports whether err is the silence of a device that has stayed in service.
func (e *explorer) mayUseCached(d *device, err error) bool {
	if smp.Refused(err) || d == e.local {
		return false
	}
	entry := d.port(d.node.Info.LocalPort)
	was, ok := peerIn(e.Previous, entry.sees)
	return ok && was.NodeGUID == d.node.Info.NodeGUID && e.before(entry) != fabric.NoPort
}

// useCached takes all of a device from the previous fabric, and explores onward from it.
func (e *explorer) useCached(d *device) {
	f := e.Previous
	was := f.NodeOf(e.before(d.end()))
	if d.cached, d.node.Description = true, was.Description; d.isSwitch() {
		d.switchInfo = f.Switches[was.Switch].Info
	}
	for i := range d.ports {
		d.ports[i].info = f.Port(was.Port0 + fabric.PortID(d.ports[i].num)).Info
	}
	for i := range d.ports {
		e.probe(&d.ports[i])
	}
}
