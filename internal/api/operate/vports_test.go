package operate_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/api/show"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/partition"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/transport"
	"weft/internal/watch"
)

const red1, red2, blue1 = "0x00000000000000f1", "0x00000000000000f2", "0x00000000000000f3"

var guestFiles = map[string]string{"partition_config_file": "Default=0x7fff, ipoib: ALL=limited, SELF=full, <H2>=full, <H5>=full;\n" +
	"red=0x10, ipoib, indx0: 0xf1=full, 0xf2=full;\nblue=0x20, indx0: 0xf3=full;\nstore=0x30: ALL_VCAS=limited;"}

// withGuests has two tenants on H2 and H5, which may host guests. H3 may not. One guest calls itself as a host does.
func withGuests(t *testing.T, traits sim.VPortTraits, test func(*site, *operate.Backend)) {
	t.Helper()
	onBareSite(t, "fattree:2x4", nil, guestFiles, func(s *site) {
		for host, vports := range map[string][]sim.VPort{
			"H2": {{Index: 1, GUID: 0xf1, Description: "H5"}, {Index: 3, GUID: 0xf3, Description: "pod\x1b[2J"}},
			"H5": {{Index: 2, GUID: 0xf2, Shared: true}},
			"H3": {{Index: 1, GUID: 0xf4}},
		} {
			s.must(s.Virtualize(host, 1, sim.Virtualization{VPortTraits: traits, Enabled: true, VPorts: vports}))
		}
		test(s, s.manageOn(""))
	})
}

func (s *site) watchOn(node string) *operate.Backend {
	s.prepare = func(o *sm.Options) { o.Observing, o.Watching = &watch.Rules{Budget: watch.DefaultBudget}, true }
	return s.manageOn(node)
}

func (s *site) hostText(b *operate.Backend, name string) string {
	hosts, err := b.Hosts(s.t.Context(), api.HostFilter{Names: name})
	s.must(err)
	var text strings.Builder
	show.Hosts(&text, hosts)
	return strings.Join(strings.Fields(text.String()), " ")
}

func (s *site) findings(b *operate.Backend) (text string) {
	time.Sleep(6 * time.Second)
	d, err := b.Diagnosis()
	s.must(err)
	for _, f := range d.Findings {
		text += fmt.Sprintln(f.Severity, f.Code, f.Text)
	}
	return text
}

func TestAMasterAndAWatcherShowTheSameVPorts(t *testing.T) {
	for _, traits := range []sim.VPortTraits{{SharedPKeys: true}, {ByGeneralInfo: true}} {
		withGuests(t, traits, func(s *site, master *operate.Backend) {
			sets := s.Stats().Sets
			watcher := s.watchOn("H7")
			lid := s.node("H2").Ports[1].Virtual.VPort(1).LID
			for _, b := range []*operate.Backend{master, watcher} {
				for _, name := range []string{"H2", red1, fmt.Sprintf("lid:%d", lid)} {
					s.wantText(s.hostText(b, name), "virtualization on", fmt.Sprintf(`H2:1 1 %s active %d 0x8010 0x0030 0x7fff "H5"`, red1, lid))
				}
				if text := s.hostText(b, "H5"); !strings.Contains(text, "(shared)") || strings.Contains(text, "H2") || strings.Contains(s.hostText(b, "H2"), "\x1b") {
					t.Errorf("a description is more than text: %s", text)
				}
				if n := b.Status().VPorts; n == nil || *n != (api.VPortCounts{Active: 4, PortsOn: 3}) {
					t.Errorf("the status counts %+v", n)
				}
				if found, _ := b.Search(red2); len(found.Best) != 1 || found.Best[0].Name != "H5" || found.Best[0].VPort.Of() != "vport 2 of " {
					t.Errorf("the search finds %+v", found)
				}
				if path, err := b.Path(red1, red2, 0); err != nil || !path.Reachable || path.Terms.PKey != "0x8010" || path.SLID != int(lid) || path.ToVPort.GUID != red2 {
					t.Errorf("within a tenant: %+v, %v", path, err)
				}
				if path, err := b.Path(blue1, red2, 0); err != nil || path.Reachable || !strings.Contains(path.Reason, "vport 3") {
					t.Errorf("between tenants: %+v, %v", path, err)
				}
				partitions, err := b.Partitions()
				s.must(err)
				if !slices.ContainsFunc(partitions[0].Members, func(m api.Member) bool { return m.GUID == red2 && m.Present && m.Name == "H5" && m.VPort.Index == 2 }) {
					t.Errorf("red has %+v", partitions[0].Members)
				}
				if text := s.findings(b); text != "" || alarms(b) != "[]" {
					t.Errorf("on a sound fabric: %s%s", text, alarms(b))
				}
			}
			if s.Stats().Sets != sets {
				t.Error("something was written")
			}
		})
	}
}

