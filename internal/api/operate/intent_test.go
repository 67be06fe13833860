package operate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/transport"
)

const guestGUID ib.GUID = 0x0200_0000_0000_003e

func (s *site) portGUID(host string) ib.GUID { return s.node(host).Ports[1].GUID }

func (s *site) as(membership string, hosts ...string) (change api.PartitionChange) {
	for _, host := range hosts {
		change.Members = append(change.Members, api.Member{GUID: s.portGUID(host).String(), Membership: membership})
	}
	return change
}

func (s *site) wantKeys(host string, want ...ib.PKey) {
	s.t.Helper()
	if got := slices.DeleteFunc(s.node(host).Ports[1].PKeys, func(key ib.PKey) bool { return key == 0 }); !slices.Equal(got, want) {
		s.t.Errorf("%s holds %v, want %v", host, got, want)
	}
}

// talks goes by partition 5.
func (s *site) talks(from, to string) bool {
	return len(s.Inject(from, 1, sim.Datagram{DLID: s.node(to).Ports[1].Info.LID, PKey: 0x8005}).Delivered) > 0
}

func (s *site) listing(b *operate.Backend) string {
	partitions, err := b.Partitions()
	s.must(err)
	var text strings.Builder
	for _, p := range partitions {
		fmt.Fprintf(&text, "%s %s %s %v:", p.PKey, p.Name, p.Source, p.IPoIB)
		for _, m := range p.Members {
			fmt.Fprintf(&text, " %s=%s,%s,%v", m.Name, m.Membership, m.Source, m.Present)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func TestAPartitionIsOnThePortsWhenTheCallReturns(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ctx, next := s.t.Context(), news(b)
		full, err := b.Sweep(ctx, false)
		s.must(err)
		change := s.as("full", "H1", "H5")
		change.Name, change.IPoIB = "job", true
		s.must(errOf(b.AddToPartition(ctx, 0x8005, change)))
		if !s.talks("H1", "H5") || s.talks("H2", "H5") {
			s.t.Error("the partition is not in force")
		}
		s.wantText(s.listing(b), "0x0005 job api true: H1=full,api,true H5=full,api,true\n")
		s.wantText(next(), "partition: the API has put")
		s.wait()
		if last := b.Status().Sweep; last.Routes != "kept" || last.Gets > full.Gets/10 {
			s.t.Errorf("the change took %+v, and a full sweep %+v", last, full)
		}
		groups, err := b.Groups()
		if s.must(err); !slices.ContainsFunc(groups, func(g api.Group) bool { return g.MGID == "ff12:401b:8005::ffff:ffff" }) {
			s.t.Errorf("the groups are %+v", groups)
		}

		for range 2 {
			s.must(errOf(b.RemoveFromPartition(ctx, 5, []ib.GUID{s.portGUID("H1")})))
		}
		if s.wantKeys("H1", 0xffff); s.talks("H1", "H5") {
			s.t.Error("a member that was taken out still gets through")
		}
		s.must(errOf(b.RemoveFromPartition(ctx, 5, nil)))
		s.wantKeys("H5", 0xffff)
		s.wantRefusal(errOf(b.RemoveFromPartition(ctx, 5, nil)), api.NotFound, "0x0005")
	})
}

func TestTheAPIOnlyAddsToTheFile(t *testing.T) {
	files := map[string]string{"partition_config_file": "store=0x10: <H1>=full, <H2>=limited;"}
	onSite(t, "fattree:2x4", files, func(s *site, b *operate.Backend) {
		ctx := s.t.Context()
		s.must(errOf(b.AddToPartition(ctx, 0x10, s.as("", "H1", "H3"))))
		s.must(errOf(b.AddToPartition(ctx, 0x10, s.as("full", "H2"))))
		s.wantText(s.listing(b), "0x0010 store both false: H1=full,both,true H2=full,both,true H3=limited,api,true\n")
		s.must(errOf(b.RemoveFromPartition(ctx, 0x10, []ib.GUID{s.portGUID("H2")})))
		s.wantKeys("H2", 0x7fff, 0x10)
		s.wantRefusal(errOf(b.RemoveFromPartition(ctx, 0x10, []ib.GUID{s.portGUID("H2")})), api.Conflict, "partition file")

		files["partition_config_file"] = "other=0x11: <H2>;"
		_, err := b.Reload(ctx)
		s.must(err)
		s.wantKeys("H1", 0x7fff, 0x10)
		s.wantKeys("H2", 0x7fff, 0x11)
		s.wantKeys("H3", 0x7fff, 0x10)
	})
}

func TestIndex0MovesOnlyForAHostsOwnGUID(t *testing.T) {
	files := map[string]string{"partition_config_file": "Default=0x7fff: <H3>=full; first=0x10,indx0: <H2>=full;"}
	onSite(t, "fattree:2x4", files, func(s *site, b *operate.Backend) {
		change := s.as("full", "H0", "H1", "H2")
		change.Index0, change.Members = true, append(change.Members, api.Member{GUID: guestGUID.String(), Membership: "full"})
		s.must(errOf(b.AddToPartition(s.t.Context(), 5, change)))
		s.wantKeys("H0", 0xffff, 0x8005)
		s.wantKeys("H1", 0x8005, 0x7fff)
		s.wantKeys("H2", 0x8010, 0x7fff, 0x8005)
		s.wantText(s.listing(b), " =full,api,false")

		port, err := s.Attach("H3", 0, transport.Client)
		s.must(err)
		defer port.Close()
		info := s.node("H3").Ports[1].Info
		record := mad.GUIDInfoRecord{LID: info.LID, GUIDs: mad.GUIDBlock{2: guestGUID}}
		_, err = satest.New(port, info.MasterSMLID).Do(mad.MethodSet, &record, mad.GUIDRecordLID|mad.GUIDRecordBlock|mad.GUIDRecordFirst<<2)
		s.must(err)
		s.wait()
		s.wantKeys("H3", 0xffff, 0x8005)
		if alarms := b.Status().Alarms; len(alarms) > 0 {
			s.t.Errorf("the alarms are %+v", alarms)
		}
		s.must(errOf(b.RemoveFromPartition(s.t.Context(), 5, []ib.GUID{guestGUID})))
		s.wantKeys("H3", 0xffff)
	})
}

func TestChangesAtOnceShareSweeps(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		sweeps := 0
		b.Manager.Watch(func(*sm.Status) { sweeps++ })
		var calls sync.WaitGroup
		for i := range 64 {
			calls.Go(func() {
				host, key := fmt.Sprintf("H%d", i%8), ib.PKey(1+i/8)
				if _, err := b.AddToPartition(s.t.Context(), key, s.as("full", host)); err != nil || !slices.Contains(s.node(host).Ports[1].PKeys, key.Full()) {
					s.t.Errorf("%s in %v: %v", host, key, err)
				}
			})
		}
		calls.Wait()
		if s.wait(); sweeps > 4 {
			s.t.Errorf("64 changes took %d sweeps", sweeps)
		}
	})
}

