package sa

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// memberQuery is a request about an MCMemberRecord.
type memberQuery struct {
	*query
	want mad.MCMemberRecord
	mask mad.ComponentMask
}

func newMemberQuery(q *query, required mad.ComponentMask) (*memberQuery, error) {
	m := &memberQuery{query: q, mask: q.header.Mask}
	switch err := mad.Decode(&m.want, q.data); {
	case err != nil:
		return nil, err
	case !m.mask.Has(required):
		return nil, mad.StatusInsufficientComponents
	case m.mask.Has(mad.MemberMTUSelector|mad.MemberMTU) && !m.want.MTU.IsValid(),
		m.mask.Has(mad.MemberRateSelector|mad.MemberRate) && !m.want.Rate.IsValid():
		return nil, mad.StatusRequestInvalid
	default:
		return m, nil
	}
}

func (m *memberQuery) mtuBound() bound {
	return m.bound(mad.MemberMTUSelector|mad.MemberMTU, m.want.MTUSelector, int(m.want.MTU))
}

func (m *memberQuery) rateBound() bound {
	return m.bound(mad.MemberRateSelector|mad.MemberRate, m.want.RateSelector, m.want.Rate.Mbps())
}

// withinBounds reports whether a group's MTU and rate meet the request's selectors.
func (m *memberQuery) withinBounds(g *mad.MCMemberRecord) bool {
	return m.mtuBound().allows(int(g.MTU)) && m.rateBound().allows(g.Rate.Mbps())
}

// agreesWith reports whether what the request says of a group's keys and headers is true of g.
func (m *memberQuery) agreesWith(g *mad.MCMemberRecord) bool {
	given, w := m.mask.Has, &m.want
	return (!given(mad.MemberQKey) || w.QKey == g.QKey) &&
		(!given(mad.MemberPKey) || w.PKey.MayTalk(g.PKey)) &&
		(!given(mad.MemberTrafficClass) || w.TrafficClass == g.TrafficClass) &&
		(!given(mad.MemberSL) || w.SL == g.SL) &&
		(!given(mad.MemberFlowLabel) || w.FlowLabel == g.FlowLabel) &&
		(!given(mad.MemberHopLimit) || w.HopLimit == g.HopLimit)
}

// checkPrefix lets a host use the link-local prefix, which it may have read before it was given the subnet's.
func (m *memberQuery) checkPrefix() error {
	switch m.want.PortGID.Prefix() {
	case m.Policy.Prefix:
	case ib.DefaultPrefix:
		if m.state.warned[fault.StalePrefix] == nil {
			m.state.warn(fault.StalePrefix, "", "%s uses the prefix fe80:: for multicast, but subnet_prefix is %v; "+
				"this is accepted, from other ports too", m.EndpointName(m.requester), m.Policy.Prefix)
		}
	default:
		return mad.StatusInvalidGID
	}
	return nil
}

// mayChange reports whether the requester may add to a membership or take from it.
func (m *memberQuery) mayChange(g *registry.Group, held registry.Member) bool {
	return held.Port == m.requesterGUID() || held.Proxy && m.mayActIn(g.Record.PKey)
}

// findGroup is the group that the requester means by an MGID, or nil. Other tenants may have their own with the same.
// key is the partition that the request names, or zero, and port the one that is to be a member.
func (q *query) findGroup(mgid ib.GID, key ib.PKey, port fabric.Endpoint) *registry.Group {
	groups := q.state.groups
	inReach := func(g *registry.Group) bool { return inPartition(q.KeysOf(port), g.Record.PKey) }
	if g := groups.Find(mgid, func(g *registry.Group) bool { return g.Record.PKey.SamePartition(key) && inReach(g) }); g != nil {
		return g
	}
	// Nobody is led into a stranger's group in the default partition who names another, or has a group there.
	suits := func(g *registry.Group) bool { return !q.hasTenants() || inReach(g) && (!key.IsValid() || g.Permanent) }
	own := groups.Find(mgid, func(g *registry.Group) bool { return suits(g) && !g.Record.PKey.SamePartition(ib.DefaultPKey) })
	return cmp.Or(own, groups.Find(mgid, suits))
}

// askedKey is the P_Key that the request gives, or zero.
func (m *memberQuery) askedKey() ib.PKey {
	if m.mask.Has(mad.MemberPKey) {
		return m.want.PKey
	}
	return 0
}

// seesGroup reports whether the requester may know of a group. A limited member does not learn of a stranger's.
func (q *query) seesGroup(g *registry.Group) bool {
	if !q.trusted && !inPartition(q.KeysOf(q.requester), g.Record.PKey) {
		return false
	}
	return !q.isConfined() || g.Permanent || q.isFullIn(g.Record.PKey) || q.seesGUID(g.Founder) ||
		g.HasPort(q.requesterGUID(), q.state.aliases.Table(q.requesterGUID()))
}

// carries reports whether a port's link is fit for a group's packets.
func (v *View) carries(port fabric.Endpoint, g *mad.MCMemberRecord) bool {
	link := v.PortLimits(port.Port)
	return g.MTU <= link.MTU && g.Rate.Mbps() <= link.Rate.Mbps()
}

func joinGroup(q *query) error {
	m, err := newMemberQuery(q, mad.MemberJoin)
	if err != nil {
		return err
	}
	err = m.joinOrCreate()
	m.noteOutcome(err)
	return err
}

