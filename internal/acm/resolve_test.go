package acm_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"weft/internal/acm"
	"weft/internal/acm/files"
	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
)

func (c *cluster) to(node string) []byte { return path(0, mad.PathRecord{DGID: c.gid(node)}) }

func (c *cluster) wantQueries(want int64) {
	c.t.Helper()
	if got := c.pathQueries.Load(); got != want {
		c.t.Errorf("the SA got %d queries, want %d", got, want)
	}
}

func (s *service) wantEndpoints(want ...string) {
	s.t.Helper()
	if got := s.endpoints(); !slices.Equal(got, want) {
		s.t.Errorf("the endpoints are %q, want %q", got, want)
	}
}

func (c *cluster) ipoib(node string, key ib.PKey, addresses ...string) acm.Interface {
	i := acm.Interface{Index: int(key), PortGUID: c.gid(node).GUID(), PKey: key}
	for _, text := range addresses {
		i.Addresses = append(i.Addresses, netip.MustParseAddr(text))
	}
	return i
}

func TestEveryKindOfAddressSharesOneQuery(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{addresses: "me h2 1 default", hosts: fmt.Sprintf("peer %[1]v\n10.0.0.5 %[1]v", c.gid("H5"))}, "H2")
		s.change(func() {
			s.interfaces = []acm.Interface{c.ipoib("H2", 0xffff, "10.0.0.2", "fd00::2")}
			s.onLink[netip.MustParseAddr("fd00::5")] = c.gid("H5")
		})
		first := s.wantLID(c.lid("H5"), address(source, "me"), address(destination, "peer"))
		for _, entries := range [][][]byte{
			{address(source, "10.0.0.2"), address(destination, "10.0.0.5")},
			{address(destination, "fd00::5"), address(source, "fd00::2")},
			{address(source, "::ffff:10.0.0.2"), address(destination|noWait, "fd00::5"), path(0, mad.PathRecord{})},
			{c.to("H5")},
			{path(0, mad.PathRecord{DGID: c.gid("H5"), SGID: c.gid("H2"), PKey: 0x7fff})},
			{path(0, mad.PathRecord{DLID: c.lid("H5"), SLID: c.lid("H2"), Reversible: true, NumPaths: 1})},
		} {
			got := s.wantLID(c.lid("H5"), entries...)
			if got.PKey = got.PKey.Full(); got != first {
				t.Errorf("got %+v, and before %+v", got, first)
			}
		}
		c.wantQueries(1)
		want := counts{Resolves: 7, AddressQueries: 1, AddressHits: 3, RouteQueries: 1, RouteHits: 6}
		for index, entries := range [][][]byte{nil, nil, {address(source, "me")}} {
			if got, _ := s.counters(byte(index%2), entries...); got != want {
				t.Errorf("counters %d: got %+v, want %+v", index, got, want)
			}
		}
		if _, status := s.counters(2); status != wire.BadSource {
			t.Errorf("an endpoint too many has %v", status)
		}
		s.wantLID(c.lid("H2"), address(source, "me"), address(destination, "10.0.0.2"))
		s.wantEndpoints("0xffff 10.0.0.2 fd00::2 me")
	})
}

func TestAChosenSourceIsReturned(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{addresses: "127.0.0.1 H2 1 default", hosts: fmt.Sprint("127.0.0.5 ", c.gid("H5"))}, "H2")
		status, reply := s.exchange(message(1, 0, 0, address(destination, "127.0.0.5")))
		if status != wire.OK || !bytes.Equal(reply[16+72:], address(source, "127.0.0.1")) {
			t.Errorf("%v: %x", status, reply)
		}
	})
}

func TestRefusalsSayWhy(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{hosts: "ghost fe80::dead"}, "H2")
		me := address(source, "node7")
		for i, r := range []struct {
			want    wire.Status
			entries [][]byte
		}{
			{wire.BadDestinationType, nil},
			{wire.BadDestinationType, [][]byte{me}},
			{wire.BadDestinationType, [][]byte{address(destination, "ghost")}},
			{wire.BadDestinationType, [][]byte{me, item(destination, 9, nil)}},
			{wire.BadSourceType, [][]byte{item(source, 9, nil), address(destination, "ghost")}},
			{wire.BadSource, [][]byte{address(source, "stranger"), address(destination, "ghost")}},
			{wire.BadSource, [][]byte{me, me, address(destination, "ghost")}},
			{wire.BadSource, [][]byte{path(0, mad.PathRecord{DLID: 1, SGID: c.gid("H3")})}},
			{wire.BadSource, [][]byte{path(0, mad.PathRecord{DLID: 1, PKey: 0x8123})}},
			{wire.BadDestination, [][]byte{me, address(destination, "a"), address(destination, "b")}},
			{wire.BadDestination, [][]byte{path(0, mad.PathRecord{})}},
			{wire.Invalid, [][]byte{me[:40]}},
			{wire.NoData, [][]byte{me, address(destination, "unlisted")}},
			{wire.NoData, [][]byte{address(source, "node7-1"), address(destination, "ghost")}},
			{wire.NoData, [][]byte{path(0, mad.PathRecord{DLID: 999})}},
		} {
			if status, reply := s.exchange(message(1, 0, 0, r.entries...)); status != r.want || len(reply) != 16 {
				t.Errorf("case %d: %v in %d bytes, want %v", i, status, len(reply), r.want)
			}
		}
		if got, _ := s.counters(0); got.Errors != 12 || got.NoData != 3 || got.Resolves != 15 {
			t.Errorf("the counters are %+v", got)
		}
	})
}

