package sm

import (
	"bytes"
	"context"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/transport"
)

// How many requests may wait. Beyond that they are dropped, and their senders repeat them.
const (
	managementBacklog = 1024
	queryBacklog      = 65536
)

// inbox takes requests from the receiving goroutine, which must never wait,
// to one goroutine for each queue pair: a storm of queries cannot delay SMInfo.
type inbox struct {
	management, queries chan transport.Packet
}

func newInbox() *inbox {
	return &inbox{
		management: make(chan transport.Packet, managementBacklog),
		queries:    make(chan transport.Packet, queryBacklog),
	}
}

func (in *inbox) accept(header mad.Header, p transport.Packet) {
	queue := in.queries
	if header.Class.IsSMP() {
		queue = in.management
	} else if header.Class != mad.ClassSA {
		return
	}
	p.MAD = bytes.Clone(p.MAD[:min(len(p.MAD), mad.Size)])
	select {
	case queue <- p:
	default:
	}
}

func serve(ctx context.Context, queue <-chan transport.Packet, answer func(transport.Packet)) error {
	for {
		select {
		case p := <-queue:
			answer(p)
		case <-ctx.Done():
			return nil
		}
	}
}

func (m *Manager) reply(request transport.Packet, response []byte) {
	// A reply that cannot be sent is as good as lost, and the asker asks again.
	_ = m.Port.Send(transport.Packet{Peer: request.Peer, MAD: response})
}

func (m *Manager) answerQuery(request transport.Packet) {
	if response := sa.Answer(m.view.Load(), request); response != nil {
		m.reply(request, response)
	}
}

// answerSMP serves what the port's own agent passes on: SMInfo and traps.
func (m *Manager) answerSMP(request transport.Packet) {
	// A sender may leave off the unused end of a packet.
	var padded [mad.Size]byte
	copy(padded[:], request.MAD)
	var p mad.SMP
	if len(request.MAD) < mad.SMPDataOffset || mad.Decode(&p, padded[:]) != nil {
		return
	}
	switch {
	case p.BaseVersion != mad.BaseVersion || p.ClassVersion != mad.SMPVersion:
		p.Answer(mad.StatusBadVersion)
	case p.Method == mad.MethodTrap:
		m.takeTrap(&p)
		p.Answer(mad.StatusOK)
	case p.Method == mad.MethodGet && p.Attr == mad.AttrSMInfo:
		p.Answer(m.describeSelf(&p))
	case p.Method == mad.MethodGet || p.Method == mad.MethodSet:
		p.Answer(mad.StatusUnsupportedAttribute)
	default:
		p.Answer(mad.StatusUnsupportedMethod)
	}
	m.reply(request, mad.Marshal(&p))
}

func (m *Manager) describeSelf(p *mad.SMP) mad.Status {
	self := m.self.Load()
	if self == nil {
		return mad.StatusBusy
	}
	info := *self
	info.Activity = m.activity.Add(1)
	clear(p.Data[:])
	mad.Encode(&info, p.Data[:])
	return mad.StatusOK
}

func (m *Manager) takeTrap(p *mad.SMP) {
	var notice mad.Notice
	if p.Attr != mad.AttrNotice || mad.Decode(&notice, p.Data[:]) != nil || !notice.Generic || !m.Config.SweepOnTrap {
		return
	}
	switch notice.Trap {
	case mad.TrapLinkStateChanged, mad.TrapLocalChange, mad.TrapSystemImageChanged:
		m.RequestSweep()
	}
}

// become publishes the manager's role for SMInfo.
func (m *Manager) become(guid ib.GUID, state ib.SMState) {
	m.self.Store(&mad.SMInfo{GUID: guid, Priority: m.Config.Priority, State: state})
}
