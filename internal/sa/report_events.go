package sa

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// maxWaitingTraps bounds the traps that have yet to be posted. More are dropped.
const maxWaitingTraps = 4096

type deviceTrap struct {
	notice mad.Notice
	from   ib.LID
}

// Forward reports a device's trap to those who subscribed to it. It never blocks.
func (s *state) Forward(notice mad.Notice, from ib.LID) {
	// Only the SA may say that a port or a group has come or gone. A trap about a vport is no business of its host's peers.
	if notice.Generic && notice.Trap >= mad.TrapGIDInService && notice.Trap <= mad.TrapGroupDeleted || notice.VPortTrap() != 0 {
		return
	}
	select {
	case s.traps <- deviceTrap{notice, from}:
	default:
	}
}

func (s *state) forwardTraps(ctx context.Context) {
	for {
		select {
		case trap := <-s.traps:
			s.change(func() { s.postTrap(trap) })
		case <-ctx.Done():
			return
		}
	}
}

func (s *state) postTrap(trap deviceTrap) {
	v := s.current
	if v == nil {
		return
	}
	// A trap from the manager's own device does not cross the wire, and may have no source.
	e := v.Local.Endpoint()
	if trap.from != 0 {
		e = v.EndpointByLID(trap.from)
	}
	if e != fabric.NoEndpoint {
		guid := v.GUIDOf(e)
		s.post(registry.Event{Notice: mad.SANotice{Notice: trap.notice, IssuerGID: ib.MakeGID(v.Policy.Prefix, guid)}, Port: guid, Keys: v.KeysOf(e)})
	}
}

func (s *state) announceGroup(trap mad.TrapNumber, g *registry.Group) {
	key := g.Record.PKey.Full()
	if s.current != nil && s.current.hasTenants() && g.Founder != 0 && !g.Permanent {
		// What a limited member does is news for the full ones only.
		if founder := s.ports[g.Founder]; founder == nil || !slices.Contains(founder.keys, key) {
			key = key.Partition()
		}
	}
	s.announce(trap, g.Record.MGID, g.Founder, []ib.PKey{key})
}

// announce posts one of the SA's own traps, about a port or a group that has these keys.
func (s *state) announce(trap mad.TrapNumber, about ib.GID, port ib.GUID, keys []ib.PKey) {
	v := s.current
	if v == nil {
		return
	}
	local := v.Port(v.Local)
	notice := mad.SANotice{IssuerGID: ib.MakeGID(v.Policy.Prefix, local.GUID), Notice: mad.Notice{
		Generic: true, Type: mad.NoticeSubnetManagement, Producer: mad.ProducerClassManager, Trap: trap, IssuerLID: local.Info.LID,
	}}
	mad.Encode(&mad.GIDEvent{GID: about}, notice.Details[:])
	s.post(registry.Event{Notice: notice, Port: port, Keys: keys})
}

func (s *state) post(e registry.Event) {
	if !s.quiet && s.subscriptions.Post(e) {
		signal(s.posted)
	}
}
