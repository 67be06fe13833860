package operate_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/sim"
)

const twoHosts = `
Hca 1 "a"
[1] "sw"[1]

Switch 4 "sw"
[1] "a"[1]
[2] "b"[1]

Hca 1 "b"
[1] "sw"[2]
`

func TestCountersNeedThePerformanceManager(t *testing.T) {
	onSite(t, twoHosts, map[string]string{"": "perfmgr FALSE"}, func(s *site, b *operate.Backend) {
		_, err := b.Counters("")
		s.wantRefusal(err, api.Conflict, "--perfmgr")
		s.wantRefusal(b.ReadCounters(s.t.Context(), "a", false), api.Conflict, "--perfmgr")
	})
}

func TestCountersReachLinksAndEvents(t *testing.T) {
	onSite(t, twoHosts, map[string]string{"": "perfmgr TRUE\nperfmgr_sweep_time_s 1"}, func(s *site, b *operate.Backend) {
		next := news(b)
		_, err := s.SetCounter("sw", 2, "PortCounters", "SymbolErrorCounter", 12)
		s.must(err)
		s.must(s.SetFlows(sim.Flow{From: sim.Place{Node: "a"}, To: sim.Place{Node: "b"}, Rate: 5e9 / 8}))
		s.wait()
		s.wantText(next(), "errors: sw port 2, cabled to b port 1: SymbolErrorCounter +12")

		links, err := b.Links(api.LinkFilter{Erroring: true})
		if s.must(err); len(links) != 1 || links[0].B.Name != "b" || links[0].Errors != 12 || math.Abs(links[0].Load-0.5) > 0.01 {
			s.t.Errorf("the erroring links are %+v", links)
		}
		list, err := b.Counters("sw:2")
		if s.must(err); len(list) != 1 || list[0].Peer.Name != "b" || list[0].Totals["SymbolErrorCounter"] != 12 || list[0].Totals["PortXmitData"] < 1e9 {
			s.t.Errorf("the port's counters are %+v", list)
		}

		s.must(b.ReadCounters(s.t.Context(), "sw", true))
		if list, err = b.Counters(""); err != nil || len(list) != 4 {
			s.t.Fatalf("got %+v, %v", list, err)
		}
		for _, c := range list {
			if cleared := c.Totals["PortXmitData"] == 0 && c.Errors == 0; cleared != (c.Name == "sw") {
				s.t.Errorf("after clearing the switch: %+v", c)
			}
		}
		_, err = b.Counters("nobody")
		s.wantRefusal(err, api.NotFound, "nobody")
	})
}

func TestAStormOfErrorsNamesTheWorstPorts(t *testing.T) {
	onSite(t, "fattree:2x12", map[string]string{"": "perfmgr TRUE\nperfmgr_sweep_time_s 1"}, func(s *site, b *operate.Backend) {
		next := news(b)
		for host := range 40 {
			_, err := s.SetCounter(fmt.Sprint("H", host), 1, "PortCounters", "PortRcvErrors", uint64(host+1))
			s.must(err)
		}
		s.wait()
		lines := strings.Split(strings.TrimSpace(next()), "\n")
		if len(lines) != 33 {
			s.t.Fatalf("got %q", lines)
		}
		s.wantText(lines[0], "PortRcvErrors +40")
		s.wantText(lines[32], "8 more ports")
	})
}
