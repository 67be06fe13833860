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
	active bool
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
		changed, newRules := fabric.Everything, old == nil || old.Policy != v.Policy || old.Rules != v.Rules
		if old != nil && old.hasTenants() == v.hasTenants() && old.Rules == v.Rules {
			changed = v.ChangedSince(old.Snapshot)
		}
		if newRules {
			delete(s.warned, fault.GroupConflict)
		} else if changed.IsEmpty() {
			return
		}
		s.quiet = old == nil
		s.groups.SetRoom(v.MaxMLIDs())
		ports := s.followPorts(old, changed)
		s.checkAliases()
		s.followSubscribers(changed, ports)
		s.restorePending()
		// A group that found no MLID is tried again.
		if newRules || changed.IsEverything() || s.lacksGroups {
			s.defineGroups()
		}
		s.quiet = false
	})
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
// It returns the GUIDs of those that it has looked at.
func (s *state) followPorts(old *View, changed fabric.Scope) (guids []ib.GUID) {
	v := s.current
	if old != nil {
		for _, p := range old.PortsIn(changed) {
			if h := s.ports[p.GUID]; p.IsEnd && h != nil && v.FindEnd(p.GUID) == fabric.NoPort {
				s.announcePort(p.GUID, h, false)
				s.forgetPort(p.GUID)
				guids = append(guids, p.GUID)
			}
		}
	}
	for id, p := range v.PortsIn(changed) {
		if !p.IsEnd || v.FindEnd(p.GUID) != id {
			continue
		}
		if guids = append(guids, p.GUID); s.followPort(id, p) || old == nil || old.hasTenants() != v.hasTenants() {
			s.groups.Recount(p.GUID)
			s.services.Recount(p.GUID)
			s.subscriptions.Recount(p.GUID)
		}
	}
	return guids
}

func (s *state) followPort(id fabric.PortID, p *fabric.Port) (keysChanged bool) {
	h := s.ports[p.GUID]
	if h == nil {
		h = &portHistory{}
		s.ports[p.GUID] = h
	}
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
	p := v.Port(id)
	if !v.Ready(id) || p.PKeys == nil {
		return false
	}
	if p.Peer == fabric.NoPort {
		return true
	}
	filter := v.Port(p.Peer)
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
