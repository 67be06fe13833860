package operate_test

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/api/show"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/test/logbuffer"
)

func shown[Answer any](write func(io.Writer, Answer), answer Answer) string {
	var text strings.Builder
	write(&text, answer)
	return strings.Join(strings.Fields(text.String()), " ")
}

func (s *site) hosts(b *operate.Backend, names string) string {
	s.t.Helper()
	hosts, err := b.Hosts(s.t.Context(), api.HostFilter{Names: names})
	s.must(err)
	return shown(show.Hosts, hosts)
}

func (s *site) askSA(host string, ask func(*satest.Client, ib.GID)) {
	port, err := s.Attach(host, 0, transport.Client)
	s.must(err)
	defer port.Close()
	ask(satest.New(port, s.node(host).Ports[1].Info.MasterSMLID), ib.MakeGID(ib.DefaultPrefix, s.portGUID(host)))
}

func TestAHostHasARowForEachAdapter(t *testing.T) {
	described := map[string]string{"H1": "luna-01 mlx5_10", "H3": "luna-01 mlx5_2", "H4": "luna-02.example.org mlx5_0", "H5": "luna-02.example.org mlx5_1"}
	onBareSite(t, "fattree:2x4", described, nil, func(s *site) {
		b := s.manageOn("")
		s.must(errOf(b.AddJob(s.t.Context(), api.JobRequest{Name: "train", Hosts: []string{"LUNA-01.example.org", s.portGUID("H4").String()}})))
		s.must(s.Unlink("H5", 1))
		s.wait()
		hosts, err := b.Hosts(s.t.Context(), api.HostFilter{Names: "luna-[02,01],luna-01"})
		s.must(err)
		var rows []string
		for _, host := range hosts {
			for _, p := range host.Ports {
				rows = append(rows, fmt.Sprint(p.Name, " ", p.State, " ", p.Link.A.Name, " ", p.Job, " ", len(p.Partitions)))
			}
		}
		want := []string{"luna-02.example.org mlx5_0 active L2 train 1", "luna-02.example.org mlx5_1 down L2  0", "luna-01 mlx5_2 active L1 train 1", "luna-01 mlx5_10 active L0 train 1"}
		if !slices.Equal(rows, want) {
			s.t.Errorf("got %q", rows)
		}
		s.wantText(s.hosts(b, s.portGUID("H3").String()), "mlx5_10:1 active", "Gb/s 0 Default train")
		s.wantRefusal(errOf(b.Hosts(s.t.Context(), api.HostFilter{Names: "L0"})), api.NotFound, "no host")
		s.wantRefusal(errOf(b.Hosts(s.t.Context(), api.HostFilter{Names: "luna-[01-03]"})), api.NotFound, "luna-03")
	})
}

func TestARefusedBroadcastGroupIsToldOnce(t *testing.T) {
	const wiring = "Switch 4 \"sw\"\n[1] \"a\"[1]\n[2] \"slow\"[1] w=1\n[3] \"b\"[1]\n\n" +
		"Hca 1 \"a\"\n[1] \"sw\"[1]\n\nHca 1 \"slow\"\n[1] \"sw\"[2] w=1\n\nHca 1 \"b\"\n[1] \"sw\"[3]\n"
	files := map[string]string{"partition_config_file": "Default=0x7fff, ipoib: ALL=limited, <a>=full, SELF=full;\nblue=1, ipoib: <a>=full;\nred=2: <b>=full;"}
	onBareSite(t, wiring, nil, files, func(s *site) {
		var log logbuffer.Buffer
		s.prepare = func(o *sm.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) }
		b := s.manageOn("a")
		next := news(b)
		join := func(host string, prefix ib.Prefix) (err error) {
			s.askSA(host, func(c *satest.Client, gid ib.GID) {
				_, err = satest.Set(c, mad.MCMemberRecord{MGID: ib.MakeGID(prefix, 0xffffffff), PortGID: gid, JoinState: mad.JoinFull}, mad.MemberJoin)
			})
			return err
		}
		for range 3 {
			if join("slow", 0xff12401bffff0000) == nil || join("b", 0xff12401b80020000) == nil || join("b", 0xff12401b80010000) == nil {
				s.t.Error("a join was let in")
			}
		}
		events := next()
		for _, told := range []string{
			"slow port 1 was refused the broadcast group ff12:401b:ffff::ffff:ffff: its link runs at 1x SDR, 2.5 Gb/s, and the group needs 10 Gb/s",
			"b port 1 was refused the broadcast group ff12:401b:8001::ffff:ffff: it is not a member of partition blue (0x0001)",
			"b port 1 was refused the broadcast group ff12:401b:8002::ffff:ffff: partition red (0x0002) has no such group",
		} {
			// The log has a GUID after the name.
			host, rest, _ := strings.Cut(told, " ")
			if lines := log.LinesWith(rest); strings.Count(events, told) != 1 || len(lines) != 1 || !strings.Contains(lines[0], `"`+host+" (0x") {
				s.t.Errorf("%q is not once in the events and the log:\n%s%q", told, events, log.LinesWith("refused"))
			}
		}
		s.askSA("b", func(c *satest.Client, gid ib.GID) {
			for _, to := range []string{"slow", "a"} {
				query := mad.PathRecord{SGID: gid, DGID: ib.MakeGID(ib.DefaultPrefix, s.portGUID(to))}
				if _, err := satest.Get(c, query, mad.PathSGID|mad.PathDGID); (err == nil) != (to == "a") {
					s.t.Errorf("the path to %s: %v", to, err)
				}
			}
		})
		s.must(errOf(b.AddToPartition(s.t.Context(), 1, api.PartitionChange{Members: []api.Member{{GUID: s.portGUID("b").String()}}})))
		s.must(join("b", 0xff12401b80010000))
		s.wantText(s.hosts(b, "b,slow"), "3 times its link runs at 1x SDR", "has joined since", "path to slow", "both are limited members of partition Default")
		if hosts, err := b.Hosts(s.t.Context(), api.HostFilter{Refused: true}); len(hosts) != 2 {
			s.t.Errorf("got %+v, %v", hosts, err)
		}
	})
}

