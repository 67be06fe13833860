package acm_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"weft/internal/acm"
	"weft/internal/acm/wire"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// These are faults that ibacm's users have met.

func TestALimitedMemberAndAFullOneResolveEachOther(t *testing.T) {
	simulate(t, tenants, func(c *cluster) {
		for _, pair := range []struct {
			from, to string
			talk     bool
		}{{"H4", "H2", true}, {"H2", "H4", true}, {"H4", "H6", false}} {
			want := c.lid(pair.to)
			if !pair.talk {
				want = 0
			}
			addresses := fmt.Sprintf("limited %[1]s 1 2b4\nfull %[1]s 1 0x82B4", pair.from)
			s := c.serve(setup{addresses: addresses, hosts: fmt.Sprint("peer ", c.gid(pair.to)), blind: true}, pair.from)
			s.change(func() {
				s.interfaces = []acm.Interface{c.ipoib(pair.from, 0x82b4, "10.0.0.1")}
				s.onLink[netip.MustParseAddr("10.0.0.2")] = c.gid(pair.to)
			})
			kernel := s.kernel()
			for _, key := range []ib.PKey{0, 0x02b4, 0x82b4} {
				s.wantLID(want, path(0, mad.PathRecord{DGID: c.gid(pair.to), PKey: key}))
				if got, _ := kernel.ask(pair.from, c.gid(pair.from), c.gid(pair.to), key); got.DLID != want {
					t.Errorf("%+v: the kernel is given LID %d for %v", pair, got.DLID, key)
				}
			}
			for _, from := range []string{"limited", "full"} {
				s.wantLID(want, address(source, from), address(destination, "peer"))
			}
			if got := s.wantLID(want, address(source, "10.0.0.1"), address(destination, "10.0.0.2")); pair.talk && !got.PKey.SamePartition(0x2b4) {
				t.Errorf("%+v: the path is in %v", pair, got.PKey)
			}
			if got, _ := s.counters(0); got.Errors != 0 {
				t.Errorf("%+v: %+v", pair, got)
			}
		}
	})
}

func TestAnswersFollowAPeersNewLID(t *testing.T) {
	for _, u := range []setup{{}, {blind: true}} {
		simulate(t, open, func(c *cluster) {
			s, old := c.serve(u, "H2"), c.lid("H5")
			s.wantLID(old, c.to("H5"))
			s.wantLID(c.lid("H6"), c.to("H6"))
			c.must(c.SetLID("H5", 1, 500, 0))
			c.manager.RequestSweep()
			if pass(100 * time.Millisecond); u.blind {
				pass(10 * time.Second)
			}
			s.wantLID(500, c.to("H5"))
			s.wantLID(0, path(0, mad.PathRecord{DLID: old}))
			if s.wantLID(c.lid("H6"), c.to("H6")); !u.blind {
				c.wantQueries(4)
			}
		})
	}
}

func TestAPeerThatHasGoneIsForgottenAndFoundAgain(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		for range 2 {
			s.wantLID(c.lid("H5"), c.to("H5"))
			c.must(c.Unlink("H5", 1))
			pass(50 * time.Millisecond)
			s.wantLID(0, c.to("H5"))
			c.must(c.Relink("H5", 1))
			pass(50 * time.Millisecond)
			// A manager that restarts has lost the subscription, and the host is not told.
			c.stop()
			c.manage("H0", open)
			pass(30 * time.Second)
		}
	})
}

func TestARestartOfTheManagerAtTheSameLIDIsNoticed(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		s.wantLID(c.lid("H5"), c.to("H5"))
		c.stop()
		pass(time.Minute)
		s.wantLID(c.lid("H5"), c.to("H5"))
		c.must(c.SetLID("H5", 1, 500, 0))
		c.manage("H0", open)
		pass(30 * time.Second)
		s.wantLID(500, c.to("H5"))
	})
}

func TestANewManagerOrLIDDropsEveryAnswer(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		s.wantLID(c.lid("H5"), c.to("H5"))
		c.stop()
		c.must(c.SetLID("H5", 1, 500, 0))
		c.manage("H7", open)
		pass(time.Second)
		s.wantLID(500, c.to("H5"))
		c.must(c.SetLID("H2", 1, 600, 0))
		c.manager.RequestSweep()
		pass(1100 * time.Millisecond)
		if got := s.wantLID(500, c.to("H5")); got.SLID != 600 {
			t.Errorf("the path starts at LID %d", got.SLID)
		}
	})
}