func TestVPortsThatComeAndGoAreFewEvents(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, master *operate.Backend) {
		watcher := s.watchOn("H7")
		time.Sleep(10 * time.Second)
		for _, b := range []*operate.Backend{master, watcher} {
			if page, _ := b.Events(api.EventFilter{}); slices.ContainsFunc(page.Events, func(e api.Event) bool { return e.Kind == "vport" }) {
				t.Errorf("a start has the events %+v", page.Events)
			}
		}
		ofMaster, ofWatcher := news(master), news(watcher)
		s.must(s.VPortDown("H2", 1, 3))
		for i := range ib.VPortIndex(10) {
			s.must(s.VPortUp("H2", 1, sim.VPort{Index: 10 + i, GUID: 0xa0 + ib.GUID(i)}))
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(8 * time.Second)
		for _, text := range []string{ofMaster(), ofWatcher()} {
			if s.wantText(text, "vport: on H2 port 1, vport 10 (0x00000000000000a0)", "and 6 more came up; vport 3 ("+blue1+") left service"); strings.Count(text, "vport:") != 1 {
				t.Errorf("the events are:\n%s", text)
			}
		}
		if n := watcher.Status().VPorts; n.Active != 13 {
			t.Errorf("the watcher counts %+v", n)
		}
		leaf := s.node("H2").Ports[1].Peer
		wantActive := func(active int) {
			time.Sleep(8 * time.Second)
			for _, b := range []*operate.Backend{master, watcher} {
				if n := b.Status().VPorts; n.Active != active || n.Waiting != 0 {
					t.Errorf("the %s counts %+v, and not %d", b.Status().State, n, active)
				}
			}
		}
		s.must(s.Unlink("H2", 1))
		wantActive(2)
		s.must(s.Link("H2", 1, leaf.Node, leaf.Port))
		wantActive(13)
		if text := ofMaster() + ofWatcher(); strings.Count(text, "vport:") > 2 {
			t.Errorf("a link's bounce has the events:\n%s", text)
		}
	})
}

func TestAWatcherFindsWhatIsWrongWithVPorts(t *testing.T) {
	onBareSite(t, "fattree:2x4", nil, map[string]string{"": "virt_enabled 0"}, func(s *site) {
		s.manageOn("")
		taken := s.node("H1").Ports[1].Info.LID
		s.must(s.Virtualize("H2", 1, sim.Virtualization{Enabled: true, VPorts: []sim.VPort{{Index: 4, GUID: 0xf1}}}))
		s.must(s.Virtualize("H3", 1, sim.Virtualization{Enabled: true, VPortTraits: sim.VPortTraits{LowIndex: true}, VPorts: []sim.VPort{{Index: 1, GUID: 0xf2}}}))
		s.must(s.Virtualize("H4", 1, sim.Virtualization{Enabled: true, VPorts: []sim.VPort{{Index: 1, GUID: 0xf3, State: ib.StateActive, LID: taken, PKeys: []ib.PKey{0xffff}}}}))
		s.files = nil
		watcher := s.watchOn("H7")
		s.wantText(alarms(watcher), "vports-unknown the vports of H3", "duplicate-lid")
		s.wantText(s.findings(watcher), "warning vport-not-active H2:1 has 1 function up that the master has not made Active: vport 4",
			"vports-unknown the vports of H3", "duplicate-lid H1:1 and vport 1 of H4:1")
		s.wantText(s.hostText(watcher, "H[2-3]"), "virtualization unknown", "Vport 4 of H2:1 is not served: the master has not made it Active")
	})
}

