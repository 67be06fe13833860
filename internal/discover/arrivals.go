package discover

import (
	"context"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// Finish takes out of the fabric what can no longer be reached, and explores the links that have come up. It returns
// the ports that may have changed. If anything is amiss it leaves the sweep Incomplete, as only a full one can name faults.
// before is the fabric as it was when the sweep began.
func (l *PartialSweep) Finish(ctx context.Context, before *fabric.Snapshot, options Options) (fabric.Scope, error) {
	switches := len(l.Fabric.Switches)
	l.removeUnreached()
	options.Previous = nil
	e := &explorer{Options: options, client: l.client, local: new(device), switches: map[ib.GUID]*device{}, base: l.Fabric}
	if err := l.exploreNewLinks(ctx, e); err != nil || l.Incomplete {
		return fabric.Scope{}, err
	}
	// What is asked of planes holds for these devices only.
	e.Planes = nil
	faults, err := e.surveyPlanes(ctx)
	if l.Incomplete = len(faults) > 0 || !l.isPlain(e, before); err != nil || l.Incomplete {
		return fabric.Scope{}, err
	}
	place(l.Fabric, e.all)
	for _, d := range e.switches {
		for i := range d.ports {
			p := &d.ports[i]
			link(l.Fabric, p)
			l.Rewired = l.Rewired || p.sees != nil && p.sees.device.isSwitch()
		}
	}
	if l.Rewired {
		l.Incomplete = slices.Contains(l.Fabric.Reach(nil), false)
	}
	// A switch that comes or goes gives the others new indexes.
	if len(l.Fabric.Switches) != switches || slices.ContainsFunc(e.all, (*device).isSwitch) {
		return fabric.Everything, nil
	}
	ports := slices.Collect(maps.Keys(l.changed))
	for node := range l.read {
		for id := range l.Fabric.PortsOf(node) {
			ports = append(ports, id)
		}
	}
	return l.Fabric.WithPeers(fabric.Scope{}.With(ports...)), nil
}

func (l *PartialSweep) removeUnreached() {
	f := l.Fabric
	if l.Rewired {
		for id, reached := range slices.Backward(f.Reach(nil)) {
			if node := f.Switches[id].Node; !reached {
				for _, p := range f.PortsOf(node) {
					l.changed[p.Peer] = true
				}
				f.Remove(node)
			}
		}
		delete(l.changed, fabric.NoPort)
	}
	for id := range l.changed {
		if p := f.Port(id); p.IsEnd && p.Num != 0 && p.Peer == fabric.NoPort && id != f.Local {
			*p = fabric.Port{Node: p.Node, Num: p.Num, Peer: fabric.NoPort}
			if !hasEnd(f, p.Node) {
				f.Remove(p.Node)
			}
		}
	}
}

func hasEnd(f *fabric.Fabric, node fabric.NodeID) bool {
	for _, p := range f.PortsOf(node) {
		if p.IsEnd {
			return true
		}
	}
	return false
}

// exploreNewLinks also reads each switch that turns out to be at the far end of one, as its trap may be yet to come.
func (l *PartialSweep) exploreNewLinks(ctx context.Context, e *explorer) error {
	f, takenOut, reread := l.Fabric, l.takenOut, map[fabric.NodeID]bool{}
	for again := true; again && !l.Incomplete; {
		for _, id := range slices.Sorted(maps.Keys(l.changed)) {
			if p := f.Port(id); f.OnSwitch(id) && p.Peer == fabric.NoPort && p.Info.IsUp() {
				from := e.known(&f.NodeOf(id).Info).port(p.Num)
				if from.info = p.Info; from.trouble == nil {
					e.probe(from)
				}
			}
		}
		if err := l.client.Wait(ctx); err != nil {
			return err
		}
		again = false
		for _, p := range e.met {
			if node := f.Port(p.id()).Node; p.sees == nil && !reread[node] {
				reread[node], again = true, true
				l.readSwitch(node, p.device.route)
			}
		}
		if err := l.client.Wait(ctx); err != nil {
			return err
		}
		l.Incomplete = l.Incomplete || l.takenOut != takenOut
	}
	return nil
}

// isPlain reports whether every link that has come up leads to a sound device, with GUIDs of its own.
func (l *PartialSweep) isPlain(e *explorer, before *fabric.Snapshot) bool {
	for _, d := range slices.Concat(e.all, slices.Collect(maps.Values(e.switches))) {
		for i := range d.ports {
			if p := &d.ports[i]; d.err != nil || p.trouble != nil || p.sees != nil && !p.isLinked() {
				return false
			}
		}
	}
	f, newcomers := l.Fabric, newHolders()
	top := before.LIDs(before.Ends[len(before.Ends)-1]).Last()
	for _, d := range e.all {
		info := &d.node.Info
		if _, rival := newcomers.rival(d); rival != nil || e.LeftOut[info.NodeGUID] != "" || d.isSwitch() && d.switchInfo.MaxLID() < top {
			return false
		}
		newcomers.add(d)
		if id := before.FindEnd(info.PortGUID); id != fabric.NoPort && f.Port(id).IsEnd || !d.isSwitch() && !d.end().info.IsUp() {
			return false
		}
		if id, present := f.FindNode(info.NodeGUID); present && !isFreePortOf(f, id, info) {
			return false
		}
	}
	return true
}

func isFreePortOf(f *fabric.Fabric, id fabric.NodeID, info *mad.NodeInfo) bool {
	node := f.Node(id)
	return node.Info.Type == info.Type && node.Info.NumPorts == info.NumPorts && !f.Port(node.Port0+fabric.PortID(info.LocalPort)).IsEnd
}

// fromBase is a switch that a partial sweep knows already, or nil. None of its ports has been probed.
func (e *explorer) fromBase(guid ib.GUID) *device {
	id, found := e.base.FindNode(guid)
	if !found || e.base.Node(id).Switch == fabric.NoSwitch {
		return nil
	}
	node := e.base.Node(id)
	d := newDevice(&node.Info, e.base.Switches[node.Switch].Route)
	d.switchInfo, d.port0, d.placed = e.base.Switches[node.Switch].Info, node.Port0, true
	e.switches[guid] = d
	return d
}
