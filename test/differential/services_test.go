package differential_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	serviceIdentity = mad.ServiceID | mad.ServiceGID | mad.ServicePKey
	// wholeService leaves out the last component, which OpenSM does not receive.
	wholeService = (1<<36 - 1) &^ mad.ServiceReserved
)

func service(id uint64, e end, key ib.PKey) mad.ServiceRecord {
	r := mad.ServiceRecord{ServiceID: id, GID: e.gid(), PKey: key, Lease: mad.EndlessLease, Data8: [16]uint8{1, 15: 2}, Data16: [8]uint16{3}, Data32: [4]uint32{3: 4}, Data64: [2]uint64{5}}
	copy(r.Name[:], "a service")
	return r
}

func TestServicesInPartitions(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants}, seesAll, rule{stranger, func(_ *pair, q request, a *answer) {
		a.drop(func(record mad.Attribute) bool {
			r, _ := record.(*mad.ServiceRecord)
			return r.PKey == 0 && slices.ContainsFunc(ends, func(e end) bool { return e.gid() == r.GID && !q.sees(e) })
		})
	}}, rule{limitedMember, func(_ *pair, q request, a *answer) {
		a.drop(func(record mad.Attribute) bool {
			r, _ := record.(*mad.ServiceRecord)
			return r.PKey.SamePartition(ib.DefaultPKey) && slices.ContainsFunc(ends, func(e end) bool { return e.gid() == r.GID && !q.sees(e) })
		})
	}})
	var id uint64
	for _, owner := range []end{hostA, hostB, hostE} {
		for _, key := range []ib.PKey{0xffff, 0x7fff, 0x8010, 0x0120, 0x8999, 0} {
			id++
			r := service(id, owner, key)
			p.compare(untrusted(owner).request(mad.MethodSet, &r, wholeService))
			for _, from := range askers {
				p.query(from, &r, mad.ServiceID)
			}
			p.compare(untrusted(owner).request(mad.MethodDelete, &r, serviceIdentity))
			p.compare(untrusted(owner).request(mad.MethodDelete, &r, serviceIdentity))
			p.query(trusted(hostA), &r, mad.ServiceID)
		}
	}
}

func TestServiceComponents(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{}), untrusted(hostA)
	r := service(1, hostA, ib.DefaultPKey)
	for component := range 9 {
		p.compare(from.request(mad.MethodSet, &r, wholeService&^(1<<component)))
		p.query(trusted(hostA), &r, mad.ServiceID)
		p.compare(from.request(mad.MethodDelete, &r, serviceIdentity))
	}
	p.compare(from.request(mad.MethodSet, &r, wholeService))
	r.Data8[3] = 9
	p.compare(from.request(mad.MethodSet, &r, wholeService))
	p.eachComponent(trusted(hostA), &r, mad.ServiceID, nil, 36)
	p.compare(from.request(mad.MethodDelete, &r, mad.ServiceID))
	p.query(from, &r, 0)
}

func TestServiceKeysAndOwners(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{})
	r := service(1, hostA, ib.DefaultPKey)
	r.Key[0] = 7
	p.compare(untrusted(hostA).request(mad.MethodSet, &r, wholeService))
	p.query(untrusted(hostB), &r, mad.ServiceID)
	p.query(trusted(hostB), &r, mad.ServiceID)
	p.query(untrusted(hostB), &r, mad.ServiceKey, rule{serviceKey, nothing})
	p.compare(untrusted(hostA).request(mad.MethodDelete, &r, serviceIdentity|mad.ServiceKey))
	for id, e := range []end{hostB, {guid: 0x999}} {
		other := service(uint64(id+2), e, ib.DefaultPKey)
		p.compare(untrusted(hostA).request(mad.MethodSet, &other, wholeService))
		p.compare(untrusted(hostC).request(mad.MethodDelete, &other, serviceIdentity))
	}
	p.compare(untrusted(hostA).request(mad.MethodSet, &r, wholeService))
	r.Key[0] = 8
	denied := rule{serviceKey, refused(mad.StatusDenied)}
	p.compare(untrusted(hostB).request(mad.MethodSet, &r, wholeService), denied)
	p.compare(untrusted(hostB).request(mad.MethodDelete, &r, serviceIdentity), denied)
}
