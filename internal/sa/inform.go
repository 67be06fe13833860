package sa

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/transport"
)

func setInformInfo(q *query) error {
	var info mad.InformInfo
	if err := mad.Decode(&info, q.data); err != nil {
		return err
	}
	subscriptions := q.state.subscriptions
	switch {
	case info.Subscribe > 1, info.Generic != 0 && info.Trap.IsSecurity() && !q.trusted:
		return mad.StatusRequestInvalid
	case info.Subscribe == 0:
		if !subscriptions.Unsubscribe(q.requesterGUID(), info) {
			return mad.StatusRequestInvalid
		}
	case !q.seesIssuers(&info):
		return mad.StatusRequestInvalid
	default:
		if err := subscriptions.Subscribe(q.requesterGUID(), q.peer, info, q.trusted); err != nil {
			return q.state.noRoom(err)
		}
	}
	return q.answer.add(&info, nil)
}

// seesIssuers reports whether the requester shares a partition with each port that a subscription singles out.
func (q *query) seesIssuers(info *mad.InformInfo) bool {
	if info.GID != (ib.GID{}) {
		e := q.EndpointByGUID(info.GID.GUID())
		return e != fabric.NoEndpoint && q.sees(e)
	}
	if info.FirstLID == mad.AnyIssuer {
		return true
	}
	highest := q.TopLID()
	// A range that runs backwards is judged by its first LID, or the answer would tell a tenant the highest in use.
	for lid := info.FirstLID; lid <= min(max(info.LastLID, info.FirstLID), highest); lid++ {
		// A tenant cannot tell a LID that is free from a stranger's.
		if e := q.EndpointByLID(lid); e != fabric.NoEndpoint && !q.sees(e) || e == fabric.NoEndpoint && q.isLimitedTenant() {
			return false
		}
	}
	return info.FirstLID <= highest && (!q.isLimitedTenant() || info.LastLID <= highest)
}

func informRecords(q *query) error {
	var want mad.InformInfoRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, 0)
	for _, record := range q.subscriptionsSeen(&want) {
		if !q.trusted {
			record.Info.QP = 0
		}
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	return nil
}

func (q *query) subscriptionsSeen(want *mad.InformInfoRecord) (records []mad.InformInfoRecord) {
	q.state.mu.RLock()
	for s := range q.state.subscriptions.All() {
		e := q.EndpointByGUID(s.Port)
		if q.header.Mask.Has(mad.InformRecordSubscriber) && want.Subscriber.GUID() != s.Port || e == fabric.NoEndpoint || !q.sees(e) {
			continue
		}
		for _, held := range s.Subscriptions {
			// Another port's subscription may name strangers.
			if namesPorts := held.Info.GID != (ib.GID{}) || held.Info.FirstLID != mad.AnyIssuer; namesPorts && e != q.requester && q.isLimitedTenant() {
				continue
			}
			records = append(records, mad.InformInfoRecord{Subscriber: ib.MakeGID(q.Policy.Prefix, s.Port), Info: held.Info})
		}
	}
	q.state.mu.RUnlock()
	slices.SortStableFunc(records, func(a, b mad.InformInfoRecord) int {
		return cmp.Or(cmp.Compare(a.Subscriber.GUID(), b.Subscriber.GUID()), cmp.Compare(a.Info.QP, b.Info.QP))
	})
	return records
}

// followSubscribers keeps subscribers' addresses true of the current view.
func (s *state) followSubscribers(changed fabric.Scope, ports []ib.GUID) {
	v, before := s.current, s.localKeys
	if keys := v.Port(v.Local).OwnPKeys(); keys != nil {
		s.localKeys = keys
	}
	if s.saKey != v.trustedKey() {
		s.saKey = v.trustedKey()
		s.subscriptions.Distrust()
	}
	subscribers := s.subscriptions.All()
	// Each address has an index into the manager's own P_Key table.
	if !changed.IsEverything() && slices.Equal(before, s.localKeys) {
		subscribers = s.subscriptions.On(ports)
	}
	for subscriber := range subscribers {
		if s.ports[subscriber.Port] == nil && v.Rules.DropSubscriptions {
			s.subscriptions.Drop(subscriber)
			continue
		}
		address, _ := s.resolve(subscriber.Port, subscriber.Address, before)
		s.subscriptions.Move(subscriber, address)
	}
}

// resolve brings up to date a subscriber's address, whose index pointed into
// the table before. It reports whether a packet sent there would be taken.
func (s *state) resolve(port ib.GUID, address transport.Address, before []ib.PKey) (transport.Address, bool) {
	v := s.current
	var former ib.PKey
	if int(address.PKeyIndex) < len(before) {
		former = before[address.PKeyIndex]
	}
	// Nothing is known of an absent port, so its index just follows its partition.
	theirs, e := []ib.PKey{former.Full()}, v.EndpointByGUID(port)
	if e != fabric.NoEndpoint {
		if theirs = s.ports[port].keys; !v.LIDsOf(e).Has(address.LID) {
			address.LID = v.LIDsOf(e).Base
		}
		// A dump does not have the GRH, without which the owner of the LID would get the reports.
		if v.EndpointByLID(address.LID) != e && !address.HasGlobal {
			address.HasGlobal, address.Global = true, transport.GlobalRoute{GID: ib.MakeGID(v.Policy.Prefix, port), HopLimit: v.Rules.VPortHopLimit}
		}
	}
	address.PathBits &= uint8(v.Port(v.Local).Info.LMC.Count() - 1)
	talks := func(key ib.PKey) bool { return slices.ContainsFunc(theirs, key.MayTalk) }
	if i := int(address.PKeyIndex); i < len(s.localKeys) && s.localKeys[i] == former && talks(former) {
		return address, true
	}
	for _, suits := range []func(ib.PKey) bool{former.SamePartition, ib.DefaultPKey.SamePartition, ib.PKey.IsValid} {
		if i := slices.IndexFunc(s.localKeys, func(key ib.PKey) bool { return suits(key) && talks(key) }); i >= 0 {
			address.PKeyIndex = ib.PKeyIndex(i)
			return address, true
		}
	}
	address.PKeyIndex = registry.UnknownPKeyIndex
	return address, false
}
