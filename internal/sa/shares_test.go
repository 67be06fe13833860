package sa_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/sa/satest"
)

// crowd is a cluster with many more blue hosts, from clusterHosts on.
func crowd(t *testing.T, hosts int) *cluster {
	c := unpublishedCluster(t, clusterHosts+hosts)
	c.setRoom(4096)
	c.publish()
	return c
}

func (c *cluster) wantWarned(words ...string) {
	c.t.Helper()
	if !slices.ContainsFunc(strings.Split(c.log.String(), "\n"), func(line string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	}) {
		c.t.Errorf("no line has %q:\n%s", words, c.log.String())
	}
}

func TestNoPortOrPartitionTakesEveryMLID(t *testing.T) {
	c, made := crowd(t, 8), 0
	hoard := func(host int, key ib.PKey) (groups int) {
		for ; ; groups++ {
			made++
			request := c.founding(host, plainMGID(made))
			if request.PKey = key; statusOf(satest.Set(c.from(host), request, mad.MemberCreate)) != mad.StatusOK {
				return groups
			}
		}
	}
	blue := hoard(blueHost, blueKey)
	expect(t, "one host's groups", blue, 3071)
	c.wantWarned("port "+hostGUID(blueHost).String(), "3071 MLIDs", "sa-limit")
	for host := range 8 {
		// The default partition is no way round.
		blue += hoard(clusterHosts+host, ib.DefaultPKey)
	}
	expect(t, "one partition's groups", blue, 3583)
	c.wantWarned("partition 0x0001", "port "+hostGUID(clusterHosts).String())
	expect(t, "another tenant's", hoard(redHost, redKey), 384)
}

func TestNoPartitionTakesEveryService(t *testing.T) {
	const hosts = registry.MaxServices / registry.MaxServicesPerPort
	c, registered := crowd(t, hosts), 0
	for host := clusterHosts; host < clusterHosts+hosts; host++ {
		for id := uint64(0); c.register(host, c.service(host, id, "")) == mad.StatusOK; id++ {
			registered++
		}
	}
	expect(t, "one partition's services", registered, registry.MaxServices/8*7)
	red := c.service(redHost, 1, "")
	red.PKey = redKey
	expect(t, "another tenant's", c.register(redHost, red), mad.StatusOK)
}

func TestAServiceEndsWithItsPortsMembership(t *testing.T) {
	c := newCluster(t)
	expect(t, "registering", c.register(blueHost, c.service(blueHost, 1, "blue")), mad.StatusOK)
	expect(t, "before", serviceNames(t, c.trusted(), mad.ServiceRecord{}, 0), "blue")
	c.port(blueHost).PKeys = []ib.PKey{0x7fff, redKey}
	c.publish()
	expect(t, "after", serviceNames(t, c.trusted(), mad.ServiceRecord{}, 0), "")
}

func TestTenantsMayUseOneMGID(t *testing.T) {
	c := newCluster(t)
	squatter := c.founding(redHost, plainMGID(1))
	squatter.PKey = ib.DefaultPKey
	red := c.ok(satest.Set(c.from(redHost), squatter, mad.MemberCreate))
	blue := c.ok(c.create(blueHost, plainMGID(1)))
	joined := c.ok(c.join(limitedBlueHost, plainMGID(1), mad.JoinFull))
	if blue.PKey != blueKey || blue.MLID == red.MLID || joined.MLID != blue.MLID {
		t.Errorf("the groups are %+v and %+v, and a join leads to %+v", red, blue, joined)
	}
}

func TestAnIPGroupCannotBeSpoiltForOthers(t *testing.T) {
	c, allNodes := newCluster(t), ib.MakeGID(0xff12601bffff0000, 1)
	const withMTU = mad.MemberCreate | mad.MemberMTUSelector | mad.MemberMTU
	join := func(host int, mtu ib.MTU) {
		request := c.founding(host, allNodes)
		request.PKey, request.MTUSelector, request.MTU = ib.DefaultPKey, mad.Exactly, mtu
		expect(t, "the group's MTU", c.ok(satest.Set(c.from(host), request, withMTU)).MTU, mtu)
	}
	join(redHost, ib.MTU256)
	join(blueHost, ib.MTU2048)
}

func TestOnePortsSilentQueuePairsDelayNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t).run()
		c.wire.setDeaf(limitedBlueHost, true)
		for qp := range ib.QP(registry.MaxSubscriptionsPerPort) {
			silent := c.from(limitedBlueHost)
			silent.SA.QP = 2 + qp
			c.subscribe(silent, interestIn(mad.TrapGroupCreated))
		}
		c.subscribe(c.from(blueHost), interestIn(mad.TrapGroupCreated))
		for n := range 5 {
			c.ok(c.create(blueHost, plainMGID(n)))
		}
		time.Sleep(time.Millisecond)
		expect(t, "reports before any timeout", len(c.wire.take(hostLID(blueHost))), 5)
	})
}
