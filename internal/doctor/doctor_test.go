package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

// onTree has a master on H0. Each leaf has its hosts on ports 1 to 4, and a spine on each of 5 to 8.
func onTree(t *testing.T, settings string, test func(s *site, master *weft)) {
	t.Helper()
	t.Parallel()
	onSite(t, load(t, "fattree:2x8"), nil, func(s *site) { test(s, s.manage(s.home, settings)) })
}

func TestAHealthyFabricHasNoFindingWhoeverIsAsked(t *testing.T) {
	onTree(t, "sm_priority 9\n", func(s *site, master *weft) {
		s.MakeNVIDIA()
		_, err := master.Sweep(s.t.Context(), false)
		s.must(err)
		for _, w := range []*weft{master, s.manage("H9", ""), s.watch()} {
			if r := s.ask(w); len(r.Findings)+len(r.Unchecked) > 0 || r.Switches != 12 || r.Hosts != 32 || r.CountersRead == nil || r.FirmwareRead == nil {
				s.t.Errorf("%+v", r)
			}
		}
		if r := s.lookOnce(); len(r.Findings) > 0 || len(r.Unchecked) != 1 || !r.skips("history") {
			s.t.Error(r)
		}
	})
}

func TestASubnetWithoutAManagerIsOneFinding(t *testing.T) {
	t.Parallel()
	onSite(t, load(t, "fattree:2x8"), nil, func(s *site) {
		r := s.lookOnce()
		if s.want(r, fault.NoMaster, "64 of the 64 links are not Active"); !r.skips("counters") || !r.skips("routes") || !r.skips("firmware") {
			s.t.Errorf("what cannot be read is not listed:\n%v", r)
		}
		s.manage("H9", "").stop()
		s.want(s.lookOnce(), fault.NoMaster)
	})
}

func TestTwoSubnetsThatWereJoinedAreOneFinding(t *testing.T) {
	t.Parallel()
	onSite(t, load(t, "fattree:2x8"), nil, func(s *site) {
		for port := range ib.PortNum(4) {
			s.must(s.Unlink("L2", 5+port))
		}
		s.manage("H0", frozen)
		s.manage("H9", frozen)
		s.must(s.Relink("L2", 0))
		s.want(s.lookOnce(), fault.SeveralMasters, "one is on H0:1", "one is on H9:1", "both have LID", "4 of the 64 links are not Active")
	})
}

func TestACreditLoopIsFoundByTheMasterAndByAnObserver(t *testing.T) {
	t.Parallel()
	onSite(t, load(t, "torus:5x1x1,hosts=1"), nil, func(s *site) {
		s.want(s.ask(s.manage(s.home, "routing_engine minhop\n")), fault.CreditLoop)
		s.want(s.lookOnce(), fault.CreditLoop, "5 links", "the link from T2:", "on the route from H")
	})
}

func TestHostsThatCannotJoinAreOneFinding(t *testing.T) {
	t.Parallel()
	small := func(p *sim.Profile) {
		if p.ID == "H5" || p.ID == "H20" {
			p.Ports[1].MTUCap = ib.MTU1024
		}
	}
	onSite(t, load(t, "fattree:2x8"), small, func(s *site) {
		for _, r := range []report{s.ask(s.manage(s.home, "")), s.lookOnce()} {
			s.want(r, fault.CannotJoin, "2 hosts cannot join", "H20:1", "its MTU is 1024, and the group's 2048")
		}
	})
}

func TestAPartitionFileWithoutIPoIBIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "partitions.conf")
	if err := os.WriteFile(path, []byte("Default=0x7fff: ALL=full;\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	onTree(t, "partition_config_file "+path+"\n", func(s *site, master *weft) {
		s.want(s.ask(master), fault.CannotJoin, "ipoib flag")
		s.want(s.lookOnce(), fault.CannotJoin, "ipoib flag")
	})
}

func TestRebootsAreNeitherFlappingNorErrors(t *testing.T) {
	onTree(t, "", func(s *site, _ *weft) {
		s.count(s.far(s.at("H5", 1)), "LinkDownedCounter", 40)
		s.count(s.far(s.at("H5", 1)), "SymbolErrorCounter", 300)
		for port := range ib.PortNum(8) {
			s.count(s.far(s.at("S1", port+1)), "LinkDownedCounter", 15)
		}
		for _, counter := range []string{"PortRcvSwitchRelayErrors", "PortXmitDiscards", "VL15Dropped", "PortRcvRemotePhysicalErrors"} {
			s.count(s.at("L2", 6), counter, 5000)
		}
		s.count(s.at("L3", 7), "SymbolErrorCounter", 10)
		s.wantNothing(s.lookOnce())
		s.count(s.at("H5", 1), "LinkDownedCounter", 39)
		s.want(s.lookOnce(), fault.UnhealthyLink, "to H5:1 has gone down 39 times")
	})
}

func TestAWeftThatKeepsRunningTellsOldErrorsFromNew(t *testing.T) {
	onTree(t, frozen, func(s *site, master *weft) {
		s.count(s.at("L2", 6), "PortRcvErrors", 500)
		s.want(s.ask(master), fault.PortErrors, "NOTICE", "PortRcvErrors 500 at L2:6")
		s.count(s.at("L2", 6), "PortRcvErrors", 505)
		rest(time.Minute)
		s.want(s.ask(master), fault.PortErrors, "WARNING", "(+5 in 1m0s)")
		rest(time.Hour)
		s.wantNothing(s.ask(master))
		s.count(s.at("L2", 6), "PortRcvErrors", 600)
		s.want(s.ask(master), fault.PortErrors, "WARNING", "in 1h1m0s: PortRcvErrors 100 at L2:6")
	})
}

