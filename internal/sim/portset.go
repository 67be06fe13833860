package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// portSet is a PortInfo Set under way. Its steps check asked and build next;
// the port changes only when all of them agree.
type portSet struct {
	*call
	port        *port
	asked, next mad.PortInfo
}

func (c *call) setPortInfo(p *port) mad.Status {
	if !p.node.isSwitch() && p != c.at {
		return c.refuse(p, RuleModifier, "the port can be set only through itself, not through port %d", c.at.number)
	}
	s := portSet{call: c, port: p, next: p.info}
	c.read(&s.asked)
	for _, step := range [...]func(*portSet) mad.Status{
		(*portSet).checkStates, (*portSet).takeEnabled, (*portSet).takeAddress, (*portSet).takeLinkSettings,
	} {
		if status := step(&s); status != mad.StatusOK {
			return status
		}
	}
	if keep := p.node.Keep; keep != nil {
		keep(p.number, &s.next)
	}
	s.noteUnsafeOrder()
	s.store()
	s.obeyStates()
	return mad.StatusOK
}

// takesSettings is false while what a Get shows is garbage, since that is what a tool writes back.
func (s *portSet) takesSettings() bool { return s.port.info.IsUp() || !s.port.node.GarbageWhenDown }

func (s *portSet) takeEnabled() mad.Status {
	asked, next := &s.asked, &s.next
	if s.port.number == 0 {
		return mad.StatusOK
	}
	if !enable(&next.WidthEnabled, asked.WidthEnabled, next.WidthSupported, allWidths) {
		return s.refuse(s.port, RuleWidth, "widths %#x are not among the supported %#x", uint8(asked.WidthEnabled), uint8(next.WidthSupported))
	}
	ok := enable(&next.SpeedEnabled, asked.SpeedEnabled, next.SpeedSupported, mad.AllBaseSpeeds)
	if s.knowsExtendedSpeeds() && s.port.node.CapMask.Has(mad.CapExtendedSpeeds) {
		if asked.ExtSpeedEnabled == mad.NoExtSpeeds {
			next.ExtSpeedEnabled = 0
		} else {
			ok = ok && enable(&next.ExtSpeedEnabled, asked.ExtSpeedEnabled, next.ExtSpeedSupported, mad.AllExtSpeeds)
		}
		if s.port.node.hasCap2(mad.Cap2Ext2Speeds) {
			ok = ok && enable(&next.Ext2SpeedEnabled, asked.Ext2SpeedEnabled, next.Ext2SpeedSupported, mad.AllExt2Speeds)
		}
	}
	if !ok {
		return s.refuse(s.port, RuleSpeed, "speeds %#x, %#x and %#x are not all supported",
			asked.SpeedEnabled, asked.ExtSpeedEnabled, asked.Ext2SpeedEnabled)
	}
	return mad.StatusOK
}

// takeAddress takes the fields that only an end port has.
func (s *portSet) takeAddress() mad.Status {
	p, asked, next := s.port, &s.asked, &s.next
	if asked.ClientReregister && !p.info.CapMask.Has(mad.CapClientReregister) {
		return s.refuse(p, RuleReregister, "ClientReregister is not supported")
	}
	if !p.isEnd() || !s.takesSettings() {
		return mad.StatusOK
	}
	if !p.isBasePort0() {
		next.LMC = asked.LMC
	}
	switch {
	case !asked.LID.IsUnicast():
		return s.refuse(p, RuleLID, "LID %#x is not a unicast LID", asked.LID)
	case int(asked.LID)%next.LMC.Count() != 0:
		return s.refuse(p, RuleLID, "LID %d is not aligned to LMC %d", asked.LID, next.LMC)
	case !asked.MasterSMLID.IsUnicast():
		return s.refuse(p, RuleMasterSM, "MasterSMLID %#x is not a unicast LID", asked.MasterSMLID)
	}
	next.LID, next.Prefix, next.MasterSMLID, next.MasterSMSL = asked.LID, asked.Prefix, asked.MasterSMLID, asked.MasterSMSL
	next.MKey, next.MKeyLeasePeriod, next.MKeyProtection = asked.MKey, asked.MKeyLeasePeriod, asked.MKeyProtection
	next.SubnetTimeout, next.PKeyTrapSuppressed = asked.SubnetTimeout, asked.PKeyTrapSuppressed
	if asked.MKeyViolations == 0 {
		next.MKeyViolations = 0
	}
	if asked.PKeyViolations == 0 {
		next.PKeyViolations = 0
	}
	return mad.StatusOK
}

