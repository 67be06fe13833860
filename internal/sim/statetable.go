package sim

import "weft/internal/mad"

// portStates answers SwitchPortStateTable.
func (c *call) portStates() mad.Status {
	nd := c.at.node
	first := int(c.request.Modifier&1) * mad.PortStatesBlockSize
	switch {
	case c.isSet() || !nd.hasCap2(mad.Cap2PortStates):
		return c.unsupported()
	case c.request.Modifier&^0x8001 != 0 || first >= len(nd.ports):
		return c.badModifier()
	}
	var states mad.PortStates
	for i := range min(len(states), len(nd.ports)-first) {
		states[i] = nd.ports[first+i].info.State
	}
	return c.succeed(&states)
}
