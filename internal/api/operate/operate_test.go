package operate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/topofile"
)

const partitionFile, qosFile, nameFile = "partition_config_file", "qos_policy_file", "node_name_map_name"

func TestStatusNamesEveryManagerAndWhyOneWon(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, first *operate.Backend) {
		second := s.manageOn("H7")
		status := first.Status()
		if status.State != "master" || !status.Up || status.Engine != "auto" || status.Switches != 6 || status.Hosts != 8 || status.Links != 16 || len(status.Alarms) > 0 {
			s.t.Errorf("%+v", status)
		}
		for _, b := range []*operate.Backend{first, second} {
			s.wantText(fmt.Sprint(b.Status().Managers, b.Status().Reason), "H0 1} 0 master", "H7 1} 0 standby", "lowest GUID")
		}
		_, err := second.Nodes("")
		s.wantRefusal(err, api.NotMaster, "this manager is standby; the master is on H0 port 1")
		_, err = second.Sweep(s.t.Context(), false)
		s.wantRefusal(err, api.NotMaster, "H0")
		s.wantRefusal(second.SetPriority(s.t.Context(), 16), api.Invalid, "0 to 15")

		events := news(second)
		s.must(second.SetPriority(s.t.Context(), 9))
		s.wait()
		s.wantText(second.Status().State+" "+first.Status().State+" "+first.Status().Reason, "master standby it has the highest priority")
		s.wantText(events(), "state: this manager is master", "the subnet is up")
	})
}

func TestEveryWayOfNamingANode(t *testing.T) {
	names := `{H1} "login1 mlx5_0"` + "\r\n# comment\n" + `{H2}   "gpu7 mlx5_0" # rack 4` + "\n" + `{H3} "gpu7 mlx5_1"` + "\n" + `{H4} "3"` + "\n" + `{L1} "MF0;leaf:MQM8700/U1"`
	onSite(t, "fattree:2x4", map[string]string{nameFile: names}, func(s *site, b *operate.Backend) {
		h1 := s.node("H1")
		guid, lid := h1.NodeInfo.NodeGUID.String(), h1.Ports[1].Info.LID
		for _, name := range []string{"H1", "h1", "login1", "login1 mlx5_0", "login1:1", guid, guid[2:], h1.Ports[1].GUID.String(), fmt.Sprint(int(lid)), fmt.Sprint("lid:", int(lid)), fmt.Sprint("lid:", int(lid), ":1")} {
			if node, err := b.Node(name); node.GUID != guid || node.Name != "login1 mlx5_0" || node.Description != "H1" || node.Ports[0].Peer.Name != "L0" {
				s.t.Errorf("%s: %+v, %v", name, node, err)
			}
		}
		if node, _ := b.Node("lid:3"); node.LID != 3 {
			s.t.Errorf("a name has displaced a LID: %+v", node)
		}
		if links, err := b.Links(api.LinkFilter{Node: "MF0;leaf:MQM8700/U1:3"}); len(links) != 1 || links[0].A.Port != 3 || links[0].B.Name != "S0" {
			s.t.Errorf("%+v, %v", links, err)
		}
		for name, want := range map[string]string{"nobody": "no node", "H1:2": "has no port 2", "lid:999": "no node", "": "no node"} {
			_, err := b.Node(name)
			s.wantRefusal(err, api.NotFound, want)
		}
		_, err := b.Node("gpu7")
		s.wantRefusal(err, api.Invalid, `"gpu7" is ambiguous: it fits 2 nodes, such as gpu7 mlx5_0`)
		_, err = b.Node("3")
		s.wantRefusal(err, api.Invalid, "ambiguous")
		if nodes, _ := b.Nodes("GPU"); len(nodes) != 2 {
			s.t.Errorf("%+v", nodes)
		}
	})
}

