package discover

import (
	"context"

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
	was := &f.Nodes[id]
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
	peer := f.Ports[id].Peer
	info := f.NodeOf(peer).Info
	info.LocalPort, info.PortGUID = f.Ports[peer].Num, f.Ports[f.EndOf(peer)].GUID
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
	d.cached = true
	e.takeFrom(e.Previous, d)
}

// useKnown is useCached for a device that there is no reason to ask. It reports whether the device is known.
func (e *explorer) useKnown(d *device) bool {
	if d.fromKnown = portIn(e.Known, d.end()) != fabric.NoPort; d.fromKnown {
		e.takeFrom(e.Known, d)
	}
	return d.fromKnown
}

func (e *explorer) takeFrom(f *fabric.Fabric, d *device) {
	was := f.NodeOf(portIn(f, d.end()))
	d.node.Description = was.Description
	if d.isSwitch() {
		d.switchInfo = f.Switches[was.Switch].Info
	}
	for i := range d.ports {
		d.ports[i].info = f.Ports[was.Port0+fabric.PortID(d.ports[i].num)].Info
	}
	if d.fromKnown {
		// Exploring at once would go deep, and past the reach of a directed route.
		e.fromKnown = append(e.fromKnown, d)
		return
	}
	e.probeAll(d)
}

func (e *explorer) probeAll(d *device) {
	for i := range d.ports {
		e.probe(&d.ports[i])
	}
}

// wait is the client's, and also explores onward from the devices that are taken from Options.Known, the nearest first.
func (e *explorer) wait(ctx context.Context) error {
	for {
		for ; len(e.fromKnown) > 0; e.fromKnown = e.fromKnown[1:] {
			e.probeAll(e.fromKnown[0])
		}
		if err := e.client.Wait(ctx); err != nil || len(e.fromKnown) == 0 {
			return err
		}
	}
}
