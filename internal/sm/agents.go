package sm

import (
	"bytes"
	"context"

	"weft/internal/mad"
	"weft/internal/replica"
	"weft/internal/sm/election"
	"weft/internal/transport"
)

// managementBacklog is how many SMPs may wait. Beyond that they are dropped, and their senders repeat them.
const managementBacklog = 1024

// dispatch runs on the receiving goroutine, which must never wait. SMPs have a
// goroutine of their own, so that a storm of queries cannot delay SMInfo.
func (m *Manager) dispatch(header mad.Header, p transport.Packet, management chan<- transport.Packet) {
	switch {
	case m.Watching:
	case header.Class == mad.ClassSA:
		m.sa.Receive(p)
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
		if p.MKey = 0; p.Attr == mad.AttrNotice && p.Class != mad.ClassDirectedSMP {
			m.keys.repressing.Lock()
			defer m.keys.repressing.Unlock()
			var known bool
			if p.MKey, known = m.keyOf(request.Peer.LID); !known {
				return
			}
		}
	case (p.Method == mad.MethodGet || p.Method == mad.MethodSet) && p.Attr == mad.AttrSMInfo:
		answer, showKey := m.checkKey(&p)
		if !answer {
			return
		}
		p.Answer(m.answerSMInfo(&p, showKey))
	case p.Method == mad.MethodGet || p.Method == mad.MethodSet:
		p.Answer(mad.StatusUnsupportedAttribute)
	default:
		p.Answer(mad.StatusUnsupportedMethod)
	}
	// A reply that cannot be sent is as good as lost, and the asker asks again.
	_ = m.Port.Send(transport.Packet{Peer: request.Peer, MAD: mad.Marshal(&p)})
}

func (m *Manager) answerSMInfo(p *mad.SMP, showKey bool) mad.Status {
	if m.guid.Load() == nil {
		return mad.StatusBusy
	}
	rules := &m.latest.Load().Election
	if p.Method == mad.MethodSet {
		var sender mad.SMInfo
		if mad.Decode(&sender, p.Data[:]) != nil || !m.machine.Obey(rules, election.Command(p.Modifier), &sender) {
			return mad.StatusInvalidField
		}
		if election.Command(p.Modifier) != election.Acknowledge {
			m.requestElection()
		}
	}
	info := m.describeSelf()
	if showKey {
		info.Key = rules.Key
	}
	if p.Method == mad.MethodGet && replica.IsRequest(p.Modifier) {
		if !showKey {
			return mad.StatusInvalidField
		}
		return m.exchange.Answer(p.Modifier, (*mad.SMData)(&p.Data), &info)
	}
	info.Activity = m.activity.Add(1)
	clear(p.Data[:])
	mad.Encode(&info, p.Data[:])
	return mad.StatusOK
}

// describeSelf leaves out the key. It is for after the loop has learnt whose port this is.
func (m *Manager) describeSelf() mad.SMInfo {
	return mad.SMInfo{GUID: *m.guid.Load(), State: m.machine.State(), Priority: m.latest.Load().Priority, Activity: m.activity.Load()}
}
