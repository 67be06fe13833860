package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

const (
	alias  ib.GUID = 0x0200_0000_0000_003e
	guests         = "vm=0x20: <H1>=full, 0x020000000000003e;"
)

// hypervisors lets H2 and H3 host guests.
var hypervisors = site{options: "guest_host_guids <H2>,<H3>", partitions: guests}

// changeAlias sets or deletes a host's third GUID.
func (c *cluster) changeAlias(host string, method mad.Method) {
	c.t.Helper()
	record := mad.GUIDInfoRecord{LID: c.lid(host), GUIDs: mad.GUIDBlock{2: alias}}
	_, err := c.client(host).Do(method, &record, mad.GUIDRecordLID|mad.GUIDRecordBlock|mad.GUIDRecordFirst<<2)
	c.must(err)
	pass(time.Second)
}

func (c *cluster) wantAliasOn(want ...string) {
	c.t.Helper()
	holders := slices.DeleteFunc(c.hosts(), func(host string) bool { return slices.Index(c.node(host).Ports[1].GUIDs, alias) != 2 })
	if !slices.Equal(holders, want) {
		c.t.Errorf("the alias is on %v, want %v", holders, want)
	}
}

func TestAnAliasIsWrittenAndBringsItsMembership(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(hypervisors)
		c.wantPairs(0x20, "")
		c.changeAlias("H2", mad.MethodSet)
		c.wantAliasOn("H2")
		c.wantPairs(0x20, "H1>H2 H2>H1")
		m.wantLoggedOnce(fault.AliasMember, c.guid("H2").String())

		c.changeAlias("H2", mad.MethodDelete)
		c.wantAliasOn()
		c.wantPairs(0x20, "")
	})
}

func TestAnAliasOutlivesARestartAndStaysUnique(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(hypervisors)
		c.changeAlias("H2", mad.MethodSet)
		m.stop()
		writes := c.Stats().SetsByAttr[mad.AttrPKeyTable]
		c.bringUpWith(hypervisors)
		c.changeAlias("H3", mad.MethodSet)
		c.wantAliasOn("H2")
		query := mad.PathRecord{SGID: c.gid("H1"), DGID: ib.MakeGID(ib.DefaultPrefix, alias)}
		path, err := satest.Get(c.client("H1"), query, mad.PathSGID|mad.PathDGID)
		if err != nil || path.DLID != c.lid("H2") || c.Stats().SetsByAttr[mad.AttrPKeyTable] != writes {
			t.Errorf("the path leads to LID %d, or keys were written: %v", path.DLID, err)
		}

		c.changeAlias("H2", mad.MethodDelete)
		c.changeAlias("H3", mad.MethodSet)
		c.wantAliasOn("H3")
		c.wantPairs(0x20, "H1>H3 H3>H1")
	})
}

func TestOnlyAPortThatMayHostGuestsGetsAnAliassPartitions(t *testing.T) {
	for want, s := range map[string]site{
		"":            {partitions: guests},
		"H1>H2 H2>H1": {partitions: "Default=0x7fff: <H2>=full;" + guests},
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(s)
			c.changeAlias("H2", mad.MethodSet)
			if c.wantPairs(0x20, want); want == "" {
				c.wantAliasOn()
				m.wantLoggedOnce(fault.AliasRefused, "H2 (0x", "guest_host_guids")
			}
		})
	}
}

func TestAnAliasThatWasTakenBeforeItWasNamedBringsNothing(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: "vm=0x20: <H1>=full;"})
		c.changeAlias("H2", mad.MethodSet)
		c.reload(m, site{options: "guest_host_guids <H3>", partitions: guests})
		c.wantAliasOn("H2")
		c.wantPairs(0x20, "")
		c.changeAlias("H3", mad.MethodSet)
		c.wantAliasOn("H3")
		c.wantPairs(0x20, "H1>H3 H3>H1")
	})
}

func TestAnAliasStaysItsPortsForAnHour(t *testing.T) {
	for _, restart := range []bool{false, true} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(hypervisors)
			c.changeAlias("H2", mad.MethodSet)
			c.must(c.Unlink("H2", 1))
			c.reboot("H2")
			if restart {
				m.stop()
				c.bringUpWith(hypervisors)
			}
			pass(50 * time.Minute)
			c.changeAlias("H3", mad.MethodSet)
			c.must(c.Relink("H2", 1))
			pass(time.Second)
			c.wantAliasOn("H2")
			c.wantPairs(0x20, "H1>H2 H2>H1")

			c.must(c.Unlink("H2", 1))
			pass(61 * time.Minute)
			c.changeAlias("H3", mad.MethodSet)
			c.must(c.Relink("H2", 1))
			pass(time.Second)
			c.wantAliasOn("H3")
			c.wantPairs(0x20, "H1>H3 H3>H1")
		})
	}
}