func TestASecondPortIsLinkedToASubnetWithoutAManager(t *testing.T) {
	const dualPort = "Hca 3 \"a\"\n[1] \"b\"[1]\n[2] \"b\"[2]\n\nHca 2 \"b\"\n[1] \"a\"[1]\n[2] \"a\"[2]\n"
	onSite(t, dualPort, map[string]string{"": "m_key 0x55\nm_key_protection_level 2\nperfmgr FALSE"}, func(s *site, b *operate.Backend) {
		for name, named := range map[string][]int{"a": {1, 2, 3}, "b": {1, 2}, "b:2": {2}, s.portGUID("b").String(): {1}} {
			node, err := b.Node(name)
			s.must(err)
			s.wantText(shown(show.Nodes, []api.Node{node}), "2 init - - linked, on a subnet that has no manager")
			if !slices.Equal(node.NamedPorts, named) {
				s.t.Errorf("%s names the ports %v", name, node.NamedPorts)
			}
		}
		s.wantText(s.hosts(b, "a"), "a:2 init", "has no manager", "a:3 down", "not read")
	})
}

func TestAnAdaptiveEngineRoutesAsAutoDoes(t *testing.T) {
	for _, name := range []string{"ar_updn", "ar_ftree,ar_updn"} {
		onSite(t, "fattree:2x4", map[string]string{"": "scatter_ports 8\nrouting_engine " + name, "root_guid_file": "{S0}", "partition_config_file": "Default=0x7fff, ipoib: ALL=full;"}, func(s *site, b *operate.Backend) {
			if _, said, _ := s.load(); len(said) != 1 || !strings.Contains(said[0].Text, "routes as auto does") {
				s.t.Errorf("it says %v", said)
			}
			s.must(s.Unlink("L1", 3))
			s.wait()
			if status := b.Status(); status.Engine != "auto" || status.Sweep.Routes != "mended" || strings.Contains(alarms(b), "static-routing") {
				s.t.Errorf("%+v, %+v", status, status.Sweep)
			}
		})
	}
}

func TestTheNamesOfARealFabric(t *testing.T) {
	const sample = "../../../../shared/samples/topologies/topograph-example.topo"
	if _, err := os.Stat(sample); err != nil {
		t.Skip(err)
	}
	onSite(t, sample, map[string]string{"": "perfmgr FALSE"}, func(s *site, b *operate.Backend) {
		s.must(errOf(b.Drain(s.t.Context(), "A10-P1-IBSPINE-01", "")))
		if links, err := b.Links(api.LinkFilter{Node: "a08-p1-dgx-04-c17"}); len(links) != 4 {
			s.t.Errorf("got %+v, %v", links, err)
		}
	})
}

func TestWhichPortsANameMeans(t *testing.T) {
	const dualPort = "Hca 2 \"a\"\n[1] \"b\"[1]\n[2] \"b\"[2]\n\nHca 2 \"b\"\n[1] \"a\"[1]\n[2] \"a\"[2]\n"
	// The port 1 of b gets LID 2.
	for _, c := range []struct {
		description, name string
		want              []int
	}{
		{"node01 mlx5_0", "node01", []int{1, 2}},
		{"node01 mlx5_0", "node01:2", []int{2}},
		{"node01", "2", []int{1}},
		{"node01", "5", nil},
		{"12", "12", []int{1, 2}},
		{"2", "2", []int{1}},
		{"rack:1", "rack:1", []int{1, 2}},
		{"lid:2:2", "lid:2:2", []int{2}},
	} {
		onBareSite(t, dualPort, map[string]string{"b": c.description}, nil, func(s *site) {
			if node, err := s.manageOn("a").Node(c.name); !slices.Equal(node.NamedPorts, c.want) {
				s.t.Errorf("%+v: got %v, %v", c, node.NamedPorts, err)
			}
		})
	}
}