func TestChangesThatAreRefused(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ctx, good := s.t.Context(), s.as("full", "H1")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 0x8000, good)), api.Invalid, "no P_Key")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 0x7fff, good)), api.Invalid, "default partition")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 5, s.as("fulll", "H1"))), api.Invalid, "full or limited")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 5, api.PartitionChange{Members: []api.Member{{GUID: "H1"}}})), api.Invalid, "H1")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 5, api.PartitionChange{Name: "\x1b[2J"})), api.Invalid, "printable")
		s.wantRefusal(errOf(s.manageOn("H7").AddToPartition(ctx, 5, good)), api.NotMaster, "H0")
		s.wantKeys("H1", 0xffff)

		var err error
		for key := ib.PKey(1); err == nil && key < 1000; key++ {
			_, err = b.AddToPartition(ctx, key, good)
		}
		s.wantRefusal(err, api.Unavailable, "is taken back")
	})
}

func TestAMasterThatCannotReadTheStoreNeitherRevokesNorGrants(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, first *operate.Backend) {
		ctx, path := s.t.Context(), filepath.Join(s.dir, "intent.json")
		s.must(errOf(first.AddToPartition(ctx, 5, s.as("full", "H1", "H2", "H3"))))
		good, err := os.ReadFile(path)
		s.must(err)
		newer := strings.Replace(string(good), `"version": 1`, `"version": 5`, 1)
		s.must(os.WriteFile(path, []byte(newer), 0o600))
		s.wantRefusal(errOf(first.AddToPartition(ctx, 5, s.as("full", "H4"))), api.Unavailable, "newer weft")

		leaf := s.node("H3").Ports[1].Peer
		s.must(s.Unlink("H3", 1))
		s.files = map[string]string{"": "sm_priority 9"}
		b := s.manageOn("H7")
		s.must(s.Link("H3", 1, leaf.Node, leaf.Port))
		s.wait()
		if status := b.Status(); !status.Up || !slices.ContainsFunc(status.Alarms, func(a api.Alarm) bool { return a.Code == "store-down" }) {
			s.t.Fatalf("the new master's status is %+v", status)
		}
		if !s.talks("H1", "H2") || s.talks("H3", "H2") {
			s.t.Error("the ports in service should have kept the key, and the newcomer not got it")
		}
		_, err = b.Partitions()
		s.wantRefusal(err, api.Unavailable, "not known")
		s.wantRefusal(errOf(b.RemoveFromPartition(ctx, 5, nil)), api.Unavailable, "newer weft")
		if text, _ := os.ReadFile(path); string(text) != newer {
			s.t.Errorf("the file has become:\n%s", text)
		}

		s.must(os.WriteFile(path, good, 0o600))
		if s.wait(); !s.talks("H3", "H2") {
			s.t.Error("the corrected file is not in force")
		}
	})
}
