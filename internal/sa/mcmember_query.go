package sa

import (
	"bytes"
	"cmp"
	"slices"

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
		return cmp.Or(bytes.Compare(a.MGID[:], b.MGID[:]), cmp.Compare(a.PortGID.GUID(), b.PortGID.GUID()), cmp.Compare(a.MLID, b.MLID))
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
	groups := m.state.groups.All()
	if m.mask.Has(mad.MemberMGID) {
		groups = slices.Values(m.state.groups.Named(m.want.MGID))
	}
	for g := range groups {
		if records = m.appendGroup(records, g); len(records) >= maxMemberRecords {
			break
		}
	}
	return records
}

func (m *memberQuery) appendGroup(records []mad.MCMemberRecord, g *registry.Group) []mad.MCMemberRecord {
	if m.mask.Has(mad.MemberMLID) && m.want.MLID != g.Record.MLID ||
		m.mask.Has(mad.MemberScope) && m.want.Scope != g.Record.Scope ||
		!m.seesGroup(g) || !m.agreesWith(&g.Record) || !m.withinBounds(&g.Record) {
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
		if member, ok := g.Member(m.want.PortGID.GUID()); ok && m.seesGUID(member.Port) {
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