func TestEventsAndLinksTellWhatChanged(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		events := news(b)
		listed := func(filter api.LinkFilter) (text string) {
			links, err := b.Links(filter)
			s.must(err)
			for _, l := range links {
				text += fmt.Sprintf("%s:%d-%s:%d %s %s;", l.A.Name, l.A.Port, l.B.Name, l.B.Port, l.State, l.Expected)
			}
			return text
		}
		s.must(errors.Join(s.Unlink("L1", 3), s.Unlink("H5", 1)))
		s.wait()
		s.wantText(events(), "link-down: the link between L1 port 3 and S0 port 2 is down", "node-gone: H5 has left", "routes: the broken routes were repaired in")
		if got := listed(api.LinkFilter{Down: true}); strings.Count(got, ";") != 2 || listed(api.LinkFilter{Node: "H5"}) != "H5:1-L2:2 down ;" {
			s.t.Errorf("down are %s", got)
		}
		s.wantText(listed(api.LinkFilter{Node: "L1"}), "L1:3-S0:2 down ;L1:4-S1:2 active ;")

		s.must(errors.Join(s.Relink("L1", 3), s.Relink("H5", 1), s.Reboot("H6")))
		s.wait()
		s.wantText(events(), "link-up: the link between L1 port 3 and S0 port 2 is up, at 4x HDR", "node-new: H5", "H6 port 1 went down, and is back")
		s.must(s.Degrade("L2", 4, ib.Width1x, ib.SDR))
		s.wait()
		if got := listed(api.LinkFilter{Down: true, Slow: true}); got != "L2:4-S1:3 active 4x HDR;" {
			s.t.Errorf("down or slow are %s", got)
		}
		s.wantText(events(), "alarm: the link from L2")
		s.wantText(fmt.Sprint(b.Status().Alarms), "throttled-link")
		s.must(errors.Join(s.Unlink("L2", 4), s.Relink("L2", 4)))
		s.wait()
		s.wantText(events(), "cleared: no longer so: the link from L2")
		_, err := b.Sweep(s.t.Context(), false)
		if s.must(err); events() != "" {
			s.t.Error("a sweep of an unchanged fabric has events")
		}
	})
}

func TestAPathHasItsRulesOrAReason(t *testing.T) {
	files := map[string]string{
		"":            "qos TRUE\nqos_sl2vl 0,1,2,3,4,5,15,7,0,0,0,0,0,0,0,0",
		partitionFile: "Default=0x7fff: ALL=limited, SELF=full; blue=0x10,sl=2: <H1>=full, <H2>=limited, <H3>=limited, <H5>=full; red=0x11: <H4>=full, <H6>=full; lost=0x12,sl=6: <H6>=full, <H7>=full;",
		qosFile:       "qos-ulps\ndefault: 0\nany, pkey 0x10: 2\nany, pkey 0x12: 6\nend-qos-ulps\n",
	}
	onSite(t, "fattree:2x4", files, func(s *site, b *operate.Backend) {
		s.must(s.Degrade("H5", 1, ib.Width4x, ib.EDR))
		s.wait()
		path, err := b.Path("H1", "H5", 0x10)
		if s.must(err); !path.Reachable || len(path.Hops) != 4 || path.Hops[0].A.Name != "H1" || path.Hops[3].B.Name != "H5" || path.Terms.SL != 2 || path.Terms.Gbps != 100 {
			s.t.Fatalf("%+v %+v", path, path.Terms)
		}
		s.wantText(fmt.Sprint(*path.Terms), "partition blue (0x0010), as asked", "the QoS policy (", "4096 that of every port", "the least on the way, at H5 port 1")
		if path, _ = b.Path("H4", "H6", 0); path.Terms.PKeyRule != "partition red (0x0011), the only one that they can talk in" {
			s.t.Errorf("%+v", path.Terms)
		}
		s.must(s.Unlink("H1", 1))
		s.wait()
		for _, c := range []struct {
			from, to string
			key      ib.PKey
			reason   string
		}{
			{"H2", "H3", 0x10, "both are limited members of partition blue (0x0010)"},
			{"H2", "H4", 0, "both are limited members of partition Default"},
			{"H2", "H4", 0x8011, "H2 port 1 is not in partition red"},
			{"H6", "H7", 0x12, "drops SL 6"},
			{"H5", "H1", 0, "H1 has left the fabric: its link to L0 port 2 has been down since"},
		} {
			path, err := b.Path(c.from, c.to, c.key)
			if s.must(err); path.Reachable || path.Terms != nil {
				s.t.Errorf("%+v is reachable", c)
			}
			s.wantText(path.Reason, c.reason)
		}
	})
}

