package operate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/store"
	"weft/internal/transport"
)

// said is an outcome in short.
func (s *site) said(o api.PartitionOutcome, err error) string {
	s.t.Helper()
	s.must(err)
	list := func(members []api.Member) (words []string) {
		for _, m := range members {
			words = append(words, m.Name+"="+m.Membership)
		}
		return words
	}
	return fmt.Sprintf("created %v, deleted %v, changed %v, unchanged %v; %q", o.Created, o.Deleted, list(o.Changed), list(o.Unchanged), o.Notes)
}

func (s *site) isolating(hosts ...string) api.PartitionChange {
	change := s.as("full", hosts...)
	change.Isolate = true
	return change
}

func (s *site) reachesByDefault(from, to string) bool {
	return slices.ContainsFunc([]ib.PKey{0xffff, 0x7fff}, func(key ib.PKey) bool {
		return len(s.Inject(from, 1, sim.Datagram{DLID: s.node(to).Ports[1].Info.LID, PKey: key}).Delivered) > 0
	})
}

func TestEachChangeOfAPartitionSaysWhatItDid(t *testing.T) {
	onSite(t, "fattree:2x4", map[string]string{partitionFile: "store=0x10: <H1>=full;"}, func(s *site, b *operate.Backend) {
		ctx, change := s.t.Context(), s.as("full", "H1")
		change.Name = "job"
		s.wantText(s.said(b.AddToPartition(ctx, 5, change)), "created true, deleted false, changed [H1=full], unchanged []; []")
		s.wantText(s.said(b.AddToPartition(ctx, 5, change)), "created false, deleted false, changed [], unchanged [H1=full]; []")
		s.wantRefusal(errOf(b.AddToPartition(ctx, 6, change)), api.Conflict, `0x0005 is already called "job"`)
		change.Name = "store"
		s.wantRefusal(errOf(b.AddToPartition(ctx, 6, change)), api.Conflict, "0x0010 is already called")
		change.Name = "16"
		s.wantRefusal(errOf(b.AddToPartition(ctx, 6, change)), api.Invalid, "P_Key 0x0010")
		change = s.as("limited", "H1")
		change.Name = "other"
		s.wantText(s.said(b.AddToPartition(ctx, 0x10, change)), "created false", "changed [H1=full]", "The partition stays")
		s.wantText(s.said(b.RemoveFromPartition(ctx, 0x10, nil)), "deleted false, changed [H1=full]", "Still in the partition")

		change = api.PartitionChange{Members: []api.Member{{GUID: "0x77", Membership: "full"}}}
		s.wantText(s.said(b.AddToPartition(ctx, 5, change)), "Not on the fabric", "0x0000000000000077")
		s.wantText(s.said(b.RemoveFromPartition(ctx, 5, []ib.GUID{0x77, s.portGUID("H2")})), "deleted false, changed [=none], unchanged [H2=none]")
		s.wantText(s.said(b.RemoveFromPartition(ctx, 5, []ib.GUID{s.portGUID("H1")})), "deleted true, changed [H1=none]")
		if state := s.stored(); len(state.Partitions) > 0 {
			s.t.Errorf("left are %v", state)
		}
	})
}

func TestRefusalsNameWhereAMembershipComesFrom(t *testing.T) {
	onBareSite(t, "fattree:2x4", nil, nil, func(s *site) {
		s.withFolder()
		ctx, h1 := s.t.Context(), []ib.GUID{s.portGUID("H1")}
		s.wantRefusal(errOf(s.manageOn("").RemoveFromPartition(ctx, 0x7fff, h1)), api.Conflict, "as there is no partition file")
		s.files = map[string]string{partitionFile: "store=0x10: <H1>=full;"}
		s.restart()
		s.files = nil
		b := s.restart()
		s.wantRefusal(errOf(b.RemoveFromPartition(ctx, 0x10, h1)), api.Conflict, "partitions.last while there is no partition file")
		s.wantRefusal(errOf(b.RemoveFromPartition(ctx, 0x10, nil)), api.Conflict, "partitions.last")
		s.wantText(s.listing(b), "0x0010 store kept false: H1=full,kept,true")
	})
}

func TestIsolationLastsAsLongAsTheMembership(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ctx := s.t.Context()
		s.wantText(s.said(b.AddToPartition(ctx, 5, s.as("full", "H1", "H2"))), "Not kept apart", "--isolate")
		s.wantText(s.said(b.AddToPartition(ctx, 6, s.as("full", "H3"))), "Not kept apart")
		if !s.reachesByDefault("H1", "H3") {
			s.t.Fatal("the default partition is not open")
		}
		s.wantText(s.said(b.AddToPartition(ctx, 5, s.isolating("H0", "H1", "H2"))), "the manager's port or an alias: H0", "Still reaching every port", "H3")
		s.must(errOf(b.AddToPartition(ctx, 6, s.isolating("H3", "H2"))))
		s.must(errOf(b.AddToPartition(ctx, 5, s.as("full", "H1"))))
		if s.wantKeys("H0", 0xffff, 0x8005); s.reachesByDefault("H1", "H3") || s.reachesByDefault("H3", "H1") || !s.talks("H1", "H2") || !s.reachesByDefault("H1", "H0") {
			s.t.Error("the tenants are not apart, or are cut off")
		}
		s.wantText(s.said(b.RemoveFromPartition(ctx, 5, nil)), "No longer isolated, and full in the default partition again: H1 (0x0002c90300000081)\"")
		s.wantKeys("H1", 0xffff)
		s.wantKeys("H2", 0x7fff, 0x8006)
	})
}

