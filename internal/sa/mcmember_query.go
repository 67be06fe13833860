package sa

import (
	"bytes"
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// maxMemberRecords is just more than an answer holds.
const maxMemberRecords = maxTableSize/56 + 1

// memberRecords gives the trusted a record for each member, and others one for each group.
func memberRecords(q *query) error {
	m, err := newMemberQuery(q, 0)
	if err != nil {
		return err
	}
	records := m.candidates()
	slices.SortFunc(records, func(a, b mad.MCMemberRecord) int {
		return cmp.Or(bytes.Compare(a.MGID[:], b.MGID[:]), cmp.Compare(a.PortGID.GUID(), b.PortGID.GUID()))
	})
	for i := range records {
		if !q.trusted {
			records[i] = anonymous(records[i])
		}
		if err := q.answer.add(&records[i], nil); err != nil {
			return err
		}
	}
	return nil
}

// candidates copies the matching records, so that no join waits while they are sorted and encoded.
func (m *memberQuery) candidates() (records []mad.MCMemberRecord) {
	m.state.mu.RLock()
	defer m.state.mu.RUnlock()
	if m.mask.Has(mad.MemberMGID) {
		return m.appendGroup(nil, m.state.groups.Find(m.want.MGID))
	}
	for g := range m.state.groups.All() {
		if records = m.appendGroup(records, g); len(records) >= maxMemberRecords {
			break
		}
	}
	return records
}

func (m *memberQuery) appendGroup(records []mad.MCMemberRecord, g *registry.Group) []mad.MCMemberRecord {
	if g == nil || m.mask.Has(mad.MemberMLID) && m.want.MLID != g.Record.MLID ||
		m.mask.Has(mad.MemberScope) && m.want.Scope != g.Record.Scope ||
		!m.mayActFor(&g.Record) || !m.agreesWith(&g.Record) || !m.withinBounds(&g.Record) {
		return records
	}
	add := func(r mad.MCMemberRecord) {
		if (!m.mask.Has(mad.MemberJoinState) || m.want.JoinState == r.JoinState) &&
			(!m.mask.Has(mad.MemberProxyJoin) || m.want.ProxyJoin == r.ProxyJoin) {
			records = append(records, r)
		}
	}
	switch {
	case m.mask.Has(mad.MemberPortGID):
		if member, ok := g.Member(m.want.PortGID.GUID()); ok && m.seesPort(member.Port) {
			add(membership(g, ib.MakeGID(m.Policy.Prefix, member.GUID), member))
		}
	case m.trusted:
		for member := range g.Members() {
			add(membership(g, ib.MakeGID(m.Policy.Prefix, member.GUID), member))
		}
	default:
		add(g.Record)
	}
	return records
}

func (m *memberQuery) seesPort(guid ib.GUID) bool {
	id := m.ByGUID(guid)
	return m.trusted || id != fabric.NoPort && m.sees(id)
}
