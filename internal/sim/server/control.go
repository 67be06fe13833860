package server

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport/simwire"
)

// answer carries out a control request. A slot obeys only the socket that took it.
func (s *Server) answer(request simwire.Control, from string) simwire.Control {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, ok := request, true
	c := s.find(func(c *client) bool { return c.slot == request.Slot && c.owner == from })
	switch {
	case request.Op == simwire.OpConnect:
		c = s.connect(request.Payload.Connect(), from)
		if ok = c != nil; ok {
			accepted := simwire.Connect{ID: simwire.ClientID(c.slot), Node: c.attachment.NodeID()}
			if c.takesGRH {
				accepted.Extension = simwire.AcceptsGRH
			}
			reply.Payload = accepted.Payload()
		}
	case c == nil:
		ok = false
	case request.Op == simwire.OpDisconnect:
		s.drop(c)
	case request.Op == simwire.OpSetIsSM:
		ok = s.setIsSM(c, request.Payload.IsSM())
	default:
		reply.Payload, ok = describe(c.attachment, request)
	}
	if !ok {
		reply.Op = simwire.OpRefused
	}
	return reply
}

// describe answers the requests from which the stock library builds its sysfs.
func describe(a *sim.Attachment, request simwire.Control) (payload simwire.Payload, ok bool) {
	node, port := a.NodeInfo(), a.PortInfo(0)
	switch request.Op {
	case simwire.OpPort:
		payload = simwire.PortPayload(port.LID, port.State)
	case simwire.OpVendor:
		payload = simwire.VendorPayload(node.VendorID, node.DeviceID, node.Revision)
	case simwire.OpGID:
		payload = simwire.GIDPayload(port.Prefix, node.NodeGUID)
	case simwire.OpGUID:
		payload = simwire.GUIDPayload(node.NodeGUID)
	case simwire.OpNodeInfo:
		// The library takes its port's GUID to be the node's plus the port
		// number. Real adapters differ, and OpenSM must find its own port.
		node.NodeGUID = node.PortGUID - ib.GUID(port.LocalPort)
		mad.Encode(&node, payload[:])
	case simwire.OpPortInfo:
		port = a.PortInfo(ib.PortNum(request.Payload[0]))
		mad.Encode(&port, payload[:])
	case simwire.OpPKeys:
		var block mad.PKeyBlock
		copy(block[:], a.PKeys())
		mad.Encode(&block, payload[:])
	default:
		return payload, false
	}
	return payload, true
}
