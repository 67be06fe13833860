package discover

import (
	"context"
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
	// Changed says that some link has changed.
	Changed bool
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
	before map[fabric.PortID]fabric.Port
	read   map[fabric.SwitchID]bool
	// beyond holds the unread switches at the far end of a link that was taken out.
	beyond map[fabric.SwitchID]bool
	// muted holds the switches whose traps have had no way to the manager since they were last asked.
	muted map[fabric.SwitchID]bool
	// lostInterSwitch says that a link between switches was taken out since muted was brought up to date.
	lostInterSwitch bool
}

// NewPartialSweep changes f itself, as a copy would take as long as the repair.
func NewPartialSweep(client *smp.Client, f *fabric.Fabric) *PartialSweep {
	for i := range f.Switches {
		f.Switches[i].Info.PortStateChange = false
	}
	return &PartialSweep{
		Fabric: f, client: client, before: map[fabric.PortID]fabric.Port{},
		read: map[fabric.SwitchID]bool{}, beyond: map[fabric.SwitchID]bool{}, muted: map[fabric.SwitchID]bool{},
	}
}

// Before is a copy of the fabric with its ports as they were, and its switches as they are.
func (l *PartialSweep) Before() *fabric.Fabric {
	f := l.Fabric.Clone()
	for id, p := range l.before {
		f.Ports[id] = p
	}
	return f
}

func (l *PartialSweep) edit(id fabric.PortID) *fabric.Port {
	if _, kept := l.before[id]; !kept {
		l.before[id] = l.Fabric.Ports[id]
	}
	return &l.Fabric.Ports[id]
}

// Ask reads the switches that have sent a trap, and learns enough to repair the routes. It
// sends nothing over a link that it has reason to doubt.
func (l *PartialSweep) Ask(ctx context.Context, senders []fabric.SwitchID) error {
	defer l.noteMuted()
	losses := l.Losses
	for _, id := range senders {
		// The trap has just come that way.
		route, arrives := l.Fabric.WayBack(id)
		if !arrives {
			route = l.Fabric.Ports[l.Fabric.Port0(id)].Route
		}
		l.readSwitch(id, route)
	}
	if err := l.client.Wait(ctx); err != nil || l.Losses == losses {
		return err
	}
	reached := l.Fabric.Reach(l.beyond)
	for id := range l.Fabric.Switches {
		if l.beyond[fabric.SwitchID(id)] {
			l.askNeighbours(fabric.SwitchID(id), reached)
		}
	}
	err := l.client.Wait(ctx)
	l.Fabric.Reach(nil)
	return err
}

// Suspect has Widen ask switches that an earlier partial sweep left muted.
func (l *PartialSweep) Suspect(muted []fabric.SwitchID) {
	for _, id := range muted {
		l.muted[id], l.AsksMuted = true, true
	}
}

// Muted has the LIDs of the switches whose trap may have been lost with a link, and which have not been asked.
func (l *PartialSweep) Muted() (lids []ib.LID) {
	for id := range l.muted {
		lids = append(lids, l.Fabric.Ports[l.Fabric.Port0(id)].Info.LID)
	}
	return lids
}

// noteMuted comes before the routes are repaired, as it goes by those that the traps have taken.
func (l *PartialSweep) noteMuted() {
	if !l.lostInterSwitch {
		return
	}
	l.lostInterSwitch = false
	for id := range l.Fabric.Switches {
		if _, arrives := l.Fabric.WayBack(fabric.SwitchID(id)); !arrives {
			l.muted[fabric.SwitchID(id)] = true
		}
	}
}

// Widen reads the switches beyond each changed link, and those that are muted.
// It stops at a new loss, whose repair is more urgent than the rest.
func (l *PartialSweep) Widen(ctx context.Context) error {
	for started, losses := true, l.Losses; started && l.Losses == losses; {
		started = false
		for id, reached := range l.Fabric.Reach(nil) {
			at := fabric.SwitchID(id)
			switch route := l.Fabric.Ports[l.Fabric.Port0(at)].Route; {
			case !reached:
				continue
			case l.beyond[at]:
				l.readSwitch(at, route)
			case l.muted[at] && (l.AsksMuted || l.Losses > 1):
				l.readIfFlagged(at, route)
			default:
				continue
			}
			started = true
			delete(l.muted, at)
		}
		if err := l.client.Wait(ctx); err != nil {
			return err
		}
		l.noteMuted()
	}
	l.Fabric.Reach(nil)
	for id := range l.read {
		l.Incomplete = l.Incomplete || l.Fabric.Switches[id].Info.PortStateChange && !l.hasChangedPort(id)
	}
	return nil
}

