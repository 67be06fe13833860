package subnet

import (
	"iter"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
)

func disable(f *fabric.Fabric, id fabric.PortID) {
	for _, end := range [...]fabric.PortID{f.Port(id).Peer, id} {
		if end != fabric.NoPort {
			*f.Port(end) = fabric.Port{Node: f.Port(end).Node, Num: f.Port(end).Num, Peer: fabric.NoPort, Info: mad.PortInfo{State: ib.StateDown, PhysState: ib.PhysPolling}}
		}
	}
	f.Port(id).Info.PhysState = ib.PhysDisabled
}

// enable brings back the link that a switch's port had, as one that trains like its neighbours. It stays down if too little is known of the far end.
func (v *View) enable(f *fabric.InForce, place intent.Place, was *intent.Disabled) {
	near, far := f.FindPort(place.Node, place.Port), f.FindPort(was.Peer.Node, was.Peer.Port)
	if near == fabric.NoPort || f.Port(near).Peer != fabric.NoPort {
		return
	}
	if f.Port(near).Info.PhysState = ib.PhysPolling; far != fabric.NoPort && f.Port(far).Peer != fabric.NoPort {
		return
	}
	switch lids := v.LIDMap[was.PeerGUID]; {
	case far != fabric.NoPort && f.OnSwitch(far):
		f.Port(far).Info.PhysState = ib.PhysPolling
		if a, b := alike(f, near, f.IsInterSwitch), alike(f, far, f.IsInterSwitch); a != fabric.NoPort {
			join(f, near, far, a)
			join(f, far, near, b)
		}
	case was.PeerGUID != 0 && lids.Base != 0:
		model := alike(f, near, f.FacesHost)
		if model == fabric.NoPort {
			return
		}
		f.Add(fabric.Node{Info: mad.NodeInfo{Type: ib.Adapter, NodeGUID: was.Peer.Node, NumPorts: was.Peer.Port}, MappedName: was.PeerName}, nil)
		if far = f.FindPort(was.Peer.Node, was.Peer.Port); far != fabric.NoPort {
			join(f, near, far, model)
			join(f, far, near, f.Port(model).Peer)
			host := f.Port(far)
			host.IsEnd, host.GUID, host.Info.LID, host.Info.LMC = true, was.PeerGUID, lids.Base, lids.LMC
		}
	}
}

// alike is an Active port of a kind, if possible on the same switch, or NoPort.
func alike(f *fabric.InForce, id fabric.PortID, isOfKind func(fabric.PortID) bool) fabric.PortID {
	for _, ports := range [...]iter.Seq2[fabric.PortID, *fabric.Port]{f.PortsOf(f.Port(id).Node), f.AllPorts()} {
		for other := range ports {
			if isOfKind(other) && f.LinkState(other) == ib.StateActive {
				return other
			}
		}
	}
	return fabric.NoPort
}

func join(f *fabric.InForce, id, peer, model fabric.PortID) {
	p := f.Port(id)
	p.Peer, p.Info, p.FDR10 = peer, f.Port(model).Info, f.Port(model).FDR10
	f.SetReady(id, true)
}
