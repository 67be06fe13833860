package operate_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/api/show"
	"weft/internal/ib"
	"weft/internal/sim"
)

func (s *site) top(b *operate.Backend, filter api.TopFilter) api.Top {
	s.t.Helper()
	for range 10 {
		top, err := b.Top(filter)
		if s.must(err); !top.Pending {
			return top
		}
		time.Sleep(time.Second)
	}
	s.t.Fatal("the rates do not become live")
	return api.Top{}
}

func TestTopRanksTheLinksThatHostsUse(t *testing.T) {
	onSite(t, "fattree:2x4", map[string]string{"": "perfmgr_sweep_time_s 3600"}, func(s *site, b *operate.Backend) {
		s.must(s.SetFlows(sim.Flow{From: sim.Place{Node: "H0"}, To: sim.Place{Node: "H7"}, Rate: 1e6}))
		s.must(s.SetNoise("H7", 1, 3))
		s.must(errOf(b.AddJob(s.t.Context(), api.JobRequest{Name: "train", Hosts: []string{"H[0,7]"}})))
		want := map[api.End]bool{}
		for _, pair := range [][2]string{{"H0", "H7"}, {"H7", "H0"}} {
			path, err := b.Path(pair[0], pair[1], 0)
			s.must(err)
			for _, hop := range path.Hops {
				want[hop.A], want[hop.B] = true, true
			}
		}
		before := b.Manager.Counters().Requests
		top := s.top(b, api.TopFilter{Job: "train", Sort: "load"})
		if top.Used != len(want)/2 || slices.ContainsFunc(top.Links, func(l api.TopLink) bool { return !want[l.A] || l.Unmeasured }) || top.Links[3].SendRate < 0.9e6 {
			s.t.Errorf("got %+v", top)
		}
		top = s.top(b, api.TopFilter{Hosts: "H0,H7", Sort: "errors", Limit: 1})
		s.wantText(shown(show.Top, top), "1 of the", "links of 2 hosts, by errors", "H7:1", "erroring")

		// 200 questions take two seconds, and then nobody asks.
		for range 200 {
			s.must(errOf(b.Top(api.TopFilter{Job: "train"})))
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		if sent := int(b.Manager.Counters().Requests - before); sent > 11*2*len(want) {
			s.t.Errorf("%d requests for %d ports", sent, len(want))
		}
		s.wantRefusal(errOf(b.Top(api.TopFilter{Job: "none"})), api.NotFound, "no job")
		s.wantRefusal(errOf(b.Top(api.TopFilter{Sort: "size"})), api.Invalid, "wait, load, errors")
	})
}

func TestNoiseIsNamedWithDefaultOptions(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		next := news(b)
		s.must(s.SetNoise("L2", 3, 5000))
		erroring := func() api.Link {
			links, err := b.Links(api.LinkFilter{Erroring: true, Measured: true})
			if s.must(err); len(links) != 1 || links[0].A.Name != "L2" && links[0].B.Name != "L2" {
				s.t.Fatalf("got %+v", links)
			}
			return links[0]
		}
		time.Sleep(100 * time.Millisecond)
		erroring()
		time.Sleep(5 * time.Second)
		s.wantText(next(), "errors: L2 port 3", "SymbolErrorCounter +")
		// It is never cleared, and shows no more rise.
		time.Sleep(6 * time.Minute)
		if link := erroring(); link.Errors != 0xffff || !slices.Equal(link.Stopped, []string{"SymbolErrorCounter"}) {
			s.t.Errorf("got %+v", link)
		}
	})
}

func TestWhatIsNotReadIsNotCalledFine(t *testing.T) {
	onSite(t, twoHosts, map[string]string{"": "perfmgr FALSE"}, func(s *site, b *operate.Backend) {
		s.wantRefusal(errOf(b.Links(api.LinkFilter{Erroring: true, Measured: true})), api.Conflict, "perfmgr is FALSE")
		s.wantRefusal(errOf(b.Top(api.TopFilter{})), api.Conflict, "perfmgr is FALSE")
		if links, _ := b.Links(api.LinkFilter{}); !links[0].Unmeasured || b.Status().Counters.State != "off" {
			s.t.Errorf("got %+v", links)
		}
	})
	onBareSite(t, twoHosts, nil, nil, func(s *site) {
		s.wait = func() { time.Sleep(500 * time.Millisecond) }
		if status := s.manageOn("").Status(); !status.Up || status.Counters.State != "unread" {
			s.t.Errorf("got %+v", status)
		}
	})
}

func TestOnlySomeCountersBlameACable(t *testing.T) {
	onSite(t, twoHosts, nil, func(s *site, b *operate.Backend) {
		next := news(b)
		set := func(port ib.PortNum, counter string, value uint64) {
			s.must(errOf(s.SetCounter("sw", port, "PortCounters", counter, value)))
		}
		for _, counter := range []string{"PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors"} {
			set(1, counter, 100)
		}
		// A reboot leaves these.
		set(2, "LinkDownedCounter", 1)
		set(2, "SymbolErrorCounter", 4)
		time.Sleep(10 * time.Second)
		if links, err := b.Links(api.LinkFilter{Erroring: true, Measured: true}); len(links) != 0 || err != nil || next() != "" {
			s.t.Errorf("got %+v, %v", links, err)
		}
	})
}

func TestTopPutsTheLinkThatWaitsFirst(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		// The first flow fills its links alone, and so never waits.
		const full = 24e9
		s.must(s.SetFlows(
			sim.Flow{From: sim.Place{Node: "H0"}, To: sim.Place{Node: "H1"}, Rate: full},
			sim.Flow{From: sim.Place{Node: "H4"}, To: sim.Place{Node: "H7"}, Rate: full},
			sim.Flow{From: sim.Place{Node: "H6"}, To: sim.Place{Node: "H7"}, Rate: full},
		))
		links := s.top(b, api.TopFilter{Hosts: "H[0-1,4,6-7]"}).Links
		if first := links[0]; first.A.Name != "L3" || first.B.Name != "H7" || *first.Wait == 0 {
			s.t.Errorf("the first is %+v", first)
		}
		if !slices.IsSortedFunc(links, func(a, b api.TopLink) int { return cmp.Compare(*b.Wait, *a.Wait) }) || *links[len(links)-1].Wait != 0 {
			s.t.Errorf("got %+v", links)
		}
	})
}
