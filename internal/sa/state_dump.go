package sa

import (
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// Dump is everything that is registered, in the format of opensm-sa.dump. It holds services' keys.
func (s *state) Dump() []byte {
	text, _ := s.Copy(true)
	return text
}

// Version differs after any change of the registrations.
func (s *state) Version() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.version()
}

// Copy is Dump for another manager. Unless secrets may travel, it leaves out the services that have a key, and names their ports.
func (s *state) Copy(withSecrets bool) (text []byte, omitted []ib.GUID) {
	s.mu.RLock()
	staysBehind := func(service *registry.Service) bool {
		isSecret := !withSecrets && service.Record.Key != (mad.ServiceRecord{}).Key
		if isSecret {
			omitted = append(omitted, service.By)
		}
		return isSecret
	}
	if s.pending != nil {
		defer s.mu.RUnlock()
		d := *s.pending
		d.Services = slices.DeleteFunc(slices.Clone(d.Services), staysBehind)
		return d.Format(), omitted
	}
	d := &registry.Dump{}
	s.saveAliases(d)
	s.saveGroups(d)
	for subscriber := range s.subscriptions.All() {
		for _, held := range subscriber.Subscriptions {
			d.Subscriptions = append(d.Subscriptions, registry.SavedSubscription{
				Subscriber: ib.MakeGID(s.prefix, subscriber.Port), Info: held.Info, Address: subscriber.Address, Trusted: held.Trusted,
			})
		}
	}
	now := time.Now()
	for service := range s.services.All() {
		if service.Lives(now) && !staysBehind(service) {
			d.Services = append(d.Services, service)
		}
	}
	s.mu.RUnlock()
	d.Sort()
	return d.Format(), omitted
}

func (s *state) saveAliases(d *registry.Dump) {
	for guid, table := range s.aliases.Tables() {
		port := &fabric.Port{GUID: guid}
		if s.current != nil && s.current.ByGUID(guid) != fabric.NoPort {
			port = s.current.Port(s.current.ByGUID(guid))
		}
		for block := range guidBlocks(len(table)) {
			d.Aliases = append(d.Aliases, registry.AliasBlock{Port: guid, Record: guidRecord(port, table, block)})
		}
	}
}

func (s *state) saveGroups(d *registry.Dump) {
	for g := range s.groups.All() {
		saved := registry.SavedGroup{Record: g.Record, Permanent: g.Permanent}
		for m := range g.Members() {
			saved.Members = append(saved.Members, registry.SavedMember{GID: ib.MakeGID(s.prefix, m.GUID), State: m.State, Proxy: m.Proxy})
		}
		d.Groups = append(d.Groups, saved)
	}
}
