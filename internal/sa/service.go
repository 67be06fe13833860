package sa

import (
	"context"
	"crypto/subtle"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// leaseGrain is the least time between two searches for ended leases. Queries go by the exact time.
const leaseGrain = time.Second

// decodeService reads a request's record. A key that the mask does not select is none.
func (q *query) decodeService() (want mad.ServiceRecord, err error) {
	if err = mad.Decode(&want, q.data); !q.header.Mask.Has(mad.ServiceKey) {
		clear(want.Key[:])
	}
	return want, err
}

func (q *query) addService(record mad.ServiceRecord) error {
	if !q.trusted {
		clear(record.Key[:])
	}
	return q.answer.add(&record, nil)
}

// servicePort is the port that a service's GID names, or NoEndpoint.
func (q *query) servicePort(r *mad.ServiceRecord) fabric.Endpoint {
	if r.GID.IsMulticast() {
		return fabric.NoEndpoint
	}
	return q.state.endOf(q.View, r.GID.GUID())
}

// seesService goes by the service's partition. If it has none, or the requester is a confined limited
// member of it, it goes by the service's port or the one that registered it.
func (q *query) seesService(s *registry.Service) bool {
	key := s.Record.PKey
	switch {
	case q.trusted:
		return true
	case key.IsValid() && !inPartition(q.KeysOf(q.requester), key):
		return false
	case key.IsValid() && (!q.isConfined() || q.isFullIn(key)):
		return true
	}
	if port := q.servicePort(&s.Record); port != fabric.NoEndpoint {
		return q.sees(port)
	}
	return q.seesGUID(s.By)
}

// speaksFor reports whether the requester may register, replace or delete a service under a record's GID.
func (q *query) speaksFor(r *mad.ServiceRecord) bool {
	return !q.isConfined() || q.servicePort(r) == q.requester || q.mayActIn(r.PKey)
}

// unlocks reports whether a request has what it takes to change a service.
func (q *query) unlocks(held *registry.Service, want *mad.ServiceRecord) bool {
	return q.trusted || held.Record.Key == [16]byte{} || subtle.ConstantTimeCompare(held.Record.Key[:], want.Key[:]) == 1
}

func setService(q *query) error {
	want, err := q.decodeService()
	if err != nil {
		return err
	}
	mask, now := q.header.Mask, time.Now()
	if !mask.Has(mad.ServiceLease) {
		want.Lease = mad.EndlessLease
	}
	service := &registry.Service{Record: want, By: q.requesterGUID(), Since: now, Period: want.Lease}
	if !mask.Has(mad.ServiceID|mad.ServiceGID) || !q.seesService(service) || !q.speaksFor(&want) || !q.canServe(&want) {
		return mad.StatusRequestInvalid
	}
	if held := q.state.services.Find(&want, now); held != nil && (!q.seesService(held) || !q.unlocks(held, &want)) {
		return mad.StatusDenied
	}
	if err := q.state.services.Put(service); err != nil {
		return q.state.noRoom(err)
	}
	signal(q.state.leased)
	if !mask.Has(mad.ServicePKey) {
		want.PKey = ib.DefaultPKey
	}
	return q.addService(want)
}

// canServe reports whether a service's port is in the service's partition, if it has both.
func (q *query) canServe(r *mad.ServiceRecord) bool {
	if !r.PKey.IsValid() || r.GID.IsMulticast() {
		return true
	}
	port := q.servicePort(r)
	return port != fabric.NoEndpoint && inPartition(q.KeysOf(port), r.PKey)
}

func deleteService(q *query) error {
	want, err := q.decodeService()
	if err != nil {
		return err
	}
	held := q.state.services.Find(&want, time.Now())
	isOwn := held != nil && held.By == q.requesterGUID()
	if !q.trusted && want.PKey.IsValid() && !inPartition(q.KeysOf(q.requester), want.PKey) {
		return mad.StatusRequestInvalid
	}
	if !isOwn && !q.speaksFor(&want) {
		// The answer must not tell whether a stranger's port or service is there.
		if held != nil && q.seesService(held) {
			return mad.StatusDenied
		}
		return mad.StatusNoRecords
	}
	if held == nil && !q.canServe(&want) {
		return mad.StatusRequestInvalid
	}
	if held == nil || !q.seesService(held) {
		return mad.StatusNoRecords
	}
	// Clients such as osmtest delete their own service by the record that a query gave them, which has no key.
	ownWithoutKey := isOwn && !q.header.Mask.Has(mad.ServiceKey)
	if !ownWithoutKey && !q.unlocks(held, &want) {
		return mad.StatusDenied
	}
	q.state.services.Remove(held)
	return q.addService(held.Record)
}

func serviceRecords(q *query) error {
	want, err := q.decodeService()
	if err != nil {
		return err
	}
	// The untrusted may check the key of a service that they name, as a Set would, but not search by key.
	if mask := q.header.Mask; !q.trusted && mask.Has(mad.ServiceKey) && !mask.Has(mad.ServiceName) {
		return nil
	}
	matches, encoded := q.matcher(&want, mad.ServiceReserved|mad.ServiceLease), make([]byte, mad.SizeOf(&want))
	for _, s := range q.likelyServices(&want) {
		if mad.Encode(&s.Record, encoded); matches(encoded) {
			if err := q.addService(s.Record); err != nil {
				return err
			}
		}
	}
	return nil
}

// likelyServices are those that the requester sees, less any that the usual components rule out without encoding.
func (q *query) likelyServices(want *mad.ServiceRecord) (found []*registry.Service) {
	given, now := q.header.Mask.Has, time.Now()
	q.state.mu.RLock()
	for s := range q.state.services.All() {
		if r := &s.Record; (!given(mad.ServiceID) || r.ServiceID == want.ServiceID) && (!given(mad.ServiceGID) || r.GID == want.GID) &&
			(!given(mad.ServiceName) || r.Name == want.Name) && s.Lives(now) && q.seesService(s) {
			found = append(found, s)
		}
	}
	q.state.mu.RUnlock()
	slices.SortFunc(found, registry.CompareServices)
	return found
}

// dropServicesOf removes a port's services in the partitions that it has left.
func (s *state) dropServicesOf(port ib.GUID) {
	for _, guid := range append([]ib.GUID{port}, s.aliases.Table(port)...) {
		for service := range s.services.Under(guid) {
			if key := service.Record.PKey; guid != 0 && key.IsValid() && !inPartition(s.ports[port].keys, key) {
				s.services.Remove(service)
			}
		}
	}
}

func (s *state) endLeases(ctx context.Context) {
	for {
		var due <-chan time.Time
		s.change(func() {
			if next, ok := s.services.Expire(time.Now()); ok {
				due = time.After(time.Until(next))
			}
		})
		select {
		case <-due:
		case <-s.leased:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(leaseGrain):
		case <-ctx.Done():
			return
		}
	}
}
