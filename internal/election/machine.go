package election

import (
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Command is the modifier of a Set of SMInfo.
type Command uint32

// What one manager can tell another.
const (
	Handover Command = 1 + iota
	Acknowledge
	Disable
	StandBy
	Discover
)

// Machine is one manager's state. The goroutine that answers SMInfo shares it with the one that sweeps.
type Machine struct {
	mu    sync.Mutex
	state ib.SMState
	// predecessor has handed over, and has not been acknowledged.
	predecessor ib.GUID
	// waits says since when each manager has been waited for.
	waits map[ib.GUID]time.Time
}

// NewMachine returns a manager that is discovering, or else inactive.
func NewMachine(inactive bool) *Machine {
	m := &Machine{state: ib.SMDiscovering, waits: map[ib.GUID]time.Time{}}
	if inactive {
		m.state = ib.SMNotActive
	}
	return m
}

// State is what SMInfo shows.
func (m *Machine) State() ib.SMState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// Obey carries out another manager's command, and reports whether it was legal.
func (m *Machine) Obey(rules *Rules, command Command, sender *mad.SMInfo) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The stock sminfo sends neither a key nor a GUID, and is how sites wake an inactive manager.
	trusted := command == StandBy || rules.allows(sender.GUID) && rules.knows(sender.Key)
	if !trusted || command != Acknowledge && sender.State != ib.SMMaster {
		return false
	}
	switch standby := m.state == ib.SMStandby; {
	case command == Handover && m.state != ib.SMNotActive:
		m.state, m.predecessor = ib.SMMaster, sender.GUID
	case command == Acknowledge && standby:
	case command == Disable && standby:
		m.state = ib.SMNotActive
	case command == Discover && standby:
		m.state = ib.SMDiscovering
	case command == StandBy && m.state == ib.SMNotActive:
		m.state = ib.SMStandby
	default:
		return false
	}
	return true
}

// TakePredecessor returns, once, the manager that handed over to this one, or zero.
func (m *Machine) TakePredecessor() ib.GUID {
	m.mu.Lock()
	defer m.mu.Unlock()
	guid := m.predecessor
	m.predecessor = 0
	return guid
}

// StepDown is for a master whose handover was taken.
func (m *Machine) StepDown() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = ib.SMStandby
}

// LoseLink starts over, as another manager may be master by the time that the link is back.
func (m *Machine) LoseLink() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != ib.SMNotActive {
		m.state = ib.SMDiscovering
	}
	clear(m.waits)
}

// Outwaited reports whether a manager that is silent now has been so for the full wait.
func (m *Machine) Outwaited(rules *Rules, guid ib.GUID, now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !now.Before(m.deadline(rules, guid, now))
}

// Heard ends the wait for a master that has answered.
func (m *Machine) Heard(guid ib.GUID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.waits, guid)
}

// deadline starts the wait for a manager, unless it is running.
func (m *Machine) deadline(rules *Rules, guid ib.GUID, now time.Time) time.Time {
	if _, running := m.waits[guid]; !running {
		m.waits[guid] = now
	}
	return m.waits[guid].Add(rules.Patience())
}
