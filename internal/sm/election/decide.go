package election

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Peer is another manager. Of a silent one, Info holds only the GUID, and
// the state Master if it was that when last heard of.
type Peer struct {
	Info   mad.SMInfo
	Silent bool
	// Manages says that a device names it as its master. Any host can answer SMInfo, so that is the proof.
	Manages bool
}

// Step is what a manager does next.
type Step uint8

// The steps. All but Lead and Idle are about Decision.Other.
const (
	// Idle is for an inactive manager.
	Idle Step = iota
	// Lead is to configure the subnet.
	Lead
	// Follow is to stand by.
	Follow
	// HandOver is to offer the subnet, and to lead if it is not taken.
	HandOver
	// Hold is to write nothing, while a second master gives way.
	Hold
)

// Decision is the outcome of an election.
type Decision struct {
	Step  Step
	Other ib.GUID
	// Until, unless it is zero, is when patience with Other runs out.
	Until time.Time
}

// Outranks orders managers: the higher priority, then the lower GUID.
func Outranks(a, b *mad.SMInfo) bool { return compare(a, b) < 0 }

func compare(a, b *mad.SMInfo) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.GUID, b.GUID))
}

// Decide moves to the state that the other managers call for. Of self it reads the GUID and priority.
func (m *Machine) Decide(rules *Rules, self *mad.SMInfo, peers []Peer, now time.Time) Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	peers = slices.DeleteFunc(slices.Clone(peers), func(p Peer) bool { return !rules.allows(p.Info.GUID) })
	slices.SortFunc(peers, func(a, b Peer) int { return compare(&a.Info, &b.Info) })
	c := contest{Machine: m, rules: rules, self: self, peers: peers, now: now, waited: map[ib.GUID]bool{}}
	c.settleClaims()
	var decision Decision
	switch m.state {
	case ib.SMNotActive:
	case ib.SMMaster:
		decision = c.defend()
	default:
		decision, m.state = c.challenge(), ib.SMMaster
		if decision.Step == Follow {
			m.state = ib.SMStandby
		}
	}
	if decision.Step == Follow {
		c.follow(decision.Other)
	}
	maps.DeleteFunc(m.waits, func(guid ib.GUID, _ time.Time) bool { return !c.waited[guid] })
	return decision
}

// contest is one election. Its peers are in order of rank.
type contest struct {
	*Machine
	rules  *Rules
	self   *mad.SMInfo
	peers  []Peer
	now    time.Time
	waited map[ib.GUID]bool
}

// challenge decides for a manager that is not master.
func (c *contest) challenge() Decision {
	for _, p := range c.peers {
		// Even a master with another key: two that write would undo each other's work.
		if p.isMaster() && p.Manages {
			return Decision{Step: Follow, Other: p.Info.GUID}
		}
	}
	// One that has only just become master has yet to write.
	for _, p := range c.peers {
		if p.isMaster() && c.trusts(&p) {
			return Decision{Step: Follow, Other: p.Info.GUID, Until: c.now.Add(c.rules.Patience() - c.claims[p.Info.GUID].spent)}
		}
	}
	// A better standby waits for a silent master too, so the wait for it begins only afterwards.
	if silent := c.waitFor(Follow, func(p *Peer) bool {
		return p.Silent && p.Info.State == ib.SMMaster && (p.Manages || c.claims[p.Info.GUID].handed)
	}); silent.Step == Follow {
		return silent
	}
	return c.waitFor(Follow, func(p *Peer) bool {
		return c.trusts(p) && p.Info.State != ib.SMNotActive && Outranks(&p.Info, c.self)
	})
}

// defend decides for a master.
func (c *contest) defend() Decision {
	// Ending the rule of two masters comes before finding the best one.
	for _, state := range []ib.SMState{ib.SMMaster, ib.SMStandby} {
		for _, p := range c.peers {
			if c.trusts(&p) && p.Info.State == state && Outranks(&p.Info, c.self) {
				return Decision{Step: HandOver, Other: p.Info.GUID}
			}
		}
	}
	return c.waitFor(Hold, func(p *Peer) bool { return c.trusts(p) && p.isMaster() && p.Manages })
}

func (p *Peer) isMaster() bool { return !p.Silent && p.Info.State == ib.SMMaster }

func (c *contest) trusts(p *Peer) bool { return !p.Silent && c.rules.Knows(p.Info.Key) }

// waitFor takes step for the first matching peer that there is patience left for, and otherwise leads.
func (c *contest) waitFor(step Step, matches func(*Peer) bool) Decision {
	decision := Decision{Step: Lead}
	for _, p := range c.peers {
		if !matches(&p) {
			continue
		}
		c.waited[p.Info.GUID] = true
		if until := c.deadline(c.rules, p.Info.GUID, c.now); c.now.Before(until) && decision.Step == Lead {
			decision = Decision{Step: step, Other: p.Info.GUID, Until: until}
		}
	}
	return decision
}