func TestAVPortDoesNotStandForItsHostInAChange(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, b *operate.Backend) {
		for _, name := range []string{red1, fmt.Sprintf("lid:%d", s.node("H2").Ports[1].Virtual.VPort(1).LID)} {
			s.wantRefusal(errOf(b.DryRun(s.t.Context(), api.Change{Drain: &api.DrainRequest{Name: name}})), api.Invalid, "is vport 1 of H2 port 1")
			s.wantRefusal(errOf(b.DryRun(s.t.Context(), api.Change{Port: &api.PortRequest{Name: name, Action: api.Disable}})), api.Invalid, "is vport 1 of H2 port 1")
			s.wantRefusal(errOf(b.AddJob(s.t.Context(), api.JobRequest{Name: "j", Hosts: []string{name, "H6"}})), api.NotFound, name)
			if node, err := b.Node(name); err != nil || node.NamedPorts != nil || node.NamedVPort.GUID != red1 {
				t.Errorf("%s names %+v, %v", name, node, err)
			}
		}
	})
}

func TestAChangeOfPartitionSaysWhatBecomesOfAVPort(t *testing.T) {
	withGuests(t, sim.VPortTraits{SharedPKeys: true}, func(s *site, b *operate.Backend) {
		const untrusted, absent = "0x00000000000000f4", "0x00000000000000f9"
		add := func(guid string) (string, api.Preview) {
			change := api.PartitionChange{Members: []api.Member{{GUID: guid, Membership: "full"}}}
			preview, err := b.DryRun(s.t.Context(), api.Change{Partition: &api.PartitionRequest{PKey: "0x40", Action: api.Add, Change: change}})
			s.must(err)
			outcome, err := b.AddToPartition(s.t.Context(), 0x40, change)
			s.must(err)
			if !slices.Equal(preview.Notes, outcome.Notes) {
				t.Errorf("the preview has %q, and the change %q", preview.Notes, outcome.Notes)
			}
			var text strings.Builder
			show.Added(&text, outcome)
			show.Preview(&text, preview)
			return text.String(), preview
		}
		text, _ := add(red1)
		s.wantText(text, "vport 1 of H2 ("+red1+") is now in 0x0040", "gain 0x0040 (full): H2:1, vport 1 of H2:1", "Sharing the key with its host")
		if strings.Contains(text, "lose") {
			t.Errorf("nobody loses a key:\n%s", text)
		}
		text, preview := add(untrusted)
		s.wantText(text, "full, but not served", "left with no key at all", "guest_host_guids")
		if !slices.ContainsFunc(preview.Keys, func(k api.KeyPreview) bool { return k.GUID == untrusted && len(k.Lost) == 2 && len(k.Gained) == 0 }) {
			t.Errorf("the preview has the keys %+v", preview.Keys)
		}
		s.wantText(s.hostText(b, untrusted), "Vport 1 of H3:1 is not served: a partition names its GUID")
		s.wantText(s.findings(b), "vport-refused")
		if n := b.Status().VPorts; n.Refused != 1 || n.Active != 3 {
			t.Errorf("the status counts %+v", n)
		}
		if text, _ = add("0xf8"); strings.Contains(text, "virtualization") {
			t.Errorf("with virtualization on:\n%s", text)
		}
		s.must(s.Virtualize("H6", 1, sim.Virtualization{}))
		s.must(errOf(b.Sweep(s.t.Context(), false)))
		text, _ = add(absent)
		s.wantText(text, "virtualization is off on H6 port 1")
		s.wantText(s.findings(b), "virtualization-off partitions name 0x00000000000000f8, "+absent+", which no port has")
		export, err := b.ExportPartitions()
		s.must(err)
		s.wantText(fmt.Sprint(export.Notes), "OpenSM serves no vports, so those in service (3)", "refuses ALL_VCAS")
	})
}

