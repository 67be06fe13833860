package registry

import (
	"cmp"
	"iter"
	"maps"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Services is every registered service.
type Services struct {
	versioned
	byIdentity map[serviceIdentity]*Service
	// byGUID goes by the GUID in the GID.
	byGUID map[ib.GUID]map[*Service]bool
	quota  quota
	// soonest is no later than the end of any lease, and zero only if no lease ends.
	soonest time.Time
}

// Service is one registration. It is replaced, never changed.
type Service struct {
	Record mad.ServiceRecord
	// By is the port that registered it.
	By ib.GUID
	// Its lease is Period seconds from Since.
	Since  time.Time
	Period uint32
}

type serviceIdentity struct {
	id   uint64
	gid  ib.GID
	pkey ib.PKey
}

func identityOf(r *mad.ServiceRecord) serviceIdentity {
	return serviceIdentity{r.ServiceID, r.GID, r.PKey}
}

// CompareServices orders services by what identifies them.
func CompareServices(a, b *Service) int {
	x, y := &a.Record, &b.Record
	return cmp.Or(cmp.Compare(x.ServiceID, y.ServiceID), compareGIDs(x.GID, y.GID), cmp.Compare(x.PKey, y.PKey))
}

func (s *Service) ends() time.Time { return s.Since.Add(time.Duration(s.Period) * time.Second) }

// Lives reports whether the lease still runs.
func (s *Service) Lives(now time.Time) bool {
	return s.Period == mad.EndlessLease || now.Before(s.ends())
}

// NewServices has none.
func NewServices(tenancy Tenancy) *Services {
	return &Services{byIdentity: map[serviceIdentity]*Service{}, byGUID: map[ib.GUID]map[*Service]bool{}, quota: newQuota("services", MaxServicesPerPort, MaxServices, tenancy)}
}

// Recount follows a change of a port's tenancy.
func (ss *Services) Recount(port ib.GUID) { ss.quota.recount(port) }

// Find is the living service with the ID, GID and P_Key of record, or nil.
func (ss *Services) Find(record *mad.ServiceRecord, now time.Time) *Service {
	if s := ss.byIdentity[identityOf(record)]; s != nil && s.Lives(now) {
		return s
	}
	return nil
}

// All yields the services in no order, with those that Expire has yet to remove.
func (ss *Services) All() iter.Seq[*Service] { return maps.Values(ss.byIdentity) }

// Put adds a service, or replaces the one with its identity.
func (ss *Services) Put(s *Service) error {
	old := ss.byIdentity[identityOf(&s.Record)]
	if old == nil || old.By != s.By {
		if err := ss.quota.check(s.By); err != nil {
			return err
		}
	}
	if old != nil {
		ss.Remove(old)
	}
	ss.version++
	ss.byIdentity[identityOf(&s.Record)] = s
	guid := s.Record.GID.GUID()
	if ss.byGUID[guid] == nil {
		ss.byGUID[guid] = map[*Service]bool{}
	}
	ss.byGUID[guid][s] = true
	ss.quota.add(s.By, 1)
	ss.watch(s)
	return nil
}

func (ss *Services) watch(s *Service) {
	if s.Period != mad.EndlessLease && (ss.soonest.IsZero() || s.ends().Before(ss.soonest)) {
		ss.soonest = s.ends()
	}
}

// Remove deletes a service that Find or All gave.
func (ss *Services) Remove(s *Service) {
	ss.version++
	delete(ss.byIdentity, identityOf(&s.Record))
	guid := s.Record.GID.GUID()
	if delete(ss.byGUID[guid], s); len(ss.byGUID[guid]) == 0 {
		delete(ss.byGUID, guid)
	}
	ss.quota.add(s.By, -1)
}

// Under yields the services of a port GUID or an alias, which may be removed meanwhile.
func (ss *Services) Under(guid ib.GUID) iter.Seq[*Service] { return maps.Keys(ss.byGUID[guid]) }

// Expire removes the services whose leases have ended, and says when to call it again, if ever.
func (ss *Services) Expire(now time.Time) (time.Time, bool) {
	if !ss.soonest.IsZero() && !now.Before(ss.soonest) {
		ss.soonest = time.Time{}
		for _, s := range ss.byIdentity {
			if s.Lives(now) {
				ss.watch(s)
			} else {
				ss.Remove(s)
			}
		}
	}
	return ss.soonest, !ss.soonest.IsZero()
}
