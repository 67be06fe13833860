package registry

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Subscriptions is who wants which notices, and the notices that they have yet to get.
type Subscriptions struct {
	versioned
	subscribers map[Endpoint]*Subscriber
	byPort      map[ib.GUID][]*Subscriber
	quota       quota
	journal     journal
}

// Endpoint is the queue pair that Reports go to.
type Endpoint struct {
	Port ib.GUID
	QP   ib.QP
}

// Subscriber is an endpoint with at least one subscription. Only Subscriptions changes it.
type Subscriber struct {
	Endpoint
	// Address has an index into the manager's own P_Key table.
	Address       transport.Address
	Subscriptions []Subscription
	// next is the number of the first notice that it has neither acknowledged nor been spared.
	next uint64
}

// Subscription is one InformInfo.
type Subscription struct {
	Info mad.InformInfo
	// Trusted ones get security traps too.
	Trusted bool
	// since is the number of the first notice after it was made.
	since uint64
}

// NewSubscriptions has none.
func NewSubscriptions(tenancy Tenancy) *Subscriptions {
	return &Subscriptions{
		subscribers: map[Endpoint]*Subscriber{},
		byPort:      map[ib.GUID][]*Subscriber{},
		quota:       newQuota("subscriptions", MaxSubscriptionsPerPort, MaxSubscriptions, tenancy),
	}
}

// Recount follows a change of a port's tenancy.
func (ss *Subscriptions) Recount(port ib.GUID) { ss.quota.recount(port) }

// All yields the subscribers in no order. They may be changed meanwhile.
func (ss *Subscriptions) All() iter.Seq[*Subscriber] { return maps.Values(ss.subscribers) }

// On is All for some ports.
func (ss *Subscriptions) On(ports []ib.GUID) iter.Seq[*Subscriber] {
	var subscribers []*Subscriber
	for _, port := range ports {
		subscribers = append(subscribers, ss.byPort[port]...)
	}
	return slices.Values(subscribers)
}

func (ss *Subscriptions) remove(s *Subscriber) {
	delete(ss.subscribers, s.Endpoint)
	if ss.byPort[s.Port] = slices.DeleteFunc(ss.byPort[s.Port], func(other *Subscriber) bool { return other == s }); len(ss.byPort[s.Port]) == 0 {
		delete(ss.byPort, s.Port)
	}
}

// Subscribe adds or renews a subscription. Reports go to the address that an endpoint last gave.
func (ss *Subscriptions) Subscribe(port ib.GUID, address transport.Address, info mad.InformInfo, trusted bool) error {
	info = info.WithoutReserved()
	info.QP, info.Subscribe = address.QP, 1
	at := Endpoint{port, address.QP}
	s := cmp.Or(ss.subscribers[at], &Subscriber{Endpoint: at, next: ss.journal.end})
	if i := s.index(info); i >= 0 {
		s.Subscriptions[i].Info, s.Subscriptions[i].Trusted = info, trusted
	} else {
		if err := ss.quota.check(port); err != nil {
			return err
		}
		ss.quota.add(port, 1)
		s.Subscriptions = append(s.Subscriptions, Subscription{info, trusted, ss.journal.end})
	}
	ss.version++
	if ss.subscribers[at] == nil {
		ss.byPort[port] = append(ss.byPort[port], s)
	}
	ss.subscribers[at], s.Address = s, address
	return nil
}

// Unsubscribe ends the subscription that info describes, with its QP, and reports whether there was one.
func (ss *Subscriptions) Unsubscribe(port ib.GUID, info mad.InformInfo) bool {
	s := ss.subscribers[Endpoint{port, info.QP}]
	if s == nil {
		return false
	}
	i := s.index(info)
	if i < 0 {
		return false
	}
	ss.version++
	ss.quota.add(port, -1)
	if s.Subscriptions = slices.Delete(s.Subscriptions, i, i+1); len(s.Subscriptions) == 0 {
		ss.remove(s)
	}
	return true
}

func (s *Subscriber) index(info mad.InformInfo) int {
	info = essence(info)
	return slices.IndexFunc(s.Subscriptions, func(held Subscription) bool { return essence(held.Info) == info })
}

// essence is what tells two subscriptions apart.
func essence(info mad.InformInfo) mad.InformInfo {
	if info.Subscribe = 0; info.GID != (ib.GID{}) {
		info.FirstLID, info.LastLID = 0, 0
	}
	return info.WithoutReserved()
}

// Drop ends all of a subscriber's subscriptions.
func (ss *Subscriptions) Drop(s *Subscriber) {
	ss.version++
	ss.quota.add(s.Port, -len(s.Subscriptions))
	ss.remove(s)
}

// Move changes a subscriber's address.
func (ss *Subscriptions) Move(s *Subscriber, address transport.Address) {
	if s.Address != address {
		s.Address = address
		ss.version++
	}
}

// Distrust takes back the trust that every subscription was made with.
func (ss *Subscriptions) Distrust() {
	for _, s := range ss.subscribers {
		ss.version++
		for i := range s.Subscriptions {
			s.Subscriptions[i].Trusted = false
		}
	}
}