func (m *memberQuery) joinOrCreate() (err error) {
	q := m.query
	if err := m.checkPrefix(); err != nil {
		return err
	}
	port := q.state.endOf(q.View, m.want.PortGID.GUID())
	if q.Rules.DisableMulticast || port == fabric.NoEndpoint || !q.sees(port) || m.want.JoinState == 0 ||
		m.mask.Has(mad.MemberPKey) && !m.want.PKey.IsValid() {
		return mad.StatusRequestInvalid
	}
	member := registry.Member{
		GUID: m.want.PortGID.GUID(), Port: q.GUIDOf(port), By: q.requesterGUID(),
		State: m.want.JoinState, Proxy: port != q.requester,
	}
	g := q.findGroup(m.want.MGID, m.askedKey(), port)
	if g != nil && q.isConfined() && !q.seesGroup(g) && (!member.State.IsFull() || !m.mask.Has(mad.MemberCreate)) {
		// Only a join that would create the group finds a stranger's, so the answer does not tell whether there is one.
		g = nil
	}
	if g != nil {
		m.followBroadcast(g, port)
		m.takeOver(g, member)
	}
	// New parameters may have cost it its last member.
	if g == nil || g.HasEnded() {
		g, err = m.create(port, member)
	} else {
		member, err = m.join(g, port, member)
	}
	if err != nil {
		return err
	}
	answer := membership(g, m.want.PortGID, member)
	return q.answer.add(&answer, nil)
}

func (m *memberQuery) join(g *registry.Group, port fabric.Endpoint, member registry.Member) (registry.Member, error) {
	held, isMember := g.Member(member.GUID)
	if m.Rules.ValidateJoins && !m.agreesWith(&g.Record) || !m.withinBounds(&g.Record) ||
		!m.admits(&g.Record, port) || isMember && !m.mayChange(g, held) {
		return member, mad.StatusRequestInvalid
	}
	member, err := m.state.groups.Join(g, member)
	if err != nil {
		return member, m.state.noRoom(err)
	}
	return member, nil
}

// followBroadcast gives an IP group its broadcast group's parameters, if a join needs those. Else
// one tenant could create a group that all of them need, with an MTU or rate that no other asks for.
func (m *memberQuery) followBroadcast(g *registry.Group, port fabric.Endpoint) {
	fits := func(g *registry.Group) bool {
		return m.withinBounds(&g.Record) && m.agreesWith(&g.Record) && m.admits(&g.Record, port)
	}
	mgid, isIP := broadcastOf(g.Record.MGID)
	if !isIP || g.Permanent || !m.hasTenants() || fits(g) {
		return
	}
	if broadcast := m.state.groups.Find(mgid, fits); broadcast != nil && broadcast.Record.PKey.SamePartition(g.Record.PKey) {
		m.state.retune(g, broadcast.Record)
	}
}

// takeOver gives a limited member's group to the first full member that would have created it.
// Limited members can talk only to such a one, so its keys count, and they all may know of the group.
func (m *memberQuery) takeOver(g *registry.Group, member registry.Member) {
	founder, key := m.state.ports[g.Founder], g.Record.PKey.Full()
	if !m.hasTenants() || g.Permanent || founder == nil || g.HasEnded() || slices.Contains(founder.keys, key) || !m.isFullIn(key) ||
		member.Proxy || member.State&mad.JoinFull == 0 || !m.mask.Has(mad.MemberCreate) || !m.want.PKey.SamePartition(key) {
		return
	}
	m.state.groups.Attribute(g, member.By)
	_, isIP := broadcastOf(g.Record.MGID)
	if model, ok := m.newRecord(m.requester); ok && !isIP && (!m.agreesWith(&g.Record) || !m.withinBounds(&g.Record)) {
		m.state.retune(g, model)
	}
}

func (m *memberQuery) admits(g *mad.MCMemberRecord, port fabric.Endpoint) bool {
	return inPartition(m.KeysOf(port), g.PKey) && m.carries(port, g) && (port == m.requester || m.mayActIn(g.PKey))
}

func leaveGroup(q *query) error {
	m, err := newMemberQuery(q, mad.MemberJoin)
	if err != nil {
		return err
	}
	if err := m.checkPrefix(); err != nil {
		return err
	}
	g := q.state.groups.Find(m.want.MGID, func(g *registry.Group) bool {
		_, isMember := g.Member(m.want.PortGID.GUID())
		return isMember
	})
	if g == nil {
		return mad.StatusRequestInvalid
	}
	held, _ := g.Member(m.want.PortGID.GUID())
	if m.want.JoinState == 0 || m.want.JoinState&^held.State != 0 || !m.mayChange(g, held) {
		return mad.StatusRequestInvalid
	}
	answer := exactly(m.want)
	answer.Scope, answer.JoinState = g.Record.Scope, q.state.groups.Leave(g, held.GUID, m.want.JoinState)
	return q.answer.add(&answer, nil)
}

func membership(g *registry.Group, gid ib.GID, member registry.Member) mad.MCMemberRecord {
	record := g.Record
	record.PortGID, record.JoinState, record.ProxyJoin = gid, member.State, member.Proxy
	return record
}

func exactly(r mad.MCMemberRecord) mad.MCMemberRecord {
	r.MTUSelector, r.RateSelector, r.LifetimeSelector = mad.Exactly, mad.Exactly, mad.Exactly
	return r
}

// anonymous is r as the untrusted see it.
func anonymous(r mad.MCMemberRecord) mad.MCMemberRecord {
	r.PortGID, r.JoinState, r.ProxyJoin = ib.GID{}, 0, false
	return r
}
