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

func TestAServiceEndsWithItsAlias(t *testing.T) {
	c := newCluster(t)
	c.setAlias(blueHost, 1, someAlias)
	service := c.service(blueHost, 1, "guest")
	service.GID = ib.MakeGID(c.policy.Prefix, someAlias)
	expect(t, "registering", c.register(blueHost, service), mad.StatusOK)
	request, mask := aliasRequest(blueHost, 1, 0)
	expect(t, "deleting the alias", statusOf(satest.Delete(c.from(blueHost), request, mask)), mad.StatusOK)
	expect(t, "after", serviceNames(t, c.trusted(), mad.ServiceRecord{}, 0), "")
}

func TestAFullMemberRegistersForAnotherPortWithoutAPKey(t *testing.T) {
	c := newCluster(t)
	service := c.service(redHost, 1, "")
	service.PKey = 0
	expect(t, "by a full member", c.register(managerHost, service), mad.StatusOK)
}

// inDefault creates or joins a group in the default partition.
func (c *cluster) inDefault(host, n int, qKey ib.QKey) (mad.MCMemberRecord, error) {
	request := c.founding(host, plainMGID(n))
	request.PKey, request.QKey = ib.DefaultPKey, qKey
	return satest.Set(c.from(host), request, mad.MemberCreate)
}

func TestAStrangersGroupInTheDefaultPartition(t *testing.T) {
	c := newCluster(t)
	c.ok(c.inDefault(blueHost, 1, 7))
	for _, state := range []mad.JoinState{mad.JoinFull, mad.JoinSendOnly} {
		expect(t, "a join that could not create it", statusOf(c.join(redHost, plainMGID(1), state)), statusOf(c.join(redHost, plainMGID(2), state)))
	}
	expect(t, "a full member's Q_Key", c.ok(c.inDefault(managerHost, 1, 9)).QKey, 9)
	c.ok(c.join(redHost, plainMGID(1), mad.JoinSendOnly))
}

func TestAGroupCountsAgainstWhoeverKeepsIt(t *testing.T) {
	c := newCluster(t)
	c.setRoom(64)
	c.publish()
	for n := range 50 {
		c.ok(c.inDefault(blueHost, n, 7))
		c.ok(c.inDefault(redHost, n, 7))
		c.ok(c.leave(blueHost, plainMGID(n), mad.JoinFull))
	}
	expect(t, "one more for the keeper", statusOf(c.inDefault(redHost, 99, 7)), mad.StatusNoResources)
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
