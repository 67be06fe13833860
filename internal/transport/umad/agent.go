package umad

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// device is an open umad or issm node. One Read or Write moves one message.
type device interface {
	io.ReadWriteCloser
	// register adds an agent, and fills in r.id.
	register(r *registration) error
}

// agentID names an agent within its descriptor.
type agentID uint32

// registration is the kernel's struct ib_user_mad_reg_req2.
type registration struct {
	id           agentID
	qp           ib.QP
	class        mad.Class
	classVersion uint8
	_            uint16
	_            uint32 // no flags: the kernel does RMPP
	methods      [2]uint64
	_            uint32 // OUI
	rmppVersion  uint8
	_            [3]uint8
}

// service is a management class that a port can send.
type service struct {
	qp           ib.QP
	class        mad.Class
	classVersion uint8
	rmppVersion  uint8
	// served are the requests that a manager takes. Report is left to the host's own subscribers.
	served []mad.Method
}

const performanceVersion = 1

var (
	smMethods = []mad.Method{mad.MethodGet, mad.MethodSet, mad.MethodTrap}
	saMethods = []mad.Method{
		mad.MethodGet, mad.MethodSet, mad.MethodGetTable, mad.MethodGetTraceTable, mad.MethodGetMulti, mad.MethodDelete,
	}
	services = []service{
		{qp: ib.QP0, class: mad.ClassDirectedSMP, classVersion: mad.SMPVersion, served: smMethods},
		{qp: ib.QP0, class: mad.ClassSMP, classVersion: mad.SMPVersion, served: smMethods},
		{qp: ib.QP1, class: mad.ClassSA, classVersion: mad.SAVersion, rmppVersion: mad.RMPPVersion, served: saMethods},
		{qp: ib.QP1, class: mad.ClassPerformance, classVersion: performanceVersion},
		{qp: ib.QP1, class: mad.ClassCongestion, classVersion: mad.CongestionVersion},
		{qp: ib.QP1, class: mad.ClassVendor, classVersion: mad.VendorVersion},
	}
)

func (s service) register(dev device, role transport.Role) (agentID, error) {
	client := registration{qp: s.qp, class: s.class, classVersion: s.classVersion, rmppVersion: s.rmppVersion}
	r := client
	if role == transport.Manager {
		for _, method := range s.served {
			r.methods[method/64] |= 1 << (method % 64)
		}
	}
	if role == transport.Subscriber && s.class == mad.ClassSA {
		r.methods[0] |= 1 << mad.MethodReport
	}
	err := dev.register(&r)
	// EINVAL has many causes. If it goes away with the methods, another process owns them.
	if errors.Is(err, syscall.EINVAL) && role == transport.Manager && r.methods != client.methods && dev.register(&client) == nil {
		return 0, errManagerRunning
	}
	if err != nil {
		return 0, fmt.Errorf("the kernel refused an agent for management class 0x%02x (`dmesg` may say why): %w", uint8(s.class), err)
	}
	return r.id, nil
}
