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
	// on is a vport's physical port, and its index there.
	on    ib.NodePort
	index ib.VPortIndex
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
		for id, p := range old.PortsIn(changed) {
			if h := s.ports[p.GUID]; p.IsEnd && h != nil && h.index == 0 && v.FindEnd(p.GUID) == fabric.NoPort {
				s.announcePort(p.GUID, h, false)
				s.forgetPort(p.GUID)
				guids = append(guids, p.GUID)
			}
			for e := range old.VPortsOf(id) {
				s.forgetVPortIfGone(old.GUIDOf(e))
			}
		}
	}
	follow := func(e fabric.Endpoint) {
		guid := v.GUIDOf(e)
		if guids = append(guids, guid); s.followPort(e, guid) || old == nil || old.hasTenants() != v.hasTenants() {
			s.groups.Recount(guid)
			s.services.Recount(guid)
			s.subscriptions.Recount(guid)
		}
	}
	for id, p := range v.PortsIn(changed) {
		if p.IsEnd && v.FindEnd(p.GUID) == id {
			follow(id.Endpoint())
		}
		for e := range v.VPortsOf(id) {
			follow(e)
		}
	}
	return guids
}

// forgetVPortIfGone also ends its services and subscriptions: whoever has its GUID or its LID next is another guest.
func (s *state) forgetVPortIfGone(guid ib.GUID) {
	v, h := s.current, s.ports[guid]
	if e := v.EndpointByGUID(guid); h == nil || h.index == 0 || e.IsVirtual() && e.Index == h.index && v.NameOf(e.Port) == h.on {
		return
	}
	s.announcePort(guid, h, false)
	s.forgetPort(guid)
	for service := range s.services.Under(guid) {
		s.services.Remove(service)
	}
	for subscriber := range s.subscriptions.On([]ib.GUID{guid}) {
		s.subscriptions.Drop(subscriber)
	}
}

func (s *state) followPort(e fabric.Endpoint, guid ib.GUID) (keysChanged bool) {
	v, h := s.current, s.ports[guid]
	if h == nil {
		h = &portHistory{on: v.NameOf(e.Port), index: e.Index}
		s.ports[guid] = h
	}
	delete(s.absentSince, guid)
	// The state of a switch's port 0 need not mean anything.
	switch linkState := v.StateOf(e); {
	case linkState == ib.StateActive || v.Port(e.Port).Num == 0:
		h.active = true
	case h.active && (linkState == ib.StateInit || linkState == ib.StateArmed):
		h.active = false
		s.announcePort(guid, h, false)
		s.leaveAll(guid)
	}
	if !v.keysAreKnown(e) {
		return false
	}
	if keys := v.KeysOf(e); !slices.Equal(keys, h.keys) {
		h.keys, keysChanged = keys, true
		s.dropServicesOf(guid)
		for g, m := range s.groups.Of(guid) {
			if !inPartition(keys, g.Record.PKey) {
				s.groups.Expel(g, m)
			}
		}
	}
	if h.active && h.lid != v.LIDsOf(e).Base {
		// It is announced again, since hosts have cached paths to the old LID.
		h.lid, h.announced = v.LIDsOf(e).Base, false
	}
	s.announcePort(guid, h, h.active)
	return keysChanged
}

// keysAreKnown tells a port that has no keys from one whose table, or whose switch port's, could not be read.
func (v *View) keysAreKnown(e fabric.Endpoint) bool {
	p := v.Port(e.Port)
	if !v.Ready(e.Port) || p.PKeys == nil || e.IsVirtual() && v.VPort(e).PKeys == nil {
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