func TestResolutionReturnsUnaidedAfterAFlap(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{hosts: fmt.Sprint("10.0.0.5 ", c.gid("H5"))}, "H2")
		link, ask := []acm.Interface{c.ipoib("H2", 0xffff, "10.0.0.2")}, [][]byte{address(source, "10.0.0.2"), address(destination, "10.0.0.5")}
		s.change(func() { s.interfaces = link })
		for _, down := range []time.Duration{time.Millisecond, 1500 * time.Millisecond, time.Minute} {
			s.wantLID(c.lid("H5"), ask...)
			c.must(c.Unlink("H2", 1))
			s.change(func() { s.interfaces = nil })
			pass(down)
			if _, status := s.resolve(ask...); status != wire.BadSource {
				t.Errorf("while the port is down: %v", status)
			}
			c.must(errors.Join(c.Relink("H2", 1), c.Reboot("H2")))
			pass(30 * time.Second)
			s.wantLID(c.lid("H5"), c.to("H5"))
			s.change(func() { s.interfaces = link })
		}
		s.wantLID(c.lid("H5"), ask...)
	})
}

func TestEndpointsFollowThePKeyTable(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{addresses: "me H4 1 default\ntenant H4 1 0x82b4"}, "H4")
		s.wantEndpoints("0xffff me")
		reload := func(partitions string) {
			c.manager.Reload(func() (config.Config, fault.List, error) { return c.load(partitions) })
			pass(50 * time.Millisecond)
		}
		// The request comes before the next look at the port.
		reload(tenants)
		s.wantLID(c.lid("H2"), path(0, mad.PathRecord{DGID: c.gid("H2"), PKey: 0x82b4}))
		s.wantEndpoints("0x7fff me", "0x02b4 tenant")
		reload(open)
		pass(time.Second)
		s.wantEndpoints("0xffff me")
	})
}

func TestDevicesComeAndGoAndMayShareAGUID(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{addresses: "one H2 1 default\ntwo H4 1 default"}, "H2", "H4")
		s.change(func() {
			s.plugged = nil
			s.log.Reset()
		})
		pass(time.Hour)
		if lines := strings.Count(s.logText(), "\n"); lines != 2 || len(s.endpoints()) > 0 {
			t.Errorf("with no device, the endpoints are %q, and the log:\n%s", s.endpoints(), s.logText())
		}
		s.change(func() { s.plugged = []string{"H2", "H4"} })
		for from, to := range map[string]string{"H2": "two", "H4": "one"} {
			name := map[string]string{"H2": "one", "H4": "two"}[from]
			if got, _ := s.resolve(address(source, name), address(destination, to)); got.SLID != c.lid(from) || got.DLID == 0 || got.DLID == got.SLID {
				t.Errorf("from %s: %+v", from, got)
			}
		}
	})
}

func TestEveryHostIsAnsweredDuringHeavySweeps(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		hosts, lids := []string{"H1", "H2", "H3", "H4", "H5", "H6", "H7"}, map[ib.GID]ib.LID{}
		var services []*service
		for _, node := range hosts {
			services, lids[c.gid(node)] = append(services, c.serve(setup{}, node)), c.lid(node)
		}
		// Each sweep now takes seconds.
		c.must(errors.Join(c.SetServiceTime("S0", 40*time.Millisecond), c.SetServiceTime("L1", 40*time.Millisecond)))
		c.SetFaults(sim.Faults{Delay: time.Millisecond, Jitter: time.Millisecond})
		c.manager.RequestSweep()
		pass(20 * time.Millisecond)
		began := time.Now()
		var ranks sync.WaitGroup
		for _, s := range services {
			for gid, lid := range lids {
				for service := range uint64(8) {
					rank := s.connect()
					ranks.Go(func() { rank.wantLID(lid, path(0, mad.PathRecord{DGID: gid, ServiceID: service})) })
				}
			}
		}
		if ranks.Wait(); time.Since(began) > 100*time.Millisecond {
			t.Errorf("the last answer came after %v", time.Since(began))
		}
	})
}
