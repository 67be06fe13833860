package differential_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

const guidBlock = mad.GUIDRecordLID | mad.GUIDRecordBlock

func TestGUIDInfoRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll}, func(p *pair, from asker, lid ib.LID) {
		if lid == 0 {
			if from == trusted(hostA) {
				p.query(from, &mad.GUIDInfoRecord{}, mad.GUIDRecordLID, rule{ignoredComponents, nothing})
			}
			return
		}
		p.query(from, &mad.GUIDInfoRecord{LID: lid}, mad.GUIDRecordLID)
		for block := range uint8(5) {
			p.query(from, &mad.GUIDInfoRecord{LID: lid, Block: block}, guidBlock)
		}
	})
}

func aliasRequest(method mad.Method, from asker, e end, index int, alias ib.GUID) request {
	r := mad.GUIDInfoRecord{LID: e.lid, Block: uint8(index / mad.GUIDBlockSize)}
	r.GUIDs[index%mad.GUIDBlockSize] = alias
	return from.request(method, &r, guidBlock|mad.GUIDRecordFirst<<(index%mad.GUIDBlockSize))
}

func TestAliasGUIDs(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants, hardware: plainHardware})
	change := func(method mad.Method, from asker, e end, index int, alias ib.GUID) {
		t.Helper()
		q := aliasRequest(method, from, e, index, alias)
		p.compare(q)
		p.query(trusted(hostA), q.record, guidBlock)
	}
	use := func(e end, alias ib.GUID) {
		t.Helper()
		guest := end{e.node, e.port, alias, e.lid}
		p.path(untrusted(e), between(guest, manager), byGID)
		p.path(untrusted(e), between(manager, guest), byGID|byLID)
		p.compare(untrusted(e).request(mad.MethodGetTable, new(between(manager, e)), byLID))
		p.tryJoin(untrusted(e), member(defaultBroadcast, guest), mad.MemberJoin)
	}
	a, b := untrusted(hostA), untrusted(hostB)
	change(mad.MethodSet, a, hostA, 1, 0xa1)
	change(mad.MethodSet, a, hostA, 1, 0xa1)
	change(mad.MethodSet, a, hostA, 31, 0xa2)
	use(hostA, 0xa1)
	change(mad.MethodSet, a, hostA, 1, 0xa3)
	use(hostA, 0xa1)
	use(hostA, 0xa3)
	change(mad.MethodSet, a, hostA, 0, 0xa4)
	change(mad.MethodSet, a, hostA, 32, 0xa4)
	change(mad.MethodSet, a, hostA, 2, 0xa3)
	change(mad.MethodSet, b, hostB, 1, 0xa3)
	change(mad.MethodSet, b, hostB, 1, hostC.guid)
	change(mad.MethodSet, b, end{lid: 500}, 1, 0xb1)
	change(mad.MethodSet, trusted(manager), hostB, 1, 0xb1)
	change(mad.MethodDelete, a, hostA, 0, 0)
	change(mad.MethodDelete, a, hostA, 5, 0)
	p.join(a, member(defaultBroadcast, end{guid: 0xa2}), mad.MemberJoin)
	change(mad.MethodDelete, a, hostA, 31, 0)
	change(mad.MethodDelete, a, hostA, 1, 0)
	use(hostA, 0xa3)
	for _, mask := range []mad.ComponentMask{0, mad.GUIDRecordLID, guidBlock, mad.GUIDRecordBlock | mad.GUIDRecordFirst<<1} {
		p.compare(a.request(mad.MethodSet, &mad.GUIDInfoRecord{LID: hostA.lid}, mask))
		p.compare(a.request(mad.MethodDelete, &mad.GUIDInfoRecord{LID: hostA.lid}, mask))
	}
}

func TestAliasDifferences(t *testing.T) {
	t.Parallel()
	p, b := newPair(t, setup{partitions: tenants, hardware: plainHardware}), untrusted(hostB)
	unseen := aliasRequest(mad.MethodSet, b, hostE, 1, 0xb1)
	unseen.openSMDrops = true
	p.compare(unseen, rule{noAnswer, answered(mad.StatusNoRecords)})
	p.compare(aliasRequest(mad.MethodSet, b, hostA, 1, 0xb1), rule{foreignAlias, refused(mad.StatusDenied)})
	// This is C's node GUID.
	p.compare(aliasRequest(mad.MethodSet, b, hostB, 1, 0x400), rule{foreignAlias, edit(func(r *mad.GUIDInfoRecord) { r.GUIDs[1] = 0 })})
	p.compare(aliasRequest(mad.MethodSet, b, hostB, 8, 0), rule{assignedAlias, edit(func(r *mad.GUIDInfoRecord) {
		if r.GUIDs[0] == 0x0014050000000001 {
			r.GUIDs[0] = registry.Invent(hostB.guid, 8, 0, func(ib.GUID) bool { return true })
		}
	})})
}