func TestNoWaitStartsTheLookupAndAskingTheSAPassesTheCacheBy(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		hurried := path(noWait, mad.PathRecord{DGID: c.gid("H5")})
		s.wantLID(0, hurried)
		pass(10 * time.Millisecond)
		record := s.wantLID(c.lid("H5"), hurried)
		c.wantQueries(1)
		s.wantLID(c.lid("H5"), path(askSA, record))
		s.wantLID(c.lid("H5"), path(askSA, record))
		c.wantQueries(3)
		record.MTU, record.MTUSelector = ib.MTU4096, mad.LessThan
		if got := s.wantLID(c.lid("H5"), path(askSA, record)); got.MTU != ib.MTU2048 {
			t.Errorf("the query's fields did not reach the SA: the MTU is %v", got.MTU)
		}
	})
}

func TestIdenticalQueriesInFlightBecomeOne(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s, want := c.serve(setup{}, "H2"), c.lid("H5")
		c.deaf.Store(true)
		var ranks sync.WaitGroup
		for range 200 {
			rank, request := s.connect(), c.to("H5")
			ranks.Go(func() { rank.wantLID(want, request) })
		}
		pass(time.Second)
		c.deaf.Store(false)
		ranks.Wait()
		// One was lost, and repeated.
		c.wantQueries(2)
	})
}

func TestWhatAQoSPolicyGoesByIsKeptApart(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		for range 2 {
			for _, want := range []mad.PathRecord{{}, {ServiceID: 0x10600001bb}, {QoSClass: 3}, {TrafficClass: 8}} {
				want.DGID = c.gid("H5")
				s.wantLID(c.lid("H5"), path(0, want))
			}
		}
		c.wantQueries(4)
	})
}

func TestASilentSATimesOutAndIsAskedAgain(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{options: "timeout 100\nretries 1"}, "H2")
		c.deaf.Store(true)
		began := time.Now()
		if _, status := s.resolve(c.to("H5")); status != wire.TimedOut || time.Since(began) > 250*time.Millisecond {
			t.Errorf("%v after %v", status, time.Since(began))
		}
		c.deaf.Store(false)
		s.wantLID(c.lid("H5"), c.to("H5"))
	})
}

func TestAnAnswerHasAFiniteLife(t *testing.T) {
	for u, life := range map[setup]time.Duration{{}: 10 * time.Minute, {blind: true}: 10 * time.Second, {options: "route_timeout 1"}: time.Minute} {
		simulate(t, open, func(c *cluster) {
			s := c.serve(u, "H2")
			for _, step := range []struct {
				after   time.Duration
				queries int64
			}{{0, 1}, {life * 7 / 10, 1}, {life * 31 / 100, 2}} {
				pass(step.after)
				s.wantLID(c.lid("H5"), c.to("H5"))
				c.wantQueries(step.queries)
			}
		})
	}
}

func TestPreloadedPathsNeedNoQuery(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		heading := func(node string) string {
			return fmt.Sprintf("Channel Adapter %v, base LID %d, \"%s\", port 1\n# LID  : SL : MTU : RATE\n", c.gid(node).GUID(), c.lid(node), node)
		}
		file := filepath.Join(t.TempDir(), "routes")
		c.must(os.WriteFile(file, fmt.Appendf(nil, "%s0x%04X : 3  : 4   : 7\n\n%s", heading("H2"), uint16(c.lid("H5")), heading("H5")), 0o600))
		s := c.serve(setup{options: "route_preload opensm_full_v1\nroute_data_file " + file}, "H2")
		if got := s.wantLID(c.lid("H5"), c.to("H5")); got.SL != 3 || got.MTU != ib.MTU2048 || got.Rate != 7 || got.SLID != c.lid("H2") {
			t.Errorf("got %+v", got)
		}
		s.wantLID(c.lid("H5"), path(0, mad.PathRecord{DLID: c.lid("H5")}))
		c.wantQueries(0)
	})
}

func TestAReloadReplacesTheNames(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		s.wantEndpoints("0xffff node7 node7-1")
		own, _ := files.ParseAddresses("", "me H2 1 7fff", false)
		s.Reload(files.AddressList{Own: own, Hosts: map[wire.Address]ib.GID{{Name: "peer"}: c.gid("H5")}})
		pass(10 * time.Millisecond)
		s.wantLID(c.lid("H5"), address(source, "me"), address(destination, "peer"))
		s.wantEndpoints("0xffff me")
	})
}