func TestTheLIDsOfVPortsAreNoTraceOfAMissingNode(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, _ *operate.Backend) {
		lid := s.node("H2").Ports[1].Virtual.VPort(3).LID
		s.must(s.VPortDown("H2", 1, 3))
		s.wait()
		s.stop()
		for _, leaf := range []string{"L0", "L3"} {
			s.must(s.Unlink(leaf, s.node(leaf).LFT[lid]))
		}
		if text := s.findings(s.watchOn("H4")); !strings.Contains(text, "uplinks") && !strings.Contains(text, "missing-cable") || strings.Contains(text, "missing-switch") {
			t.Errorf("two cables are missing, and the findings are:\n%s", text)
		}
	})
}

func TestAVPortHasJoinsAndRefusalsOfItsOwn(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, b *operate.Backend) {
		host := s.node("H2").Ports[1]
		for index, isMember := range map[ib.VPortIndex]bool{1: true, 3: false} {
			port, err := s.AttachVPort("H2", 1, index, transport.Client)
			s.must(err)
			client, guest := satest.New(port, host.Info.MasterSMLID), host.Virtual.VPort(index)
			client.SA.PKeyIndex = ib.PKeyIndex(slices.IndexFunc(guest.PKeys, ib.DefaultPKey.SamePartition))
			join := mad.MCMemberRecord{MGID: partition.BroadcastMGID(0x10), PortGID: ib.MakeGID(ib.DefaultPrefix, guest.GUID), JoinState: mad.JoinFull}
			if _, err := satest.Set(client, join, mad.MemberJoin); (err == nil) != isMember {
				t.Errorf("the join of vport %d: %v", index, err)
			}
			s.must(port.Close())
		}
		s.wantText(s.hostText(b, "H2"), "vport 3 of H2:1 join of")
		if hosts, err := b.Hosts(s.t.Context(), api.HostFilter{Refused: true}); len(hosts) != 1 || len(hosts[0].Ports[0].Refusals) != 0 {
			t.Errorf("refused are %+v, %v", hosts, err)
		}
		groups, err := b.Groups()
		s.must(err)
		var text strings.Builder
		show.GroupMembers(&text, groups)
		s.wantText(text.String(), "vport 1 of H2:1")
	})
}

func TestADryRunOfAReloadSaysWhatVirtEnabledWouldDo(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, b *operate.Backend) {
		s.must(s.Virtualize("H6", 1, sim.Virtualization{}))
		s.must(errOf(b.Sweep(s.t.Context(), false)))
		const losers = "lose 0x0030 (limited) and 0x7fff (limited) and 0x0010 (full): vport 1 of H2:1, vport 2 of H5:1"
		s.files = maps.Clone(s.files)
		for mode, want := range map[string][]string{
			"0": {"P_Keys: 4 ports", losers, "the vports in service (4) get no answer"},
			"1": {"P_Keys: 4 ports", losers, "turned off where it is on (3 of 4 ports)"},
			"2": {"P_Keys: none", "turned on where it is off (1 of 4 ports)"},
		} {
			s.files[""] = "virt_enabled " + mode
			preview, err := b.DryRun(s.t.Context(), api.Change{Reload: true})
			s.must(err)
			var text strings.Builder
			show.Preview(&text, preview)
			s.wantText(text.String(), want...)
		}
		if n := b.Status().VPorts; n.Active != 4 {
			t.Errorf("after the dry runs the status counts %+v", n)
		}
	})
}

