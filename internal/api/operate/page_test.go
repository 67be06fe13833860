package operate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/watch"
)

func TestAPathStopsWhereThePacketIsDropped(t *testing.T) {
	const tenants = "Default=0x7fff:ALL=limited,SELF=full; a=0x10:<H1>=full,<H6>=full; b=0x20:<H5>=full;"
	for _, c := range []struct {
		options, to string
		key         ib.PKey
		want        string
	}{
		{"", "H6", 0, "4 hops, arrives"},
		{"", "H5", 0, "3 hops, dropped at L1"},
		{"", "H5", 0x10, "3 hops, dropped at L1"},
		{"", "H5", 0x20, "0 hops, dropped at H1"},
		{"part_enforce off", "H5", 0, "4 hops, dropped at H5"},
		{"qos TRUE\nqos_swe_sl2vl 15,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7", "H6", 0, "1 hops, dropped at L0"},
	} {
		onSite(t, "fattree:2x4", map[string]string{"": c.options, "partition_config_file": tenants}, func(s *site, b *operate.Backend) {
			path, err := b.Path("H3", "H0", 0)
			if s.must(err); c.options == "" && path.DroppedAt != nil {
				t.Errorf("a limited member's packet to a full one is dropped: %+v", path)
			}
			path, err = b.Path("H1", c.to, c.key)
			s.must(err)
			got := fmt.Sprint(len(path.Hops), " hops, arrives")
			if path.DroppedAt != nil {
				got = fmt.Sprint(len(path.Hops), " hops, dropped at ", path.DroppedAt.Name)
			}
			if want := strings.Replace(c.want, "L1", s.leafOf("H5"), 1); got != want || path.Reachable != (path.DroppedAt == nil) {
				t.Errorf("%+v: %s: %s", c, got, path.Reason)
			}
		})
	}
}

func (s *site) leafOf(host string) string { return s.node(host).Ports[1].Peer.Node }

func TestSearch(t *testing.T) {
	onBareSite(t, "fattree:2x4", map[string]string{"H2": "gpu1 mlx5_0", "H3": "gpu1 mlx5_1", "H4": "old-gpu1", "H5": "gpu10"}, nil, func(s *site) {
		b := s.manageOn("")
		node, err := b.Node("H6")
		s.must(err)
		gone := s.node("H7").NodeInfo.NodeGUID.String()
		s.must(s.Unlink("H7", 1))
		s.wait()
		port := node.Ports[0]
		for text, want := range map[string]string{
			port.GUID: "H6:1 adapter", strings.TrimLeft(node.GUID, "0x"): "H6:0 adapter", fmt.Sprint("LID ", port.LID): "H6:1 adapter",
			"h7": "H7:0 missing", gone: "H7:0 missing", "L0:2": "L0:2 switch", "H[1,6]": "H1:0 adapter, H6:0 adapter",
			"gpu1": "gpu1 mlx5_0:0 adapter, gpu1 mlx5_1:0 adapter, gpu10:0 adapter, old-gpu1:0 adapter", "H[1": "", "lid 60000": "",
		} {
			matches, err := b.Search(text)
			s.must(err)
			var got []string
			for _, m := range matches.Best {
				got = append(got, fmt.Sprintf("%s:%d %s", m.Name, m.Port, m.Type))
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("%q finds %q, want %q", text, got, want)
			}
		}
	})
}

func TestTheStatusSoonTellsOfALostLink(t *testing.T) {
	for _, role := range []string{"master", "standby", api.Watching} {
		onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
			host := "H0"
			if role != "master" {
				s.prepare = func(o *sm.Options) {
					o.Observing, o.Watching = &watch.Rules{Budget: watch.DefaultBudget}, role == api.Watching
				}
				host, b = "H7", s.manageOn("H7")
			}
			if status := b.Status(); status.State != role || !status.HasView {
				t.Fatalf("%s: %+v", role, status)
			}
			s.must(s.Unlink(host, 1))
			s.wait()
			s.wait()
			if status := b.Status(); status.Up || status.HasView || !strings.Contains(alarms(b), "link-down") {
				t.Errorf("%s: %+v", role, status)
			}
		})
	}
}

func TestTheStatusTellsOfALoopThatStandsStill(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		go b.Manager.Heartbeat.KeepAsking(s.t.Context())
		isStalled := func() bool { time.Sleep(8 * time.Second); return b.Status().StalledSince != nil }
		if isStalled() {
			t.Error("an idle manager is stalled")
		}
		first, release := b.Manager.Status(), make(chan struct{})
		b.Manager.Watch(func(status *sm.Status) {
			if status != first {
				<-release
			}
		})
		b.Manager.RequestSweep()
		if !isStalled() {
			t.Error("a manager that hangs is not stalled")
		}
		if close(release); isStalled() {
			t.Error("a manager that has gone on is stalled")
		}
	})
}
