package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// setVPortInfo is for a vport that is not Down.
func (c *call) setVPortInfo(e endpoint, vp *vport) mad.Status {
	p, z := e.port, e.port.virtual
	var asked mad.VPortInfo
	c.read(&asked)
	if status := c.checkVPortLID(e, vp, &asked); status != mad.StatusOK {
		return status
	}
	if status := c.checkVPortState(e, asked.State); status != mad.StatusOK {
		return status
	}
	if e.index != 0 && asked.LID != vp.LID {
		if vp.LID = asked.LID; asked.State >= ib.StateArmed {
			c.network.violate(p, RuleStepsMerged, "one Set changed the LID of vport %d and made it %v", e.index, asked.State)
		}
	}
	if asked.PKeyViolations == 0 {
		vp.pkeyViolations = 0
	}
	if asked.ClientReregister {
		e.reregister()
	}
	if asked.State != 0 {
		// One that is taken Down comes straight back, as a link does.
		vp.State = max(asked.State, ib.StateInit)
	}
	if z.FlagsOwnSets {
		c.network.noteVPortStates(p)
	} else {
		p.refreshVPortStates()
	}
	return mad.StatusOK
}

func (c *call) checkVPortLID(e endpoint, vp *vport, asked *mad.VPortInfo) mad.Status {
	switch p := e.port; {
	case e.index == 0 && asked.LID != 0 && asked.LID != p.info.LID:
		return c.refuse(p, RuleLID, "vport 0 has the port's LID %d, and cannot have %d", p.info.LID, asked.LID)
	case vp.Shared && asked.LID != 0:
		return c.refuse(p, RuleLID, "vport %d shares a LID, and cannot have %d", e.index, asked.LID)
	case e.index == 0 || vp.Shared:
	case !asked.LID.IsUnicast() && (asked.LID != 0 || vp.State > ib.StateInit && asked.State == 0 || asked.State >= ib.StateArmed):
		return c.refuse(p, RuleLID, "vport %d needs a unicast LID, not %#x", e.index, uint16(asked.LID))
	}
	return mad.StatusOK
}

func (c *call) checkVPortState(e endpoint, to ib.PortState) mad.Status {
	switch p, z, from := e.port, e.port.virtual, e.state(); {
	case to > ib.StateActive:
		return c.refuse(p, RuleStateTransition, "state %v cannot be written to vport %d", to, e.index)
	case to < ib.StateArmed:
		return mad.StatusOK
	case p.info.State != ib.StateActive:
		return c.refuse(p, RulePortDown, "vport %d cannot become %v while its port is in %v", e.index, to, p.info.State)
	case to == from:
		return c.refuse(p, RuleStateRepeated, "vport %d is already %v", e.index, to)
	case to < from:
		return c.refuse(p, RuleStateTransition, "vport %d cannot go from %v to %v", e.index, from, to)
	case z.ThroughArmed && to != from+1, z.BreaksVPort0 && e.index == 0:
		// Asking is the only way to find out.
		return mad.StatusInvalidField
	default:
		return mad.StatusOK
	}
}

func (e endpoint) reregister() {
	if vp := e.function(); vp != nil {
		vp.reregisters++
	} else if e.index == 0 {
		e.port.reregisters++
	}
}

func (e endpoint) reregisters() int {
	if vp := e.function(); vp != nil {
		return vp.reregisters
	}
	return e.port.reregisters
}
