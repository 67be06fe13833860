package election

import (
	"slices"
	"time"

	"weft/internal/ib"
)

// handoversPerWait is how many handovers a peer may take, and do nothing with, however soon it gives each back.
const handoversPerWait = 4

// claim is the record of a peer that has had the role of master, and has not been seen to manage the subnet.
// Any host can answer SMInfo with the default sm_key, so such a peer gets the full wait once, in all.
type claim struct {
	// spent is how long it has been followed, but for the time from since, unless that is zero.
	spent time.Duration
	since time.Time
	// handed says that this manager has handed over to it.
	handed bool
}

// settleClaims takes the pretenders out of the election. They stay out until they manage a switch.
func (c *contest) settleClaims() {
	c.patience = c.rules.Patience()
	for guid, held := range c.claims {
		if !held.since.IsZero() {
			held.spent, held.since = held.spent+max(c.now.Sub(held.since), c.rules.Patience()/handoversPerWait), time.Time{}
			c.claims[guid] = held
		}
	}
	c.peers = slices.DeleteFunc(c.peers, func(p Peer) bool {
		if p.Manages && p.Info.State == ib.SMMaster {
			delete(c.claims, p.Info.GUID)
		}
		return c.isPretender(p.Info.GUID)
	})
}

// follow starts the clock for a peer that is followed on its word.
func (c *contest) follow(guid ib.GUID) {
	p := c.peers[slices.IndexFunc(c.peers, func(p Peer) bool { return p.Info.GUID == guid })]
	if held := c.claims[guid]; held.handed || p.isMaster() && !p.Manages {
		held.since = c.now
		c.claims[guid] = held
	}
}

func (m *Machine) isPretender(guid ib.GUID) bool {
	held, found := m.claims[guid]
	return found && held.spent >= m.patience
}

// IsPretender reports whether the last election left a peer out, as it has had the subnet and not managed it.
func (m *Machine) IsPretender(guid ib.GUID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isPretender(guid)
}

// Prove is for a peer that has been seen to manage the subnet. It reports whether that was in doubt.
func (m *Machine) Prove(guid ib.GUID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, doubted := m.claims[guid]
	delete(m.claims, guid)
	return doubted
}