// takeLinkSettings takes the fields that a base port 0 lacks.
func (s *portSet) takeLinkSettings() mad.Status {
	p, asked, next := s.port, &s.asked, &s.next
	if p.isBasePort0() || !s.takesSettings() {
		return mad.StatusOK
	}
	if !asked.NeighborMTU.IsValid() || asked.NeighborMTU > p.largestMTU() {
		return s.refuse(p, RuleMTU, "NeighborMTU code %d is not from 1 to %d", asked.NeighborMTU, p.largestMTU())
	}
	if asked.OperationalVLs > p.mostVLs() {
		return s.refuse(p, RuleVLs, "OperationalVLs code %d is above %d", asked.OperationalVLs, p.mostVLs())
	}
	if asked.OperationalVLs != 0 {
		next.OperationalVLs = asked.OperationalVLs
	}
	next.NeighborMTU, next.VLHighLimit, next.InitTypeReply = asked.NeighborMTU, asked.VLHighLimit, asked.InitTypeReply
	next.PhyErrorLimit, next.OverrunErrorLimit = asked.PhyErrorLimit, asked.OverrunErrorLimit
	if p.hasHOQLife() {
		next.HOQLife = asked.HOQLife
	}
	if !p.isEnd() {
		next.EnforceInbound = asked.EnforceInbound && p.node.switchInfo.InboundEnforcementCap
		next.EnforceOutbound = asked.EnforceOutbound && p.node.switchInfo.OutboundEnforcementCap
		next.FilterRawInbound, next.FilterRawOutbound = asked.FilterRawInbound, asked.FilterRawOutbound
		next.VLStallCount = asked.VLStallCount
	}
	return mad.StatusOK
}

func (p *port) hasHOQLife() bool { return !p.isEnd() || p.node.Type == ib.Router }

func (s *portSet) changesLink() bool {
	return s.next.NeighborMTU != s.port.info.NeighborMTU || s.next.OperationalVLs != s.port.info.OperationalVLs
}

// noteUnsafeOrder records Sets that hardware accepts, and that hurt.
func (s *portSet) noteUnsafeOrder() {
	p, next, sender := s.port, &s.next, s.request.sender
	moves := next.LID != p.info.LID || next.LMC != p.info.LMC
	if s.asked.State >= ib.StateArmed && !p.isBasePort0() && (moves || s.changesLink()) {
		s.network.violate(p, RuleStepsMerged, "one Set changed settings and made the port %v", s.asked.State)
	}
	if sender.isSM && sender.port != p && next.MasterSMLID != p.info.MasterSMLID && !sender.port.owns(next.MasterSMLID) {
		s.network.violate(p, RuleOwnPortFirst, "MasterSMLID became %d while the manager's port had LID %d", next.MasterSMLID, sender.port.info.LID)
	}
}

func (s *portSet) store() {
	p := s.port
	// An adapter divides its buffers when the link trains. The switch that it
	// faces may still follow suit in Init, which is the order that OpenSM uses.
	if p.peer != nil && s.changesLink() {
		p.unsettled = p.unsettled || p.isEnd() || p.peer.isEnd() && p.info.State > ib.StateInit
	}
	if s.asked.ClientReregister {
		p.reregisters++
	}
	p.info = s.next
}
