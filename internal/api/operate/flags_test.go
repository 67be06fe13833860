package operate_test

import (
	"fmt"
	"slices"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/mad"
	"weft/internal/sim"
)

func (s *site) members(hosts ...string) (members []api.Member) {
	for _, host := range hosts {
		members = append(members, api.Member{GUID: s.portGUID(host).String(), Membership: "full"})
	}
	return members
}

func (s *site) wantFlags(b *operate.Backend, want string) {
	s.t.Helper()
	groups, err := b.Groups()
	s.must(err)
	g := groups[slices.IndexFunc(groups, func(g api.Group) bool { return g.PKey[2:] == "8005" || g.PKey[2:] == "0005" })]
	path, err := b.Path("H2", "H5", 5)
	s.must(err)
	if got := fmt.Sprint(g.MTU, g.Gbps, g.SL, path.Terms.SL); got != want {
		s.t.Errorf("the group's MTU, rate and SL, and the path's SL, are %s; want %s", got, want)
	}
}

func TestAPartitionsFlagsReachItsGroupAndPaths(t *testing.T) {
	onSite(t, smallTree, map[string]string{"": "qos TRUE"}, func(s *site, b *operate.Backend) {
		s.must(errOf(b.AddToPartition(s.t.Context(), 5, api.PartitionChange{IPoIB: true, MTU: 4096, Gbps: 100, SL: new(3), Members: s.members("H2", "H3", "H5")})))
		s.wantFlags(b, "4096 100 3 3")
		export, err := b.ExportPartitions()
		s.must(err)
		s.wantText(export.Text, "0x0005, sl=3, ipoib, mtu=5, rate=16")

		told := map[string]bool{}
		s.Intercept(func(e sim.Exchange) sim.Verdict {
			var info mad.PortInfo
			if e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrPortInfo {
				s.must(mad.Decode(&info, e.SMP.Data[:]))
			}
			if info.ClientReregister {
				told[e.Node] = true
			}
			return sim.Deliver
		})
		outcome, err := b.AddToPartition(s.t.Context(), 5, api.PartitionChange{Gbps: 400, SL: new(0)})
		s.must(err)
		s.wantText(fmt.Sprint(outcome.Notes), "told to join again", "Refused by the broadcast group")
		if s.Intercept(nil); fmt.Sprint(told) != "map[H2:true H3:true H5:true]" {
			t.Errorf("told to join again: %v", told)
		}
		b = s.restart()
		s.wantFlags(b, "4096 400 0 0")

		outcome, err = b.SetPartition(s.t.Context(), 5, api.PartitionChange{IPoIB: true, MTU: 2048, Members: s.members("H2", "H5", "H6")})
		if s.must(err); len(outcome.Changed) != 2 || len(outcome.Unchanged) != 2 {
			t.Errorf("got %+v", outcome)
		}
		s.wantFlags(b, "2048 10 0 0")
		s.wantKeys("H3", 0xffff)
		s.wantKeys("H6", 0xffff, 0x8005)
		text, err := s.stored().Format()
		s.must(err)
		s.wantText(string(text), `"version": 1`)
	})
}

func TestFlagsThatHaveNoEffectSaySo(t *testing.T) {
	onSite(t, smallTree, map[string]string{"partition_config_file": "Default=0x7fff:ALL=full; a=6,ipoib:<H1>;"}, func(s *site, b *operate.Backend) {
		outcome, err := b.AddToPartition(s.t.Context(), 5, api.PartitionChange{IPoIB: true, SL: new(3), Members: s.members("H2", "H5")})
		s.must(err)
		s.wantText(fmt.Sprint(outcome.Notes), "no effect while QoS is off")
		s.wantFlags(b, "2048 10 0 0")
		outcome, err = b.AddToPartition(s.t.Context(), 6, api.PartitionChange{MTU: 4096})
		s.must(err)
		s.wantText(fmt.Sprint(outcome.Notes), "keeps 2048 bytes and 10 Gb/s, by the partition file")
		for text, change := range map[string]api.PartitionChange{"no MTU": {MTU: 5}, "no InfiniBand rate": {Gbps: 16}, "no SL": {SL: new(256)}} {
			s.wantRefusal(errOf(b.SetPartition(s.t.Context(), 5, change)), api.Invalid, text)
		}
	})
}
