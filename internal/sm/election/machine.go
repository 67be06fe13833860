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

// Fitness says whether a manager can manage the fabric that it has found.
type Fitness uint8

// The degrees of fitness.
const (
	// Unproven takes no handover. A manager is so until it has seen the fabric.
	Unproven Fitness = iota
	Fit
	// Unfit shows as not active, so that no other manager waits for this one, and obeys no command.
	Unfit
)

// Machine is one manager's state. The goroutine that answers SMInfo shares it with the one that sweeps.
type Machine struct {
	mu      sync.Mutex
	state   ib.SMState
	fitness Fitness
	// predecessor has handed over, and has not been acknowledged.
	predecessor ib.GUID
	// waits says since when each manager has been waited for.
	waits map[ib.GUID]time.Time
	// claims are judged by patience, which is that of the last election.
	claims   map[ib.GUID]claim
	patience time.Duration
}

// NewMachine returns a manager that is discovering, or else inactive.
func NewMachine(inactive bool) *Machine {
	m := &Machine{state: ib.SMDiscovering, waits: map[ib.GUID]time.Time{}, claims: map[ib.GUID]claim{}}
	if inactive {
		m.state = ib.SMNotActive
	}
	return m
}

// State is what SMInfo shows.
func (m *Machine) State() ib.SMState {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fitness == Unfit {
		return ib.SMNotActive
	}
	return m.state
}

// SetFitness follows each discovery. A manager that is unfit starts over when it no longer is.
func (m *Machine) SetFitness(fitness Fitness) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fitness = fitness; fitness == Unfit {
		m.state, m.predecessor = ib.SMDiscovering, 0
	}
}

// IsUnfit tells a manager that keeps looking at the fabric from one that was told to be inactive.
func (m *Machine) IsUnfit() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fitness == Unfit
}

// Obey carries out another manager's command, and reports whether it was legal.
func (m *Machine) Obey(rules *Rules, command Command, sender *mad.SMInfo) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The stock sminfo sends neither a key nor a GUID, and is how sites wake an inactive manager.
	trusted := command == StandBy || rules.allows(sender.GUID) && rules.Knows(sender.Key)
	if !trusted || m.fitness == Unfit || command != Acknowledge && sender.State != ib.SMMaster {
		return false
	}
	switch standby := m.state == ib.SMStandby; {
	case command == Handover && m.state != ib.SMNotActive && m.fitness == Fit:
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
func (m *Machine) StepDown(successor ib.GUID, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state, m.claims[successor] = ib.SMStandby, claim{spent: m.claims[successor].spent, since: now, handed: true}
}

// Retire is for a manager that is about to end. Nobody waits for it then, or hands over to it.
func (m *Machine) Retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = ib.SMNotActive
}

// LoseLink starts over, as another manager may be master by the time that the link is back.
func (m *Machine) LoseLink() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != ib.SMNotActive {
		m.state = ib.SMDiscovering
	}
	clear(m.waits)
	// Without a link, this manager cannot see what a peer makes of its role.
	for guid, held := range m.claims {
		held.since = time.Time{}
		m.claims[guid] = held
	}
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
