package interop_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"weft/internal/mad"
	"weft/test/judge"
	"weft/test/rig"
)

// twoWefts is fattree:2x4 with a master on H4 and a standby on H5.
type twoWefts struct {
	*site
	first, second sharer
}

func newTwoWefts(t *testing.T) *twoWefts {
	t.Helper()
	t.Parallel()
	s := &twoWefts{site: newWeftSimSite(t, "fattree:2x4")}
	s.first = s.run(s.On("H4"), "-p", "9")
	s.first.WaitLog("SUBNET UP")
	s.second = s.run(s.On("H5"), "-p", "5")
	s.first.awaitStatus("has a copy")
	return s
}

func (s *site) run(host *rig.Host, args ...string) sharer {
	return sharer{host.Weft(args...), s.t, host}
}

// awaitStatus waits until weft status shows a text, and returns all of it.
func (m sharer) awaitStatus(text string) (status string) {
	m.t.Helper()
	defer func() {
		if !strings.Contains(status, text) {
			m.t.Log(status)
		}
	}()
	m.WaitUntil("showing "+text, func() bool {
		status, _ = m.try("status")
		return strings.Contains(status, text)
	})
	return status
}

// wantKeys takes the tenants' keys of H1, H2 and H3, with "-" for none, and asks with the stock smpquery.
func (s *site) wantKeys(when, want string) {
	s.t.Helper()
	var got []string
	for _, route := range []string{toH1, toH2, toH3} {
		table, held := s.On("H0").Run("smpquery", "-D", "pkeys", route), ""
		for _, key := range []string{"5", "6"} {
			if strings.Contains(table, "0x800"+key) {
				held += key
			}
		}
		got = append(got, cmp.Or(held, "-"))
	}
	if got := strings.Join(got, " "); got != want {
		s.t.Errorf("%s, H1, H2 and H3 hold %q, want %q", when, got, want)
	}
}

func TestChangesOutliveTheMasterAndItsReturn(t *testing.T) {
	s := newTwoWefts(t)
	s.first.must("partitions", "add", "5", "H1", "H2")
	s.first.must("drain", "S0")
	before := s.read()
	s.first.Kill()
	s.second.WaitLog("SUBNET UP")
	s.second.must("sweep")
	s.wantKeys("after a failover", "5 5 -")
	s.none(judge.ChangedEntries(before, s.read()))
	wantLines(t, s.second.host.Command("drain"), "S0")
	s.second.awaitStatus("standby-behind")

	s.second.must("partitions", "remove", "5", "H2")
	s.second.must("partitions", "add", "6", "H2", "H3")
	tap := s.first.host.Tap()
	back := s.run(s.first.host, "-p", "9")
	back.WaitLog("SUBNET UP")
	back.must("sweep")
	s.wantKeys("after the old master's return", "5 6 6")
	s.none(judge.ChangedEntries(before, s.read()))
	if _, sets := tap.Take(); sets[mad.AttrPKeyTable] > 0 {
		t.Errorf("the old master has written %d blocks of P_Keys", sets[mad.AttrPKeyTable])
	}
}

func TestAStaleStandbyDoesNotFillEtcd(t *testing.T) {
	t.Parallel()
	for name, meet := range map[string]bool{"beside the master": true, "after the master has stopped": false} {
		t.Run(name, func(t *testing.T) {
			s, server := newTwoWefts(t), rig.StartEtcd(t, "http")
			s.first.must("partitions", "add", "5", "H1", "H2")
			s.stop(s.second.Process)
			s.first.must("partitions", "remove", "5", "H2")
			s.first.must("partitions", "add", "6", "H3")
			if !meet {
				s.stop(s.first.Process)
			}
			second := share(t, s.second.host, server, "-p", "5")
			if meet {
				s.first.awaitStatus("policy-differs")
				s.first.awaitStatus("has a copy")
				s.stop(s.first.Process)
			}
			second.WaitLog("SUBNET UP")
			s.wantKeys("under the standby", "5 - 6")
			first := share(t, s.first.host, server, "-p", "9")
			first.WaitLog("SUBNET UP")
			first.must("partitions", "add", "5", "H3")
			s.wantKeys("under the master", "5 - 56")

			// This one has only etcd to go by.
			s.stop(second.Process)
			s.stop(first.Process)
			third := share(t, s.On("H6"), server)
			third.WaitLog("SUBNET UP")
			third.must("partitions", "add", "6", "H1")
			s.wantKeys("under a manager with no files", "56 - 56")
		})
	}
}