// A master that knows no vports, as OpenSM, takes over while guests are running.
func TestAWatcherFindsTheRoutesAndKeysThatAGuestHasLost(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, _ *operate.Backend) {
		s.files = maps.Clone(s.files)
		s.files[""] = "virt_enabled 0"
		s.restart()
		s.files = nil
		watcher := s.watchOn("H4")
		s.wantText(s.findings(watcher), "critical unreachable", "critical pkey-dropped L2:2 drops P_Key 0x8010, 0x0030, which vport 2 of H5:1 holds")
		s.wantText(alarms(watcher), "unreachable packets on 6 paths between hosts find no route at L0", "of vport 1 of H2")
		if status := watcher.Status(); status.Audit.LostPaths != 3*7 || !status.Up {
			t.Errorf("three LIDs are lost to seven hosts each, and the status is %+v with %+v", status, status.Audit)
		}
		s.must(s.VPortDown("H2", 1, 1))
		s.must(s.VPortDown("H2", 1, 3))
		s.must(s.VPortDown("H3", 1, 1))
		if time.Sleep(5 * time.Second); alarms(watcher) != "[]" {
			t.Errorf("with those functions Down: %s", alarms(watcher))
		}
	})
}

func TestAStandbyFollowsGuestsThatComeAndMoveWithoutAnAlarm(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, _ *operate.Backend) {
		s.prepare = func(o *sm.Options) {
			o.Observing, o.Intents = &watch.Rules{Budget: watch.DefaultBudget}, store.Dir(t.TempDir())
		}
		standby := s.manageOn("H7")
		seen, lid, from, to := news(standby), s.node("H2").Ports[1].Virtual.VPort(1).LID, "H2", "H5"
		for i := range ib.VPortIndex(151) {
			s.must(s.VPortUp(to, 1, sim.VPort{Index: 10 + i, GUID: 0xa00 + ib.GUID(i)}))
			s.must(s.VPortDown(from, 1, 1))
			s.must(s.VPortUp(to, 1, sim.VPort{Index: 1, GUID: 0xf1}))
			from, to = to, from
			time.Sleep(130 * time.Millisecond)
			if text := alarms(standby); text != "[]" {
				t.Fatalf("after %d moves: %s", i, text)
			}
		}
		if text := s.findings(standby) + seen(); strings.Contains(text, "unreachable") {
			t.Errorf("no packet is lost, and the standby says:\n%s", text)
		}
		s.wantText(s.hostText(standby, red1), fmt.Sprintf("H5:1 1 %s active %d 0x8010", red1, lid))
		if status := standby.Status(); status.State != "standby" || status.VPorts.Active != 155 {
			t.Errorf("the %s counts %+v", status.State, status.VPorts)
		}
	})
}

func TestAGuestThatMovesIsNoDuplicateToAWatcherWhichPollsInTurn(t *testing.T) {
	withGuests(t, sim.VPortTraits{}, func(s *site, _ *operate.Backend) {
		for _, host := range []string{"H0", "H1", "H4", "H6", "H7"} {
			s.must(s.Virtualize(host, 1, sim.Virtualization{Enabled: true}))
		}
		// This budget lets a poll ask five of the eight ports.
		s.prepare = func(o *sm.Options) { o.Observing, o.Watching = &watch.Rules{Budget: 49}, true }
		watcher := s.manageOn("H7")
		time.Sleep(30 * time.Second)
		seen, from, to := news(watcher), "H2", "H5"
		for range 12 {
			s.must(s.VPortDown(from, 1, 1))
			s.must(s.VPortUp(to, 1, sim.VPort{Index: 1, GUID: 0xf1}))
			time.Sleep(11 * time.Second)
			s.wantText(s.hostText(watcher, red1), to+":1 1 "+red1+" active")
			from, to = to, from
		}
		if text := seen(); strings.Contains(text, "alarm") {
			t.Errorf("the events are:\n%s", text)
		}
	})
}