func TestIsolatedMembersAreNotTakenForFoundOnes(t *testing.T) {
	for name, whileDown := range map[string]func(*site){
		"nothing else": func(*site) {},
		// The manager then goes by what the ports hold.
		"another partition": func(s *site) {
			_, err := store.Dir(s.dir).UpdateIntent(s.t.Context(), func(state intent.State) intent.State { return state.Delete(9) })
			s.must(err)
		},
	} {
		onBareSite(t, "fattree:2x4", nil, nil, func(s *site) {
			s.withFolder()
			b, ctx := s.manageOn(""), s.t.Context()
			s.must(errOf(b.AddToPartition(ctx, 5, s.isolating("H1", "H2"))))
			s.must(errOf(b.AddToPartition(ctx, 9, s.as("full", "H6"))))
			s.stop()
			whileDown(s)
			b = s.manageOn("")
			s.wantKeys("H1", 0x7fff, 0x8005)
			for _, host := range []string{"H1", "H2"} {
				if kept := strings.Contains(alarms(b), "partitions-kept"); kept != (name == "another partition") {
					s.t.Errorf("%s: the alarms are %s", name, alarms(b))
				}
				s.must(errOf(b.RemoveFromPartition(ctx, 5, []ib.GUID{s.portGUID(host)})))
				s.wantKeys(host, 0xffff)
				b = s.restart()
				s.wantKeys(host, 0xffff)
			}
		})
	}
}

func TestAMasterThatDiedBeforeItIsolatedLeavesNoFalsePartitions(t *testing.T) {
	onBareSite(t, "fattree:2x4", nil, nil, func(s *site) {
		s.withFolder()
		s.manageOn("")
		s.stop()
		state, err := intent.State{}.Add(5, intent.Partition{Members: map[ib.GUID]intent.Member{s.portGUID("H1"): {Full: true, Isolated: true}}})
		s.must(err)
		s.must(store.Dir(s.dir).SaveIntent(state))
		if b := s.manageOn(""); len(b.Status().Alarms) > 0 {
			s.t.Errorf("the alarms are %s", alarms(b))
		}
		s.wantKeys("H1", 0x7fff, 0x8005)
	})
}

func TestAStandbyEndsAnIsolationThatTheMasterDiedBeforeEnding(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, first *operate.Backend) {
		s.must(errOf(first.AddToPartition(s.t.Context(), 5, s.isolating("H1"))))
		stopMaster := s.stop
		b := s.manageOn("H7")
		stopMaster()
		s.must(store.Dir(s.dir).SaveIntent(intent.State{}))
		time.Sleep(2 * time.Minute)
		if s.wantKeys("H1", 0xffff); !b.Status().Up || strings.Contains(alarms(b), "partitions-kept") {
			s.t.Errorf("the status is %+v", b.Status())
		}
	})
}

func TestIsolationOutlastsAStoreThatCannotBeRead(t *testing.T) {
	for _, files := range []map[string]string{nil, {partitionFile: "Default=0x7fff: ALL=full;"}} {
		onBareSite(t, "fattree:2x4", nil, files, func(s *site) {
			s.withFolder()
			s.must(errOf(s.manageOn("").AddToPartition(s.t.Context(), 5, s.isolating("H1"))))
			path := filepath.Join(s.dir, "intent.json")
			good, err := os.ReadFile(path)
			s.must(err)
			s.must(os.WriteFile(path, []byte("{"), 0o600))
			b := s.restart()
			s.wantKeys("H1", 0x7fff, 0x8005)
			s.wantKeys("H2", 0xffff)
			s.must(os.WriteFile(path, good, 0o600))
			s.wait()
			s.must(errOf(b.RemoveFromPartition(s.t.Context(), 5, nil)))
			if s.wantKeys("H1", 0xffff); len(b.Status().Alarms) > 0 {
				s.t.Errorf("the alarms are %s", alarms(b))
			}
		})
	}
}

func TestAnIsolatedHostGainsNothingByAnAlias(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		port, err := s.Attach("H3", 0, transport.Client)
		s.must(err)
		defer port.Close()
		info := s.node("H3").Ports[1].Info
		record := mad.GUIDInfoRecord{LID: info.LID, GUIDs: mad.GUIDBlock{2: guestGUID}}
		s.must(errOf(satest.New(port, info.MasterSMLID).Do(mad.MethodSet, &record, mad.GUIDRecordLID|mad.GUIDRecordBlock|mad.GUIDRecordFirst<<2)))
		s.must(errOf(b.AddToPartition(s.t.Context(), 5, s.isolating("H3"))))
		guest := api.PartitionChange{Members: []api.Member{{GUID: guestGUID.String(), Membership: "full"}}}
		s.wantText(s.said(b.AddToPartition(s.t.Context(), 6, guest)), "may not host guests")
		s.wantKeys("H3", 0x7fff, 0x8005)
	})
}
