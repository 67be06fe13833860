package discover

import (
	"context"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// PartialSweep is a fabric brought up to date by asking only the switches that have
// reported a change of link, and those at the other ends of what changed.
type PartialSweep struct {
	// Fabric loses each link that has left Active. Only the switches that can be reached have a good Route.
	Fabric *fabric.Fabric
	// Rewired says that a link between switches has come or gone.
	Rewired bool
	// Losses counts the links between switches that have left Active, and are Down.
	Losses int
	// ReadOnly leaves PortStateChange set, for a discovery that is under way.
	ReadOnly bool
	// AsksMuted has Widen ask the muted switches. Without it, that takes a second loss.
	AsksMuted bool
	// Incomplete says that a device did not answer, or that more has changed than a partial sweep can follow.
	Incomplete bool
	// Foreign says that a switch has a LID or a master that this manager did not give it, so the LFTs may not be what Fabric has.
	Foreign bool

	client *smp.Client
	// changed has the ports that have lost their peer, and with true those that are in another state than they were.
	changed map[fabric.PortID]bool
	read    map[fabric.NodeID]bool
	// beyond holds the unread switches at the far end of a link that was taken out.
	beyond map[fabric.NodeID]bool
	// muted holds the switches whose traps have had no way to the manager since they were last asked.
	muted map[fabric.NodeID]bool
	// takenOut counts the links that have left Active.
	takenOut int
	// mutedIsStale says that a link between switches has gone since muted was brought up to date.
	mutedIsStale bool
}

// NewPartialSweep changes f itself, as a copy would take as long as the repair.
func NewPartialSweep(client *smp.Client, f *fabric.Fabric) *PartialSweep {
	for i := range f.Switches {
		f.Switches[i].Info.PortStateChange = false
	}
	return &PartialSweep{
		Fabric: f, client: client, changed: map[fabric.PortID]bool{},
		read: map[fabric.NodeID]bool{}, beyond: map[fabric.NodeID]bool{}, muted: map[fabric.NodeID]bool{},
	}
}

// Changed reports whether some link has changed.
func (l *PartialSweep) Changed() bool { return len(l.changed) > 0 }

// switchOf is NoSwitch for a node that is absent by now.
func (l *PartialSweep) switchOf(node fabric.NodeID) fabric.SwitchID {
	return l.Fabric.Node(node).Switch
}

// Ask reads the switches that have sent a trap, and learns enough to repair the routes. It
// sends nothing over a link that it has reason to doubt.
func (l *PartialSweep) Ask(ctx context.Context, senders []fabric.NodeID) error {
	defer l.noteMuted()
	f, losses := l.Fabric, l.Losses
	for _, node := range senders {
		if id := l.switchOf(node); id != fabric.NoSwitch {
			// The trap has just come that way.
			route, arrives := f.WayBack(id)
			if !arrives {
				route = f.Switches[id].Route
			}
			l.readSwitch(node, route)
		}
	}
	if err := l.client.Wait(ctx); err != nil || l.Losses == losses {
		return err
	}
	reached := f.Reach(l.beyond)
	for _, node := range slices.Sorted(maps.Keys(l.beyond)) {
		l.askNeighbours(node, reached)
	}
	err := l.client.Wait(ctx)
	f.Reach(nil)
	return err
}

// AskHosts reads again the ports of hosts that have reported a change of their own. More than one of settings or capabilities is for a full sweep.
func (l *PartialSweep) AskHosts(ctx context.Context, hosts fabric.Scope) error {
	f := l.Fabric
	for id, p := range f.PortsIn(hosts) {
		if p.Peer == fabric.NoPort {
			continue
		}
		info, rate := new(mad.PortInfo), f.Rate(id)
		l.changed[id] = true
		ask(l.client, f.Route(id), f.PortInfoModifier(id), info, func(err error) {
			same := err == nil && info.State == p.Info.State && info.LID == p.Info.LID && info.MasterSMLID == p.Info.MasterSMLID && !info.CapMask.Has(mad.CapIsSM)
			if same {
				p.Observe(info)
			}
			l.Incomplete = l.Incomplete || !same || f.Rate(id) != rate
		})
	}
	_, err := Descriptions(ctx, l.client, f, hosts)
	return err
}

// Suspect has Widen ask switches that an earlier partial sweep left muted.
func (l *PartialSweep) Suspect(muted []fabric.NodeID) {
	for _, node := range muted {
		l.muted[node], l.AsksMuted = true, true
	}
}

// Muted has the LIDs of the switches whose trap may have been lost with a link, and which have not been asked.
func (l *PartialSweep) Muted() (lids []ib.LID) {
	for node := range l.muted {
		lids = append(lids, l.Fabric.Port(l.Fabric.Node(node).Port0).Info.LID)
	}
	return lids
}

// noteMuted comes before the routes are repaired, as it goes by those that the traps have taken.
func (l *PartialSweep) noteMuted() {
	if !l.mutedIsStale {
		return
	}
	l.mutedIsStale = false
	for id := range l.Fabric.Switches {
		if _, arrives := l.Fabric.WayBack(fabric.SwitchID(id)); !arrives {
			l.muted[l.Fabric.Switches[id].Node] = true
		}
	}
}

// Widen reads the switches beyond each changed link, and those that are muted.
// It stops at a new loss, whose repair is more urgent than the rest.
func (l *PartialSweep) Widen(ctx context.Context) error {
	f, losses := l.Fabric, l.Losses
	asksMuted := func() bool { return l.AsksMuted || l.Losses > 1 }
	for started := len(l.beyond) > 0 || len(l.muted) > 0 && asksMuted(); started; {
		started = false
		for id, reached := range f.Reach(nil) {
			switch sw := &f.Switches[id]; {
			case !reached || l.Losses != losses:
				continue
			case l.beyond[sw.Node]:
				l.readSwitch(sw.Node, sw.Route)
			case l.muted[sw.Node] && asksMuted():
				l.readIfFlagged(sw.Node, sw.Route)
			default:
				continue
			}
			started = true
			delete(l.muted, f.Switches[id].Node)
		}
		if err := l.client.Wait(ctx); err != nil {
			return err
		}
		l.noteMuted()
	}
	for node := range l.read {
		l.Incomplete = l.Incomplete || f.Switches[l.switchOf(node)].Info.PortStateChange && !l.hasChangedPort(node)
	}
	return nil
}

// hasChangedPort is false where a flagged change is not explained, as when a host has rebooted while it was being brought up.
func (l *PartialSweep) hasChangedPort(node fabric.NodeID) bool {
	for id := range l.Fabric.PortsOf(node) {
		if l.changed[id] {
			return true
		}
	}
	return false
}

func (l *PartialSweep) readSwitch(id fabric.NodeID, route mad.Route) {
	f := l.Fabric
	l.read[id] = true
	delete(l.beyond, id)
	node := f.Node(id)
	sw := &f.Switches[node.Switch]
	flagged := sw.Info.PortStateChange
	readSwitchInfo(l.client, route, &node.Info, &sw.Info, &Options{ReadOnly: l.ReadOnly}, func(err error) {
		if sw.Info.PortStateChange = sw.Info.PortStateChange || flagged; err != nil {
			l.Incomplete = true
			return
		}
		l.checkAddress(node.Port0, route)
		for port, p := range f.PortsOf(id) {
			if p.Num != 0 {
				l.readPort(port, route, func() {})
			}
		}
	})
}

func (l *PartialSweep) readIfFlagged(id fabric.NodeID, route mad.Route) {
	info := new(mad.SwitchInfo)
	ask(l.client, route, 0, info, func(err error) {
		if l.Incomplete = l.Incomplete || err != nil; err == nil && info.PortStateChange {
			l.readSwitch(id, route)
		}
	})
}

// checkAddress finds out a switch that has rebooted, and whose links a sweep has made Active again meanwhile.
func (l *PartialSweep) checkAddress(port0 fabric.PortID, route mad.Route) {
	was, now := &l.Fabric.Port(port0).Info, new(mad.PortInfo)
	ask(l.client, route, l.Fabric.PortInfoModifier(port0), now, func(err error) {
		l.Incomplete = l.Incomplete || err != nil || now.LID != was.LID || now.MasterSMLID != was.MasterSMLID || now.MKey != was.MKey
		// One that has rebooted has neither.
		l.Foreign = l.Foreign || err == nil && now.MasterSMLID.IsUnicast() && (now.LID != was.LID || now.MasterSMLID != was.MasterSMLID)
	})
}

// askNeighbours tells a dead switch from one that has lost a cable, without waiting for it
// to answer: if a second link to it is Down, all its neighbours are asked.
func (l *PartialSweep) askNeighbours(id fabric.NodeID, reached []bool) {
	f := l.Fabric
	var facing []fabric.PortID
	for port, p := range f.PortsOf(id) {
		if f.IsInterSwitch(port) && reached[f.NodeOf(p.Peer).Switch] && !l.read[f.Port(p.Peer).Node] {
			facing = append(facing, p.Peer)
		}
	}
	if len(facing) == 0 {
		return
	}
	slices.SortStableFunc(facing, func(a, b fabric.PortID) int { return f.Route(a).Hops() - f.Route(b).Hops() })
	l.readPort(facing[0], f.Route(facing[0]), func() {
		for _, port := range facing[1:] {
			l.readPort(port, f.Route(port), func() {})
		}
	})
}

// readPort calls changed if the port is in another state than it was.
func (l *PartialSweep) readPort(id fabric.PortID, route mad.Route, changed func()) {
	p, info := l.Fabric.Port(id), new(mad.PortInfo)
	ask(l.client, route, l.Fabric.PortInfoModifier(id), info, func(err error) {
		if err != nil {
			l.Incomplete = true
			return
		}
		state, rate := p.Info.State, l.Fabric.Rate(id)
		if p.Observe(info); p.Info.State != state {
			l.changed[id] = true
			l.takeOut(id)
			changed()
		} else if l.Fabric.Rate(id) != rate || p.Peer != fabric.NoPort && l.Fabric.Port(p.Peer).Info.WidthActive != p.Info.WidthActive {
			// A sweep may have read one end before the change.
			l.Incomplete = true
		}
	})
}

func (l *PartialSweep) takeOut(id fabric.PortID) {
	f := l.Fabric
	peer := f.Port(id).Peer
	if peer == fabric.NoPort {
		return
	}
	if l.takenOut++; f.IsInterSwitch(id) {
		if l.Rewired, l.mutedIsStale = true, true; !f.Port(id).Info.IsUp() {
			l.Losses++
		}
	}
	l.Incomplete = l.Incomplete || peer == f.Local
	for _, end := range []fabric.PortID{id, peer} {
		p := f.Port(end)
		if p.Peer, l.changed[end] = fabric.NoPort, l.changed[end] || !f.OnSwitch(end); f.OnSwitch(end) && !l.read[p.Node] {
			l.beyond[p.Node] = true
		}
	}
}
