package sa

import (
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// portHistory is what earlier views said of an end port.
type portHistory struct {
	present, active bool
	// announced says that subscribers know it to be in service.
	announced bool
	// keys are the last that it was known to have.
	keys []ib.PKey
	// lid is the last that it was in service with.
	lid ib.LID
}

// publish brings the registry into line with a view, or with nil, forgets what another master may change.
func (s *state) publish(v *View) {
	s.change(func() {
		old := s.current
		if v == nil {
			s.current = nil
			s.forgetPorts()
			return
		}
		s.current, s.prefix = v, v.Policy.Prefix
		if old == nil || old.Policy != v.Policy || old.Rules != v.Rules {
			delete(s.warned, fault.GroupConflict)
		} else if samePorts(old, v) {
			return
		}
		s.quiet = old == nil
		s.groups.SetRoom(v.MaxMLIDs())
		s.followPorts(old == nil || old.hasTenants() != v.hasTenants())
		s.checkAliases()
		s.followSubscribers()
		s.restorePending()
		s.defineGroups()
		s.quiet = false
	})
}

func samePorts(a, b *View) bool {
	return len(a.Ports) == len(b.Ports) && (len(a.Ports) == 0 || &a.Ports[0] == &b.Ports[0])
}

func (s *state) forgetPorts() {
	for guid := range s.ports {
		s.forgetPort(guid)
	}
}

func (s *state) forgetPort(guid ib.GUID) {
	s.leaveAll(guid)
	if s.aliases.Table(guid) != nil {
		s.absentSince[guid] = time.Now()
	}
	delete(s.ports, guid)
}

func (s *state) leaveAll(port ib.GUID) {
	for g, m := range s.groups.Of(port) {
		s.groups.Expel(g, m)
	}
}

// followPorts goes by all end ports, not by those in service: a host that
// missed one Set is still running, and would never know to join again.
func (s *state) followPorts(recountAll bool) {
	v := s.current
	for id, p := range v.AllPorts() {
		if p.IsEnd && (v.ByGUID(p.GUID) == id || v.ByGUID(p.GUID) == fabric.NoPort) {
			if keysChanged := s.followPort(id, p); keysChanged || recountAll {
				s.groups.Recount(p.GUID)
				s.services.Recount(p.GUID)
				s.subscriptions.Recount(p.GUID)
			}
		}
	}
	for guid, h := range s.ports {
		if !h.present {
			s.announcePort(guid, h, false)
			s.forgetPort(guid)
		}
		h.present = false
	}
}

func (s *state) followPort(id fabric.PortID, p *fabric.Port) (keysChanged bool) {
	h := s.ports[p.GUID]
	if h == nil {
		h = &portHistory{}
		s.ports[p.GUID] = h
	}
	h.present = true
	delete(s.absentSince, p.GUID)
	// The state of a switch's port 0 need not mean anything.
	switch linkState := p.Info.State; {
	case linkState == ib.StateActive || p.Num == 0:
		h.active = true
	case h.active && (linkState == ib.StateInit || linkState == ib.StateArmed):
		h.active = false
		s.announcePort(p.GUID, h, false)
		s.leaveAll(p.GUID)
	}
	if !s.current.keysAreKnown(id) {
		return false
	}
	if keys := s.current.Keys(id); !slices.Equal(keys, h.keys) {
		h.keys, keysChanged = keys, true
		s.dropServicesOf(p.GUID)
		for g, m := range s.groups.Of(p.GUID) {
			if !inPartition(keys, g.Record.PKey) {
				s.groups.Expel(g, m)
			}
		}
	}
	if h.active && h.lid != p.Info.LID {
		// It is announced again, since hosts have cached paths to the old LID.
		h.lid, h.announced = p.Info.LID, false
	}
	s.announcePort(p.GUID, h, h.active)
	return keysChanged
}

// keysAreKnown tells a port that has no keys from one whose table, or whose switch port's, could not be read.
func (v *View) keysAreKnown(id fabric.PortID) bool {
	p := &v.Ports[id]
	if !p.Ready || p.PKeys == nil {
		return false
	}
	if p.Peer == fabric.NoPort {
		return true
	}
	filter := &v.Ports[p.Peer]
	return filter.PKeys != nil || !filter.Info.EnforceInbound && !filter.Info.EnforceOutbound
}

func (s *state) announcePort(guid ib.GUID, h *portHistory, inService bool) {
	if h.announced == inService {
		return
	}
	h.announced = inService
	trap := mad.TrapGIDOutOfService
	if inService {
		trap = mad.TrapGIDInService
	}
	s.announce(trap, ib.MakeGID(s.current.Policy.Prefix, guid), guid, h.keys)
}
