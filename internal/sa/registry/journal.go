package registry

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// MaxNotices is how far a subscriber may fall behind. It has room for every port of a subnet to come up at once.
const MaxNotices = 1 << 16

// Event is a notice, and who may hear of it.
type Event struct {
	Notice mad.SANotice
	// Port is the one that it is about, which may always hear of it, or zero.
	Port ib.GUID
	// Keys are those of that port or group. Others must be able to talk to one of them.
	Keys []ib.PKey
}

// journal is the latest events, numbered from 0. All subscribers read the one
// copy, each at its own pace, so an event costs the same however many there are.
type journal struct {
	ring []Event
	end  uint64
}

// Report is a notice that a subscriber is owed.
type Report struct {
	To      Endpoint
	Address transport.Address
	Notice  mad.SANotice
	number  uint64
}

// Post adds an event, and reports whether there is any subscriber to keep it for.
func (ss *Subscriptions) Post(e Event) bool {
	j := &ss.journal
	if len(ss.subscribers) == 0 {
		return false
	}
	if len(j.ring) < MaxNotices {
		j.ring = append(j.ring, e)
	} else {
		j.ring[j.end%MaxNotices] = e
	}
	j.end++
	return true
}

// Posted counts the events so far.
func (ss *Subscriptions) Posted() uint64 { return ss.journal.end }

// Next is the oldest notice that an endpoint with these keys is owed, or nil. It stays
// so until Acknowledge. Overtaken says that older ones have had to make room.
func (ss *Subscriptions) Next(to Endpoint, keys []ib.PKey) (_ *Report, overtaken bool) {
	s, j := ss.subscribers[to], &ss.journal
	if s == nil {
		return nil, false
	}
	if oldest := j.end - uint64(len(j.ring)); s.next < oldest {
		s.next, overtaken = oldest, true
	}
	for ; s.next < j.end; s.next++ {
		if e := &j.ring[s.next%MaxNotices]; s.wants(&e.Notice) && (e.Port == to.Port || mayTalk(keys, e.Keys)) {
			return &Report{to, s.Address, e.Notice, s.next}, overtaken
		}
	}
	return nil, overtaken
}

// Acknowledge says that a report has arrived.
func (ss *Subscriptions) Acknowledge(r *Report) {
	if s := ss.subscribers[r.To]; s != nil {
		s.next = max(s.next, r.number+1)
	}
}

// Spare lets an endpoint off every notice so far.
func (ss *Subscriptions) Spare(to Endpoint) {
	if s := ss.subscribers[to]; s != nil {
		s.next = ss.journal.end
	}
}

func mayTalk(ours, theirs []ib.PKey) bool {
	return slices.ContainsFunc(ours, func(key ib.PKey) bool { return slices.ContainsFunc(theirs, key.MayTalk) })
}

// wants reports whether any subscription asks for n, which is notice number s.next.
func (s *Subscriber) wants(n *mad.SANotice) bool {
	secret := n.Generic && n.Trap.IsSecurity()
	for i := range s.Subscriptions {
		if held := &s.Subscriptions[i]; held.since <= s.next && (held.Trusted || !secret) && matches(&held.Info, n) {
			return true
		}
	}
	return false
}

func matches(info *mad.InformInfo, n *mad.SANotice) bool {
	switch {
	case (info.Generic != 0) != n.Generic,
		info.Trap != mad.AnyTrap && info.Trap != n.Trap,
		info.Type != mad.AnyNoticeType && info.Type != uint16(n.Type),
		info.Producer != mad.AnyProducer && info.Producer != n.Producer:
		return false
	case info.GID != ib.GID{}:
		return info.GID.GUID() == n.IssuerGID.GUID()
	default:
		return info.FirstLID == mad.AnyIssuer || info.FirstLID <= n.IssuerLID && n.IssuerLID <= cmp.Or(info.LastLID, info.FirstLID)
	}
}
