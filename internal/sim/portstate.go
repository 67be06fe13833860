package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// checkStates judges the three fields of a Set that are commands.
func (s *portSet) checkStates() mad.Status {
	p, asked := s.port, &s.asked
	switch {
	case p.isBasePort0():
		return mad.StatusOK
	case asked.PhysState > ib.PhysDisabled:
		return s.refuse(p, RulePhysState, "physical state %v cannot be written", asked.PhysState)
	case asked.PhysState != ib.PhysNoChange && asked.State > ib.StateDown:
		return s.refuse(p, RulePhysState, "physical state %v cannot go with state %v", asked.PhysState, asked.State)
	case asked.DownDefault > ib.PhysPolling:
		return s.refuse(p, RulePhysState, "the down default cannot be %v", asked.DownDefault)
	}
	if asked.DownDefault != ib.PhysNoChange {
		s.next.DownDefault = asked.DownDefault
	}
	return s.checkTransition()
}

func (s *portSet) checkTransition() mad.Status {
	p, from, to := s.port, s.port.info.State, s.asked.State
	switch {
	case to <= ib.StateDown:
		return mad.StatusOK
	case to == ib.StateInit || to > ib.StateActive:
		return s.refuse(p, RuleStateTransition, "state %v cannot be written", to)
	case from == ib.StateDown:
		return s.refuse(p, RulePortDown, "a port without a link cannot become %v", to)
	case p.virtual.holdsLink():
		return mad.StatusInvalidField
	case to == from:
		return s.refuse(p, RuleStateRepeated, "the port is already %v", to)
	case to != from+1:
		return s.refuse(p, RuleStateTransition, "a port cannot go from %v to %v", from, to)
	case to == ib.StateActive && p.peer != nil && p.peer.info.State < ib.StateArmed:
		return s.refuse(p, RulePeerNotArmed, "the port cannot become Active while %v is in %v", p.peer, p.peer.info.State)
	default:
		return mad.StatusOK
	}
}

func (s *portSet) obeyStates() {
	p, state, phys := s.port, s.asked.State, s.asked.PhysState
	switch {
	case p.isBasePort0():
	case state >= ib.StateArmed:
		p.info.State = state
		s.network.noteVPortStates(p)
	case p.number == 0:
		if state == ib.StateDown {
			p.info.State = ib.StateInit
		}
	case state == ib.StateDown || phys != ib.PhysNoChange:
		s.network.dropLink(p)
		if phys != ib.PhysNoChange {
			p.info.PhysState = phys
		}
		s.network.retrain(p)
	case !p.info.IsUp():
		// Ends that shared no width or speed may do so now.
		s.network.retrain(p)
	}
}
