package sm

import (
	"fmt"
	"maps"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/health"
)

// maxBadKeys bounds the senders and kinds of bad key that are remembered as logged. Further ones are not logged.
const maxBadKeys = 1024

// badKeyMemory is how long a port must keep from reporting a bad key before it is logged again.
const badKeyMemory = time.Hour

// trapMemory belongs to the goroutine that answers SMPs.
type trapMemory struct {
	sweeps, reports health.Throttle
	// badKeys has when each was last reported.
	badKeys map[badKey]time.Time
}

// badKey is a trap about a key, and for trap 259 the switch port that it names.
type badKey struct {
	health.Sender
	port ib.PortNum
}

// takeTrap runs on the goroutine that answers SMPs, which represses the trap afterwards.
func (m *Manager) takeTrap(p *mad.SMP, from ib.LID) {
	var notice mad.Notice
	if p.Attr != mad.AttrNotice || mad.Decode(&notice, p.Data[:]) != nil {
		return
	}
	sender, now := health.Sender{LID: from, Trap: notice.Trap}, time.Now()
	if trap := notice.VPortTrap(); trap != 0 || !notice.Generic {
		sender.Trap = trap
	}
	if wait, act := m.health.traps.reports.Admit(sender, now); act {
		m.Log.Debug("trap", "number", sender.Trap, "lid", from)
		delay(wait, func() { m.sa.Forward(notice.WithoutMKey(), from) })
	}
	switch sender.Trap {
	case mad.TrapLinkStateChanged, mad.TrapLocalChange, mad.TrapSystemImageChanged, mad.TrapVPortChange, mad.TrapVPortStateChange:
		// Nothing but its trap tells of a manager that wants a handover.
		if m.latest.Load().SweepOnTrap || notice.IsPriorityChange() {
			m.sweepFor(sender, &notice, now)
		}
	case mad.TrapLinkIntegrity, mad.TrapBufferOverrun, mad.TrapFlowControl:
		m.countPortError(&notice, from, now)
	case mad.TrapBadMKey, mad.TrapBadPKey, mad.TrapBadQKey, mad.TrapBadPKeyAtSwitch, mad.TrapVPortBadPKey, mad.TrapVPortBadQKey:
		m.logBadKey(badKey{sender, notice.SwitchPortOf259()}, now)
	}
}

func delay(wait time.Duration, act func()) {
	if wait == 0 {
		act()
	} else {
		time.AfterFunc(wait, act)
	}
}

func (m *Manager) sweepFor(sender health.Sender, notice *mad.Notice, now time.Time) {
	tell := m.RequestSweep
	switch f, id := m.trapSender(sender.LID); {
	case sender.Trap == mad.TrapLinkStateChanged:
		tell = func() { m.askLoop(pendingTraps{links: map[ib.LID]bool{sender.LID: true}}) }
	case sender.Trap == mad.TrapVPortChange || sender.Trap == mad.TrapVPortStateChange:
		tell = func() {
			m.askLoop(pendingTraps{vports: map[ib.LID]bool{sender.LID: sender.Trap == mad.TrapVPortChange}})
		}
	case id != fabric.NoPort && notice.IsDescriptionChange(f.Port(id).Info.CapMask):
		lid := f.Port(id).Info.LID
		tell = func() { m.askLoop(pendingTraps{descriptions: map[ib.LID]bool{lid: true}}) }
	case sender.Trap == mad.TrapLocalChange && !notice.IsPriorityChange():
		// Linux sends these as it boots.
		tell = func() { m.askLoop(pendingTraps{hosts: map[ib.LID]bool{sender.LID: true}}) }
	}
	// What is yet to be taken can carry this too, at no cost to its sender.
	if !m.pending.isEmpty() {
		tell()
	} else if wait, act := m.health.traps.sweeps.Admit(sender, now); act {
		delay(wait, tell)
	}
}

// trapSender is the end port that has that LID or a vport with it, or fabric.NoPort. A trap from the manager's own port may have none.
func (m *Manager) trapSender(from ib.LID) (*fabric.Fabric, fabric.PortID) {
	switch view := m.sa.View(); {
	case view == nil:
		return nil, fabric.NoPort
	case from == 0:
		return view.Fabric, view.Local
	default:
		return view.Fabric, view.EndpointByLID(from).Port
	}
}

// countPortError ignores the LID in the notice, so that a device can accuse only its own ports.
func (m *Manager) countPortError(notice *mad.Notice, from ib.LID, now time.Time) {
	f, id := m.trapSender(from)
	var details mad.PortError
	if id == fabric.NoPort || mad.Decode(&details, notice.Details[:]) != nil {
		return
	}
	if f.OnSwitch(id) {
		if details.Port == 0 || details.Port > f.NodeOf(id).Info.NumPorts {
			return
		}
		id += fabric.PortID(details.Port)
	}
	if m.health.record(f, id, health.Errors, now) {
		m.RequestSweep()
	}
}

func (m *Manager) logBadKey(sender badKey, now time.Time) {
	memory := &m.health.traps
	if memory.badKeys == nil {
		memory.badKeys = map[badKey]time.Time{}
	}
	last, known := memory.badKeys[sender]
	if !known && len(memory.badKeys) == maxBadKeys {
		maps.DeleteFunc(memory.badKeys, func(_ badKey, last time.Time) bool { return now.Sub(last) >= badKeyMemory })
		if len(memory.badKeys) == maxBadKeys {
			return
		}
	}
	if memory.badKeys[sender] = now; known && now.Sub(last) < badKeyMemory {
		return
	}
	name := fmt.Sprintf("the port with LID %d", sender.LID)
	if f, id := m.trapSender(sender.LID); id != fabric.NoPort {
		if f.OnSwitch(id) && sender.port <= f.NodeOf(id).Info.NumPorts {
			id += fabric.PortID(sender.port)
		}
		if name = f.PortName(id); f.FacesHost(id) {
			name += ", which faces " + f.PortName(f.Port(id).Peer) + ","
		}
	}
	kind := "P_Key"
	switch sender.Trap {
	case mad.TrapBadMKey:
		kind = "M_Key"
	case mad.TrapBadQKey, mad.TrapVPortBadQKey:
		kind = "Q_Key"
	default:
	}
	if sender.Trap >= mad.TrapVPortBadPKey {
		name = "a vport of " + name
	}
	var faults fault.List
	faults.Add(fault.BadKey, "%s has refused a packet with a wrong %s (trap %d)", name, kind, sender.Trap)
	fault.NewLog(m.Log).Add(faults)
}
