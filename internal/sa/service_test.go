package sa_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/sa/satest"
)

const wholeService = mad.ServiceID | mad.ServiceGID | mad.ServicePKey | mad.ServiceLease | mad.ServiceKey | mad.ServiceName

func (c *cluster) service(host int, id uint64, name string) mad.ServiceRecord {
	r := mad.ServiceRecord{ServiceID: id, GID: c.gid(host), PKey: blueKey, Lease: mad.EndlessLease}
	copy(r.Name[:], name)
	return r
}

func (c *cluster) register(host int, r mad.ServiceRecord) mad.Status {
	return statusOf(satest.Set(c.from(host), r, wholeService))
}

func serviceNames(t *testing.T, from *satest.Client, want mad.ServiceRecord, mask mad.ComponentMask) string {
	t.Helper()
	return list(ask(t, from, want, mask), func(r mad.ServiceRecord) string { return strings.TrimRight(string(r.Name[:]), "\x00") })
}

func TestServiceLeases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t).run()
		names := func() string { return serviceNames(t, c.from(blueHost), mad.ServiceRecord{}, 0) }
		portSummary, unleased := c.service(blueHost, 1, "brief"), c.service(blueHost, 2, "endless")
		portSummary.Lease, unleased.Lease = 10, 1
		expect(t, "leased", c.register(blueHost, portSummary), mad.StatusOK)
		expect(t, "unleased", statusOf(satest.Set(c.from(blueHost), unleased, wholeService&^mad.ServiceLease)), mad.StatusOK)
		time.Sleep(9 * time.Second)
		expect(t, "renewed", c.register(blueHost, portSummary), mad.StatusOK)
		<-c.Changed()
		time.Sleep(10*time.Second - time.Nanosecond)
		expect(t, "just before the end", names(), "brief endless")
		time.Sleep(time.Nanosecond)
		expect(t, "at the end", names(), "endless")
		time.Sleep(2 * time.Second)
		expect(t, "signalled", len(c.Changed()), 1)
	})
}

func TestServiceKeys(t *testing.T) {
	c := newCluster(t)
	locked := c.service(blueHost, 1, "locked")
	locked.Key[15] = 7
	keyless, wrong := locked, locked
	keyless.Key[15], wrong.Key[15] = 0, 8
	answer, err := satest.Set(c.from(blueHost), locked, wholeService)
	must(t, err)
	expect(t, "answer", answer, keyless)
	expect(t, "untrusted", ask(t, c.from(blueHost), locked, 0)[0], keyless)
	expect(t, "trusted", ask(t, c.trusted(), locked, mad.ServiceKey)[0], locked)
	expect(t, "search by key", serviceNames(t, c.from(blueHost), locked, mad.ServiceKey), "")
	expect(t, "name and key", serviceNames(t, c.from(blueHost), locked, mad.ServiceName|mad.ServiceKey), "locked")
	expect(t, "name and no key", serviceNames(t, c.from(blueHost), keyless, mad.ServiceName|mad.ServiceKey), "")

	for _, r := range []mad.ServiceRecord{keyless, wrong} {
		expect(t, "replace", c.register(blueHost, r), mad.StatusDenied)
		expect(t, "delete", statusOf(satest.Delete(c.from(blueHost), r, wholeService)), mad.StatusDenied)
		expect(t, "delete by name", statusOf(satest.Delete(c.from(managerHost), r, mad.ServiceName)), mad.StatusDenied)
	}
	expect(t, "delete with the key", statusOf(satest.Delete(c.from(managerHost), locked, wholeService)), mad.StatusOK)
	expect(t, "again", statusOf(satest.Delete(c.from(managerHost), locked, wholeService)), mad.StatusNoRecords)
	expect(t, "register", c.register(blueHost, locked), mad.StatusOK)
	expect(t, "delete as osmtest does", statusOf(satest.Delete(c.from(blueHost), keyless, mad.ServiceName)), mad.StatusOK)
}

func TestServicesKeepToPartitions(t *testing.T) {
	c := newCluster(t)
	blue, plain := c.service(blueHost, 1, "blue"), c.service(blueHost, 2, "plain")
	plain.PKey, plain.Data16[3] = 0, 9
	expect(t, "by a stranger", c.register(redHost, blue), mad.StatusRequestInvalid)
	expect(t, "by a stranger, with no partition", c.register(redHost, plain), mad.StatusRequestInvalid)
	expect(t, "for a stranger", c.register(blueHost, c.service(redHost, 1, "red")), mad.StatusRequestInvalid)
	expect(t, "without a GID", statusOf(satest.Set(c.from(blueHost), blue, mad.ServiceID)), mad.StatusRequestInvalid)
	expect(t, "blue", c.register(blueHost, blue), mad.StatusOK)
	answer, err := satest.Set(c.from(blueHost), plain, wholeService&^mad.ServicePKey)
	must(t, err)
	expect(t, "partition in the answer", answer.PKey, ib.DefaultPKey)

	expect(t, "blue sees", serviceNames(t, c.from(limitedBlueHost), blue, 0), "blue plain")
	expect(t, "by data", serviceNames(t, c.from(limitedBlueHost), plain, 1<<26), "plain")
	expect(t, "red sees", serviceNames(t, c.from(redHost), blue, 0), "")
	expect(t, "red deletes blue", statusOf(satest.Delete(c.from(redHost), blue, 0)), mad.StatusRequestInvalid)
	expect(t, "red deletes plain", statusOf(satest.Delete(c.from(redHost), plain, 0)), mad.StatusNoRecords)
	expect(t, "one that could not exist", statusOf(satest.Delete(c.from(blueHost), c.service(redHost, 1, "red"), 0)), mad.StatusRequestInvalid)
}

func TestServiceLimit(t *testing.T) {
	c := newCluster(t)
	for id := range uint64(registry.MaxServicesPerPort + 2) {
		expect(t, "refused", c.register(blueHost, c.service(managerHost, id, "")) == mad.StatusNoResources, id >= registry.MaxServicesPerPort)
	}
	expect(t, "renewal", c.register(blueHost, c.service(managerHost, 0, "")), mad.StatusOK)
	expect(t, "the port that they were for", c.register(managerHost, c.service(managerHost, 1<<20, "")), mad.StatusOK)
	expect(t, "warnings", c.warnings(fault.SALimit), 1)
}