// hasChangedPort is false where a flagged change is not explained, as when a host has rebooted while it was being brought up.
func (l *PartialSweep) hasChangedPort(id fabric.SwitchID) bool {
	for port, p := range l.Fabric.PortsOf(l.Fabric.Switches[id].Node) {
		if was, read := l.before[port]; read && was.Info.State != p.Info.State {
			return true
		}
	}
	return false
}

func (l *PartialSweep) readSwitch(id fabric.SwitchID, route mad.Route) {
	f := l.Fabric
	l.read[id] = true
	delete(l.beyond, id)
	sw := &f.Switches[id]
	flagged := sw.Info.PortStateChange
	readSwitchInfo(l.client, route, &f.Nodes[sw.Node].Info, &sw.Info, &Options{ReadOnly: l.ReadOnly}, func(err error) {
		if sw.Info.PortStateChange = sw.Info.PortStateChange || flagged; err != nil {
			l.Incomplete = true
			return
		}
		l.checkAddress(f.Port0(id), route)
		for port, p := range f.PortsOf(f.Switches[id].Node) {
			if p.Num != 0 {
				l.readPort(port, route, func() {})
			}
		}
	})
}

func (l *PartialSweep) readIfFlagged(id fabric.SwitchID, route mad.Route) {
	info := new(mad.SwitchInfo)
	ask(l.client, route, 0, info, func(err error) {
		if l.Incomplete = l.Incomplete || err != nil; err == nil && info.PortStateChange {
			l.readSwitch(id, route)
		}
	})
}

// checkAddress finds out a switch that has rebooted, and whose links a sweep has made Active again meanwhile.
func (l *PartialSweep) checkAddress(port0 fabric.PortID, route mad.Route) {
	was, now := &l.Fabric.Ports[port0].Info, new(mad.PortInfo)
	ask(l.client, route, l.Fabric.PortInfoModifier(port0), now, func(err error) {
		l.Incomplete = l.Incomplete || err != nil || now.LID != was.LID || now.MasterSMLID != was.MasterSMLID || now.MKey != was.MKey
		// One that has rebooted has neither.
		l.Foreign = l.Foreign || err == nil && now.MasterSMLID.IsUnicast() && (now.LID != was.LID || now.MasterSMLID != was.MasterSMLID)
	})
}

// askNeighbours tells a dead switch from one that has lost a cable, without waiting for it
// to answer: if a second link to it is Down, all its neighbours are asked.
func (l *PartialSweep) askNeighbours(id fabric.SwitchID, reached []bool) {
	f := l.Fabric
	var facing []fabric.PortID
	for port, p := range f.PortsOf(f.Switches[id].Node) {
		if f.IsInterSwitch(port) && reached[f.NodeOf(p.Peer).Switch] && !l.read[f.NodeOf(p.Peer).Switch] {
			facing = append(facing, p.Peer)
		}
	}
	if len(facing) == 0 {
		return
	}
	slices.SortStableFunc(facing, func(a, b fabric.PortID) int { return f.Ports[a].Route.Hops() - f.Ports[b].Route.Hops() })
	l.readPort(facing[0], f.Ports[facing[0]].Route, func() {
		for _, port := range facing[1:] {
			l.readPort(port, f.Ports[port].Route, func() {})
		}
	})
}

// readPort calls changed if the port is in another state than it was.
func (l *PartialSweep) readPort(id fabric.PortID, route mad.Route, changed func()) {
	p, info := l.edit(id), new(mad.PortInfo)
	ask(l.client, route, l.Fabric.PortInfoModifier(id), info, func(err error) {
		if err != nil {
			l.Incomplete = true
			return
		}
		state, rate := p.Info.State, l.Fabric.Rate(id)
		if p.Observe(info); p.Info.State != state {
			l.Changed = true
			l.takeOut(id)
			changed()
		} else if l.Fabric.Rate(id) != rate {
			l.Incomplete = true
		}
	})
}

func (l *PartialSweep) takeOut(id fabric.PortID) {
	f := l.Fabric
	peer := f.Ports[id].Peer
	if peer == fabric.NoPort {
		return
	}
	if l.lostInterSwitch = l.lostInterSwitch || f.IsInterSwitch(id); f.IsInterSwitch(id) && !f.Ports[id].Info.IsUp() {
		l.Losses++
	}
	l.Incomplete = l.Incomplete || peer == f.Local
	for _, end := range []fabric.PortID{id, peer} {
		l.edit(end).Peer = fabric.NoPort
		if at := f.NodeOf(end).Switch; at != fabric.NoSwitch && !l.read[at] {
			l.beyond[at] = true
		}
	}
}

// HasDeadLink reports whether a discovery that took some devices as known has joined ports that are not up.
func HasDeadLink(f *fabric.Fabric) bool {
	for id, p := range f.AllPorts() {
		if p.Peer != fabric.NoPort && f.LinkState(id) < ib.StateInit {
			return true
		}
	}
	return false
}