func TestAReloadSaysHowItWent(t *testing.T) {
	onSite(t, "fattree:2x4", map[string]string{partitionFile: "Default=0x7fff: ALL=full;"}, func(s *site, b *operate.Backend) {
		s.files[partitionFile] = "Default=0x7fff,ipoib: ALL=full;\nblue=0x1z <H1>=full;"
		_, err := b.Reload(s.t.Context())
		s.wantRefusal(err, api.Invalid, ":2:")
		s.files[partitionFile], s.files[nameFile] = "Default=0x7fff,ipoib: ALL=full;\nblue=0x10: <H1>=full;", "nonsense"
		warnings, err := b.Reload(s.t.Context())
		s.must(err)
		node, _ := b.Node("H1")
		groups, _ := b.Groups()
		s.wantText(fmt.Sprint(warnings, node.Ports[0].PKeys, groups), "name-map", "[0xffff 0x8010]", "ff12:401b:ffff::ffff:ffff 49152 0xffff 0 2048")
		if sweep, err := b.Sweep(s.t.Context(), true); sweep.Routes != "new" || sweep.Gets == 0 {
			s.t.Errorf("%+v, %v", sweep, err)
		}
	})
}

func TestSlurmsTreeKeepsWhatIsDown(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		var before, after strings.Builder
		s.must(b.Topology(&before, "slurm"))
		for _, node := range []string{"H2", "L3", "S1"} {
			s.must(s.Unlink(node, 0))
		}
		time.Sleep(time.Minute)
		if s.must(b.Topology(&after, "slurm")); b.Status().Hosts != 5 || after.String() != before.String() {
			s.t.Errorf("with %d hosts it is\n%swhere it was\n%s", b.Status().Hosts, &after, &before)
		}
	})
}

func TestExportsKeepDescriptionsAsText(t *testing.T) {
	names := `{H1} a,b Switches=L3` + "\n" + `{H2} x\"];evil[` + "\n" + `{H3} "MT4123 ConnectX6"` + "\n" + `{L2} "top of rack"` + "\n" + `{L3} "top/of/rack"` + "\n{S1} S\x1b[2J"
	onSite(t, "fattree:2x4", map[string]string{nameFile: names}, func(s *site, b *operate.Backend) {
		export := func(format string) string {
			var text strings.Builder
			s.must(b.Topology(&text, format))
			if strings.Contains(text.String(), "\x1b") {
				s.t.Errorf("%s has an escape", format)
			}
			return text.String()
		}
		l2, l3 := fmt.Sprintf("ibsw-%016x-g", uint64(s.node("L2").NodeInfo.NodeGUID)), fmt.Sprintf("ibsw-%016x-g", uint64(s.node("L3").NodeInfo.NodeGUID))
		s.wantText(export("slurm"), "no host name: 3\n", "SwitchName=L0 Nodes=H0\n", "SwitchName="+l2+" Nodes=H[4-5]\n", "SwitchName=S0 Switches=L0,"+l2+","+l3+"\n")
		s.wantText(export("dot"), `[label="x\\\"];evil[", shape=ellipse];`)
		if edges := strings.Count(export("dot"), " -- "); edges != 16 {
			s.t.Errorf("%d edges", edges)
		}
		topology, err := topofile.Parse("export", strings.NewReader(export("ibnetdiscover")))
		if s.must(err); len(topology.Nodes) != 14 {
			s.t.Errorf("%d nodes", len(topology.Nodes))
		}
		s.wantRefusal(b.Topology(nil, "png"), api.Invalid, "dot, slurm, slurm-block")
	})
}
