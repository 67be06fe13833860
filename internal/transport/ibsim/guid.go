package ibsim

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport/simwire"
)

// GUID is a Manager's port GUID, and else zero.
func (p *port) GUID() ib.GUID { return p.guid }

// learnGUID adds the port's number to the node's GUID, as the stock library does: the protocol has no question for it.
func (p *port) learnGUID(number ib.PortNum) error {
	payload, err := p.control.call(simwire.OpNodeInfo, simwire.Payload{})
	if err != nil {
		return err
	}
	var node mad.NodeInfo
	err = mad.Decode(&node, payload[:])
	p.guid = node.NodeGUID
	if node.Type != ib.Switch {
		p.guid += ib.GUID(number)
	}
	return err
}
