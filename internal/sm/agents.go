package sm

import (
	"bytes"
	"context"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// managementBacklog is how many SMPs may wait. Beyond that they are dropped, and their senders repeat them.
const managementBacklog = 1024

// dispatch runs on the receiving goroutine, which must never wait. SMPs have a
// goroutine of their own, so that a storm of queries cannot delay SMInfo.
func (m *Manager) dispatch(header mad.Header, p transport.Packet, management chan<- transport.Packet) {
	switch {
	case header.Class == mad.ClassSA:
		m.sa.Accept(p)
	case header.Class.IsSMP():
		p.MAD = bytes.Clone(p.MAD[:min(len(p.MAD), mad.Size)])
		select {
		case management <- p:
		default:
		}
	}
}

func (m *Manager) serveManagement(ctx context.Context, requests <-chan transport.Packet) error {
	for {
		select {
		case p := <-requests:
			m.answerSMP(p)
		case <-ctx.Done():
			return nil
		}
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
		m.takeTrap(&p, request.Peer.LID)
		p.Answer(mad.StatusOK)
		p.MKey = m.keyOf(request.Peer.LID)
	case p.Method == mad.MethodGet && p.Attr == mad.AttrSMInfo:
		p.Answer(m.answerSMInfo(&p))
	case p.Method == mad.MethodGet || p.Method == mad.MethodSet:
		p.Answer(mad.StatusUnsupportedAttribute)
	default:
		p.Answer(mad.StatusUnsupportedMethod)
	}
	// A reply that cannot be sent is as good as lost, and the asker asks again.
	_ = m.Port.Send(transport.Packet{Peer: request.Peer, MAD: mad.Marshal(&p)})
}

func (m *Manager) answerSMInfo(p *mad.SMP) mad.Status {
	if m.self.Load() == nil {
		return mad.StatusBusy
	}
	m.activity.Add(1)
	info := m.describeSelf()
	clear(p.Data[:])
	mad.Encode(&info, p.Data[:])
	return mad.StatusOK
}

// describeSelf is for after the loop has learnt whose port this is.
func (m *Manager) describeSelf() mad.SMInfo {
	info := *m.self.Load()
	info.Priority, info.Activity = m.latest.Load().Priority, m.activity.Load()
	return info
}

// become publishes the manager's role for SMInfo.
func (m *Manager) become(guid ib.GUID, state ib.SMState) {
	m.self.Store(&mad.SMInfo{GUID: guid, State: state})
}