func TestAStandbyWithNoMKeyLeavesPortsLocked(t *testing.T) {
	t.Parallel()
	const key, smKey = "0x00000000005ec2e1", "0x5ec2e7"
	s := newWeftSimSite(t, "fattree:2x4")
	// A standby cannot see a fabric whose keys it lacks, so the master gets its key when both run.
	options := rig.File(t, "")
	first := s.run(s.On("H4"), "-F", options, "-k", smKey, "-p", "9")
	first.WaitLog("SUBNET UP")
	second := s.run(s.On("H5"), "-k", smKey)
	first.awaitStatus("has a copy")
	if err := os.Rename(lockedWith(t, key), options); err != nil {
		t.Fatal(err)
	}
	first.must("reload")
	first.must("sweep")
	wantKey(t, s.On("H0"), key, "1", "0")
	for _, m := range []sharer{first, second} {
		wantLines(t, m.awaitStatus("policy-differs"), "m_key")
	}
	first.Kill()
	second.WaitLog("SUBNET UP")
	second.must("sweep")
	wantKey(t, s.On("H0"), key, "1", "0")
}

func TestPlannedHandoversAreDoneWhenTheyReturn(t *testing.T) {
	s := newTwoWefts(t)
	s.first.must("partitions", "add", "5", "H1")
	before := s.read()
	wantLedBy := func(m sharer, name string) {
		t.Helper()
		after := s.read()
		lid := after.Node(name).Ports[1].Info.LID
		for _, port := range after.Endpoints() {
			if port.Info.MasterSMLID != lid {
				t.Errorf("%v does not name %s as its master", port, name)
			}
		}
		status, _ := m.try("status")
		wantLines(t, status, "master (this one)")
		s.none(judge.ChangedEntries(before, after))
		s.wantKeys("under "+name, "5 - -")
	}
	wantLines(t, s.second.host.Command("priority", "15"), "a reload or a restart undoes this")
	wantLedBy(s.second, "H5")
	status, _ := s.first.try("status")
	wantLines(t, status, "standby (this one)")

	s.second.awaitStatus("has a copy")
	s.stop(s.second.Process)
	wantLedBy(s.first, "H4")
	s.second.WaitLog("handed over before stopping")
}

func TestSettleEndsTheWaitForAMissingMaster(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{"ports": "56 - 6", "stored": "56 5 -"} {
		t.Run(choice, func(t *testing.T) {
			s := newTwoWefts(t)
			s.first.must("partitions", "add", "5", "H1", "H2")
			s.second.Kill()
			s.first.must("partitions", "remove", "5", "H2")
			s.first.must("partitions", "add", "6", "H3")
			s.first.Kill()
			stale := s.run(s.second.host)
			stale.WaitLog("SUBNET UP")
			stale.awaitStatus("state-unsure")
			if output, err := stale.try("partitions", "add", "6", "H1"); err == nil || !strings.Contains(output, "settle") {
				t.Errorf("a change before weft settle: %v\n%s", err, output)
			}
			s.wantKeys("before weft settle", "5 - 6")
			stale.must("settle", choice)
			stale.must("partitions", "add", "6", "H1")
			s.wantKeys("after weft settle", want)
			stale.WaitUntil("clearing its alarms", func() bool {
				status, err := stale.try("status")
				return err == nil && !strings.Contains(status, "state-unsure") && !strings.Contains(status, "standby-behind")
			})
		})
	}
}

func TestOpenSMAsTheStandbyTakesNoCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "fattree:2x4"))
	master := s.run(s.On("H4"), "-p", "9")
	master.WaitLog("SUBNET UP")
	host := s.On("H5")
	opensm := host.OpenSM("-p", "1")
	awaitState(opensm, host, "STANDBY")
	// Only OpenSM's answer to the probe can tell this.
	if status := master.awaitStatus("takes no copy"); strings.Contains(status, "no-copy") {
		t.Errorf("there is an alarm with nothing to lose:\n%s", status)
	}
	master.must("partitions", "add", "5", "H1", "H2")
	wantLines(t, master.awaitStatus("no-copy"), "A failover to H5:1 would lose the partitions made by command (1), and every multicast membership")
	awaitState(opensm, host, "STANDBY")
	s.none(openSMError.FindAllString(opensm.Log(), 10))
}
