package sa

import (
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// Restore reads a dump, which takes effect with the first view. What that view
// would not let a host register is dropped. After an error nothing is restored.
func (s *state) Restore(file, text string) (fault.List, error) {
	d, faults, err := registry.Parse(file, text)
	if err == nil {
		s.change(func() { s.pending = d })
	}
	return faults, err
}

// Inherit takes the Copy of the last master in place of all that is registered. It takes effect with the first view.
func (s *Server) Inherit(d *registry.Dump) {
	s.EndLinger()
	s.Publish(nil)
	s.change(func() {
		s.groups, s.pending, s.inherited = registry.NewGroups(s.announceGroup, s.tenancy), d, true
		for service := range s.services.All() {
			s.services.Remove(service)
		}
		for subscriber := range s.subscriptions.All() {
			s.subscriptions.Drop(subscriber)
		}
		for port := range s.aliases.Tables() {
			s.clearAliases(port)
		}
		// Those of ports that are away stay theirs too.
		for _, saved := range d.Aliases {
			for i, alias := range saved.Record.GUIDs {
				if index := int(saved.Record.Block)*mad.GUIDBlockSize + i; index > 0 && alias != 0 {
					s.setAlias(saved.Port, index, alias)
				}
			}
			s.absentSince[saved.Port] = time.Now()
		}
		d.Aliases = nil
	})
}

// TakeDropped lists the ports that have lost something of what was inherited, and so have to register again.
func (s *state) TakeDropped() (ports []ib.GUID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ports, s.dropped = s.dropped, nil
	return ports
}

// restoration puts a dump into the registry, and counts what does not go in.
type restoration struct {
	*state
	dropped int
}

// count takes the GUID of the port that an entry is for, or one of its aliases.
func (r *restoration) count(guid ib.GUID, restored bool) {
	if restored {
		return
	}
	if e := r.endOf(r.current, guid); r.inherited && e != fabric.NoEndpoint {
		r.state.dropped = append(r.state.dropped, r.current.GUIDOf(e))
	}
	r.dropped++
}

func (s *state) restorePending() {
	d, r := s.pending, &restoration{state: s}
	if d == nil {
		return
	}
	s.pending = nil
	for i := range d.Aliases {
		r.aliasBlock(&d.Aliases[i])
	}
	for i := range d.Groups {
		r.savedGroup(&d.Groups[i])
	}
	for i := range d.Subscriptions {
		r.count(d.Subscriptions[i].Subscriber.GUID(), r.subscription(&d.Subscriptions[i]))
	}
	for _, service := range d.Services {
		r.count(service.Record.GID.GUID(), r.service(service))
	}
	signal(s.leased)
	if r.dropped > 0 && !s.inherited {
		s.warn(fault.StateFile, "", "entries of sa_db_file that were dropped, as their ports are absent, their leases have ended "+
			"or the configuration no longer allows them: %d", r.dropped)
	}
	s.inherited = false
}

func (r *restoration) aliasBlock(saved *registry.AliasBlock) {
	id := r.current.ByGUID(saved.Port)
	for i, alias := range saved.Record.GUIDs {
		index := int(saved.Record.Block)*mad.GUIDBlockSize + i
		switch {
		case index == 0 || alias == 0 || alias == r.aliases.At(saved.Port, index):
		case id == fabric.NoPort || index >= int(r.current.Port(id).Info.GUIDCap) || !r.mayTake(id, alias, false):
			r.dropped++
		default:
			r.setAlias(saved.Port, index, alias)
		}
	}
}

// savedGroup leaves a group permanent, for defineGroups to keep if the policy has it or it has a full member.
func (r *restoration) savedGroup(saved *registry.SavedGroup) {
	record := exactly(saved.Record)
	record.Rate = r.current.Rules.capRate(record.Rate)
	var g *registry.Group
	ok := record.MGID.IsMulticast() && record.PKey.IsValid() && record.MTU.IsValid() && record.Rate.IsValid() &&
		r.groups.Find(record.MGID, func(g *registry.Group) bool { return g.Record.PKey.SamePartition(record.PKey) }) == nil
	if ok {
		// Hosts still send to the saved MLID, so a group that cannot have it is better joined anew.
		g, ok = r.groups.Restore(record)
	}
	r.count(0, ok)
	for i := 0; (ok || r.inherited) && i < len(saved.Members); i++ {
		r.count(saved.Members[i].GID.GUID(), ok && r.member(g, &saved.Members[i]))
	}
}

func (r *restoration) member(g *registry.Group, saved *registry.SavedMember) bool {
	v := r.current
	e := r.endOf(v, saved.GID.GUID())
	if e == fabric.NoEndpoint || saved.State == 0 || !inPartition(v.KeysOf(e), g.Record.PKey) || !v.carries(e, &g.Record) {
		return false
	}
	// A port that has lost its link since has left its groups.
	if r.inherited && (!v.InUse(e.Port) || e.IsVirtual() && !v.VPort(e).IsActive()) {
		return false
	}
	port := v.GUIDOf(e)
	_, err := r.groups.Join(g, registry.Member{GUID: saved.GID.GUID(), Port: port, By: port, State: saved.State, Proxy: saved.Proxy})
	if err == nil && g.Founder == 0 && saved.State.IsFull() {
		r.groups.Attribute(g, port)
	}
	return err == nil
}

func (r *restoration) subscription(saved *registry.SavedSubscription) bool {
	port := saved.Subscriber.GUID()
	if r.current.EndpointByGUID(port) == fabric.NoEndpoint || saved.Address.QP == ib.QP0 {
		return false
	}
	address, reachable := r.resolve(port, saved.Address, r.localKeys)
	// OpenSM does not save trust, but takes such a subscription only from the trusted.
	trusted := saved.Trusted || saved.Info.Generic != 0 && saved.Info.Trap.IsSecurity()
	trusted = trusted && r.current.trustedKey() != 0
	return reachable && r.subscriptions.Subscribe(port, address, saved.Info, trusted) == nil
}

// service takes a service's port for the one that registered it, which a dump does not say.
func (r *restoration) service(saved *registry.Service) bool {
	v, service := r.current, *saved
	e := r.endOf(v, service.Record.GID.GUID())
	if service.Record.GID.IsMulticast() {
		e = v.Local.Endpoint()
	} else if key := service.Record.PKey; e == fabric.NoEndpoint || key.IsValid() && !inPartition(v.KeysOf(e), key) {
		return false
	}
	service.By = v.GUIDOf(e)
	return service.Lives(time.Now()) && r.services.Put(&service) == nil
}