func TestAWatcherSeesALinkFlapThatIsDownNow(t *testing.T) {
	onTree(t, "", func(s *site, master *weft) {
		watcher := s.watch()
		for i := range 11 {
			s.must([]func(string, ib.PortNum) error{s.Unlink, s.Relink}[i%2]("L2", 6))
			rest(3 * time.Second)
		}
		s.want(s.ask(watcher), fault.UnhealthyLink, "L2:6", "S1:3", "is down now")
		s.want(s.ask(master), fault.UnhealthyLink, "L2:6", "S1:3")
	})
}

func TestTheGravestComesFirstAndWhatReturnsIsForgotten(t *testing.T) {
	onTree(t, "", func(s *site, master *weft) {
		s.must(s.Unlink("L1", 5))
		s.must(s.Unlink("L3", 0))
		rest(time.Second)
		r := s.ask(master)
		if len(r.Findings) != 2 || r.Findings[0].Text != "switch L3 is missing, with 4 hosts" || r.Findings[0].Severity != "critical" || r.Findings[1].Code != string(fault.MissingCable) {
			s.t.Error(r)
		}
		s.must(s.Relink("L1", 5))
		s.must(s.Relink("L3", 0))
		rest(3 * time.Second)
		s.wantNothing(s.ask(master))
	})
}

func TestADrainedSpineMayBeSwitchedOff(t *testing.T) {
	onTree(t, "", func(s *site, master *weft) {
		_, err := master.Drain(s.t.Context(), "S2", "")
		s.must(err)
		s.must(s.Unlink("S2", 0))
		rest(time.Second)
		s.wantNothing(s.ask(master))
	})
}

func TestAHungSwitchIsOneFinding(t *testing.T) {
	onTree(t, frozen, func(s *site, _ *weft) {
		s.Intercept(func(e sim.Exchange) sim.Verdict { return map[bool]sim.Verdict{true: sim.DropRequest}[e.Node == "S2"] })
		d := s.lookOnce()
		if s.want(d, fault.SilentPeer, "L7"); !strings.HasPrefix(d.Findings[0].Text, "no answer comes from behind 8 ports") {
			s.t.Errorf("it is headed %q", d.Findings[0].Text)
		}
	})
}

func TestWithoutTheKeyNothingIsCalledFineOrFaulty(t *testing.T) {
	onTree(t, "m_key 0x1234\nm_key_protection_level 2\n", func(s *site, _ *weft) {
		if _, err := s.watch().Examine(s.t.Context()); err == nil || !strings.Contains(err.Error(), "M_Key") {
			s.t.Errorf("got %v", err)
		}
	})
}

func TestAHostWithoutALinkSaysSo(t *testing.T) {
	onTree(t, "", func(s *site, master *weft) {
		watcher := s.watch()
		s.must(s.Unlink("H0", 1))
		rest(5 * time.Second)
		for _, w := range []*weft{master, watcher} {
			d, err := w.Examine(s.t.Context())
			s.must(err)
			s.want(report(d), fault.LinkDown, "H0")
		}
	})
}

func TestReadersSendNothingAndGetTheLastExamination(t *testing.T) {
	onTree(t, frozen, func(s *site, master *weft) {
		s.count(s.at("L2", 6), "SymbolErrorCounter", 500)
		sent := s.Stats()
		d, err := master.Diagnosis()
		if s.must(err); len(d.Findings) > 0 || !report(d).skips("counters") || !reflect.DeepEqual(sent, s.Stats()) {
			s.t.Errorf("%v\nafter %v, then %v", report(d), sent, s.Stats())
		}
		s.ask(master)
		rest(time.Minute)
		d, err = master.Diagnosis()
		s.must(err)
		s.want(report(d), fault.PortErrors)
	})
}

func TestNamesStayTextAndEqualOnesGetTheirGUID(t *testing.T) {
	t.Parallel()
	b := tree().leaf("X", 6, 2, 1, 2, 2)
	b.Nodes[b.sw("X")].Description, b.Nodes[b.sw("L1")].Description = "leaf\x1b[2J%s", "leaf\x1b[2J%s"
	if text := examine(t, &b.Topology).String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J%s ("+b.Nodes[b.sw("X")].GUID.String()+") has 7") {
		t.Error(text)
	}
}

func TestALimitedMemberSaysWhyItReadsNoCounters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "partitions.conf")
	if err := os.WriteFile(path, []byte("Default=0x7fff, ipoib: ALL=limited, SELF=full;\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	onTree(t, "partition_config_file "+path+"\n", func(s *site, _ *weft) {
		s.home = "H5"
		if r := s.lookOnce(); len(r.Findings) > 0 || !strings.Contains(r.String(), "127 ports cannot be asked for, as weft's port shares no partition") {
			s.t.Error(r)
		}
	})
}

func TestACableThatThePlanMissesTooIsOneFinding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.csv")
	if err := os.WriteFile(path, []byte("L3:6,S1:4\nL2:5,S0:3\nL4:1,H17\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	onTree(t, "cabling_plan "+path+"\n", func(s *site, master *weft) {
		s.must(s.Unlink("L3", 6))
		rest(time.Minute)
		r := s.ask(master)
		if missing, others := r.with(fault.MissingCable), r.with(fault.Miscabled); len(missing) != 1 || len(others) != 1 ||
			!strings.Contains(fmt.Sprint(missing), "should go to S1:4") || strings.Contains(fmt.Sprint(others), "S1:4") {
			s.t.Error(r)
		}
	})
}
