package sa_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// busyCluster has something of every kind registered.
func busyCluster(t testing.TB) *cluster {
	c := newCluster(t)
	c.rules.ConsolidateIPv6 = true
	c.publish()
	c.setAlias(blueHost, 9, someAlias)
	c.ok(c.joinAs(managerHost, someAlias))
	c.ok(c.create(blueHost, plainMGID(1)))
	c.ok(c.leave(blueHost, plainMGID(1), mad.JoinFull))
	for _, host := range []int{blueHost, limitedBlueHost} {
		c.ok(c.join(host, blueBroadcast, mad.JoinFull))
		c.ok(c.create(host, solicitedNode(blueKey, host)))
		c.subscribe(c.from(host), interestIn(mad.TrapGroupCreated))
	}
	c.subscribe(c.trusted(), interestIn(mad.AnyTrap))
	service := c.service(blueHost, 1, "it's\nMC Group")
	service.Key[0], service.Lease = 1, 100
	expect(t, "service", c.register(blueHost, service), mad.StatusOK)
	return c
}

func restoredCluster(t *testing.T, dump string, edit func(*cluster)) *cluster {
	t.Helper()
	c := unpublishedCluster(t, clusterHosts)
	faults, err := c.Restore("dump", dump)
	must(t, err)
	expect(t, "faults", len(faults), 0)
	edit(c)
	c.publish()
	return c
}

func TestARestoreBringsEverythingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dump := string(busyCluster(t).Dump())
		time.Sleep(99 * time.Second)
		c := restoredCluster(t, dump, func(c *cluster) {
			c.Publish(nil)
			expect(t, "before the first view", string(c.Dump()), dump)
		}).run()
		expect(t, "dump", string(c.Dump()), dump)
		expect(t, "members", c.members(blueBroadcast), "a 3 5")
		expect(t, "MLID", c.ok(c.group(solicitedNode(blueKey, limitedBlueHost))).MLID, 0xc003)
		expect(t, "reports of what was restored", c.heard(blueHost), "")
		expect(t, "log", c.log.String(), "")
		time.Sleep(time.Second)
		expect(t, "services after the lease", serviceNames(t, c.trusted(), mad.ServiceRecord{}, 0), "")
	})
}

func TestARestoreWidensNoAccess(t *testing.T) {
	dump := string(busyCluster(t).Dump())
	for name, x := range map[string]struct {
		edit    func(*cluster)
		members string
		// counts are of groups, services, subscriptions and alias blocks.
		counts [4]int
	}{
		"absent":          {func(c *cluster) { c.port(blueHost).IsEnd = false }, "5", [4]int{3, 0, 2, 0}},
		"without the key": {func(c *cluster) { c.port(blueHost).PKeys = []ib.PKey{0x7fff} }, "5", [4]int{3, 0, 3, 2}},
		"a port's alias":  {func(c *cluster) { c.lidMap[someAlias] = ib.LIDRange{Base: 99} }, "3 5", [4]int{4, 1, 3, 0}},
		"fewer MLIDs":     {func(c *cluster) { c.setRoom(3) }, "a 3 5", [4]int{2, 1, 3, 2}},
	} {
		c := restoredCluster(t, dump, x.edit)
		expect(t, name, c.members(blueBroadcast), x.members)
		for i, heading := range []string{"\nMC Group", "\nService Record", "\nInformInfo Record", "\nGUIDInfo Record"} {
			expect(t, name+heading, strings.Count("\n"+string(c.Dump()), heading), x.counts[i])
		}
		expect(t, name+": warnings", c.warnings(fault.StateFile), 1)
	}
}

func TestSavedPKeyIndexesAreResolved(t *testing.T) {
	c := newCluster(t)
	c.subscribe(c.from(blueHost), interestIn(mad.AnyTrap))
	dump := string(c.Dump())
	for saved, want := range map[string]string{
		"pkey_ix=0x0001": "1", "pkey_ix=0x0000": "2", "pkey_ix=0x0100": "2", "pkey=0x0100": "1", "pkey=0xffff": "2",
	} {
		c := restoredCluster(t, strings.Replace(dump, "pkey_ix=0x0000", saved, 1), func(c *cluster) {
			c.port(managerHost).PKeys = []ib.PKey{redKey, blueKey, ib.DefaultPKey}
		})
		_, rest, _ := strings.Cut(string(c.Dump()), " pkey_ix=0x000")
		expect(t, saved, rest[:1], want)
	}
}

// FuzzRestore holds that whatever is taken in is written in a form that restores to the same.
func FuzzRestore(f *testing.F) {
	dump := string(busyCluster(f).Dump())
	f.Add(dump)
	for record := range strings.SplitSeq(dump, "\n\n") {
		f.Add(record)
	}
	f.Fuzz(func(t *testing.T, text string) {
		synctest.Test(t, func(t *testing.T) {
			c := unpublishedCluster(t, clusterHosts)
			if _, err := c.Restore("dump", text); err != nil {
				if !strings.HasPrefix(err.Error(), "dump:") {
					t.Errorf("the error has no place: %v", err)
				}
				return
			}
			c.publish()
			once := string(c.Dump())
			expect(t, "dump", string(restoredCluster(t, once, func(*cluster) {}).Dump()), once)
		})
	})
}
