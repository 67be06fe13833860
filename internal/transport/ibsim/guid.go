package ibsim

import (
	"errors"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

// GUID is a Manager's port GUID, and else zero.
func (p *port) GUID() ib.GUID { return p.guid }

// Identify attaches for just long enough to learn the GUID of a port.
func Identify(options Options) (ib.GUID, error) {
	options.Role = transport.Client
	opened, err := Open(options)
	if err != nil {
		return 0, err
	}
	p, _ := opened.(*port)
	info, err := p.portInfo()
	if err == nil {
		err = p.learnGUID(info.LocalPort)
	}
	return p.guid, errors.Join(err, p.Close())
}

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
