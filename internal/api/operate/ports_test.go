package operate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
)

// In fattree:2x4, the leaves L0 to L3 have two hosts each, and their ports 3 and 4 lead to S0 and S1. The manager is on H0, at L0.
const smallTree = "fattree:2x4"

func (s *site) setPort(b *operate.Backend, action, name string) api.PortOutcome {
	s.t.Helper()
	outcome, err := b.SetPort(s.t.Context(), api.PortRequest{Name: name, Action: action})
	s.must(err)
	return outcome
}

func (s *site) wantPort(node string, port int, want string) {
	s.t.Helper()
	info := s.node(node).Ports[port].Info
	got := strings.ToLower(info.State.String())
	if info.PhysState == ib.PhysDisabled {
		got = "disabled"
	}
	if got != want {
		s.t.Errorf("%s port %d is %s, want %s", node, port, got, want)
	}
}

func (s *site) wantCalm(b *operate.Backend) {
	s.t.Helper()
	if status := b.Status(); !status.Up || len(status.Alarms) > 0 || len(s.Violations()) > 0 {
		s.t.Errorf("up: %v; alarms: %v; violations: %v", status.Up, status.Alarms, s.Violations())
	}
}

// watchPaths follows all paths between the hosts before each Set.
func (s *site) watchPaths() (stop func()) {
	var lids []ib.LID
	for _, node := range s.Inspect() {
		if node.NodeInfo.Type == ib.Adapter {
			lids = append(lids, node.Ports[1].Info.LID)
		}
	}
	check := func() {
		for _, from := range lids {
			for _, to := range lids {
				if _, err := s.Trace(from, to); err != nil {
					s.t.Errorf("from LID %d to %d: %v", from, to, err)
				}
			}
		}
	}
	wasSet := false
	s.Intercept(func(e sim.Exchange) sim.Verdict {
		if wasSet {
			check()
		}
		wasSet = e.SMP.Method == mad.MethodSet
		return sim.Deliver
	})
	return func() { s.Intercept(nil); check() }
}

func TestNoPacketIsLostToAPortCommand(t *testing.T) {
	onSite(t, smallTree, nil, func(s *site, b *operate.Backend) {
		defer s.watchPaths()()
		events := news(b)
		for range 6 {
			before := s.node("L1").Ports[3].Bounces
			if outcome := s.setPort(b, api.Reset, "L1:3"); outcome.State != "active" || s.node("L1").Ports[3].Bounces != before+1 {
				t.Errorf("the reset gave %+v", outcome)
			}
		}
		// The other way is drained, and is still better than a link that is going.
		s.must(errOf(b.Drain(s.t.Context(), "L1:4", "")))
		if outcome := s.setPort(b, api.Disable, "L1:3"); outcome.Name != "S0" || outcome.State != "disabled" || !outcome.Changed {
			t.Errorf("got %+v, want the nearer end disabled", outcome)
		}
		s.wantPort("S0", 2, "disabled")
		if s.setPort(b, api.Disable, "L1:3").Changed {
			t.Error("a port was disabled twice")
		}
		s.setPort(b, api.Enable, "L1:3")
		s.wantPort("L1", 3, "active")
		s.wantText(events(), "port: S0 port 2, to L1 port 3, is reset", "is disabled", "is down, as was asked", "is enabled")
		s.wantCalm(b)
	})
}

func TestADisabledPortStaysSo(t *testing.T) {
	onSite(t, smallTree, nil, func(s *site, b *operate.Backend) {
		s.must(errOf(b.SetPort(s.t.Context(), api.PortRequest{Name: "H3:1", Action: api.Disable, Reason: "ticket 7"})))
		s.setPort(b, api.Disable, "S1:3")
		check := func(when string) {
			t.Log(when)
			s.wait()
			s.wantPort("L1", 2, "disabled")
			s.wantPort("S1", 3, "disabled")
			s.wantCalm(b)
			links, err := b.Links(api.LinkFilter{Disabled: true})
			s.must(err)
			if len(links) != 2 || links[0].B.Name != "H3" || links[0].Disabled.Reason != "ticket 7" {
				t.Errorf("the disabled links are %+v", links)
			}
			if node, _ := b.Node("L1"); node.LinksDisabled != 1 || node.Ports[2].Disabled == nil {
				t.Errorf("L1 is %+v", node)
			}
			diagnosis, err := b.Diagnosis()
			if s.must(err); strings.Contains(fmt.Sprint(diagnosis.Findings), "missing") {
				t.Errorf("the doctor finds %+v", diagnosis.Findings)
			}
		}
		check("at first")
		b = s.restart()
		check("after a restart")

		s.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H3" && e.SMP.Method == mad.MethodSet {
				t.Error("the host behind a disabled port is being configured")
			}
			return sim.Deliver
		})
		s.must(s.Reboot("L1"))
		s.must(s.Reboot("S1"))
		check("after reboots")
		s.Intercept(nil)
		s.setPort(b, api.Enable, "H3:1")
		s.wantPort("H3", 1, "active")
	})
}

func TestAStandbyKeepsPortsDisabled(t *testing.T) {
	onBareSite(t, smallTree, nil, nil, func(s *site) {
		s.prepare = func(o *sm.Options) { folder := store.Dir(t.TempDir()); o.Store, o.Intents = folder, folder }
		master := s.manageOn("H0")
		stopMaster := s.stop
		standby := s.manageOn("H6")
		s.wantRefusal(errOf(master.SetPort(s.t.Context(), api.PortRequest{Name: "H6:1", Action: api.Disable})), api.Conflict, "another manager")
		s.wantRefusal(errOf(standby.SetPort(s.t.Context(), api.PortRequest{Name: "H3:1", Action: api.Disable})), api.NotMaster, "H0")
		s.setPort(master, api.Disable, "H3:1")
		stopMaster()
		time.Sleep(time.Minute)
		s.must(s.Reboot("L1"))
		s.wait()
		s.wantPort("L1", 2, "disabled")
		s.setPort(standby, api.Enable, "H3:1")
		s.wantPort("H3", 1, "active")
	})
}

func TestWeftDoesNotCutItselfOff(t *testing.T) {
	onSite(t, smallTree, nil, func(s *site, b *operate.Backend) {
		s.setPort(b, api.Disable, "L2:3")
		for _, c := range []struct {
			action, name string
			kind         api.Kind
			text         string
		}{
			{api.Disable, "H0:1", api.Conflict, "link of this manager"},
			{api.Reset, "L0:1", api.Conflict, "link of this manager"},
			{api.Disable, "L2:4", api.Conflict, "no other way to L2"},
			{api.Reset, "S1:3", api.Conflict, "no other way to L2"},
			{api.Reset, "L2:3", api.Conflict, "enable it instead"},
			{api.Enable, "L1:3", api.NotFound, "S0 port 2, to L1 port 3, is not disabled"},
			{api.Disable, "L1", api.Invalid, "NODE:PORT"},
			{api.Disable, "L1:0", api.Invalid, ""},
			{api.Disable, "nobody:1", api.NotFound, "nobody"},
			{"bounce", "L1:3", api.Invalid, "expected the action"},
		} {
			request := api.PortRequest{Name: c.name, Action: c.action}
			s.wantRefusal(errOf(b.SetPort(s.t.Context(), request)), c.kind, c.text)
			s.wantRefusal(errOf(b.DryRun(s.t.Context(), api.Change{Port: &request})), c.kind, c.text)
		}

		// A disabled link that is the last way, when a reboot has enabled it, stays up until there is another.
		s.must(s.Unlink("L2", 4))
		s.must(s.Reboot("S0"))
		s.wait()
		s.wantPort("H4", 1, "active")
		s.wantText(alarms(b), "port-not-disabled", "no other way to L2")
		s.must(s.Relink("L2", 4))
		s.wait()
		s.wantPort("S0", 3, "disabled")
		s.wantCalm(b)
	})
}

func TestAPortThatIsNotDisabledIsTakenBack(t *testing.T) {
	onSite(t, smallTree, nil, func(s *site, b *operate.Backend) {
		s.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "S0" && e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrPortInfo {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		s.wantRefusal(errOf(b.SetPort(s.t.Context(), api.PortRequest{Name: "S0:2", Action: api.Disable})), api.Unavailable, "taken back")
		s.wantRefusal(errOf(b.SetPort(s.t.Context(), api.PortRequest{Name: "S0:2", Action: api.Reset})), api.Unavailable, "is not reset")
		s.wait()
		s.wantPort("S0", 2, "active")
		s.wantCalm(b)
		if stored := s.stored(); len(stored.Disabled) > 0 {
			t.Errorf("still stored: %v", stored.Disabled)
		}
	})
}

func TestAPortThatSomethingElseDisabledIsListedAndEnabled(t *testing.T) {
	onSite(t, smallTree, nil, func(s *site, b *operate.Backend) {
		s.setPort(b, api.Disable, "L1:2")
		s.dir = t.TempDir()
		b = s.restart()
		if ports, err := b.DisabledPorts(); err != nil || len(ports) != 1 || ports[0].Disabled != nil || ports[0].State != "disabled" {
			t.Errorf("got %+v, %v", ports, err)
		}
		s.setPort(b, api.Enable, "L1:2")
		s.wait()
		s.wantPort("H3", 1, "active")
	})
}

func TestPortsThatEachSideOfASplitDisabledAreMerged(t *testing.T) {
	onBareSite(t, smallTree, nil, nil, func(s *site) {
		s.prepare = func(o *sm.Options) { folder := store.Dir(t.TempDir()); o.Store, o.Intents = folder, folder }
		left, right := s.manageOn("H0"), s.manageOn("H6")
		s.must(s.Unlink("L3", 3))
		s.must(s.Unlink("L3", 4))
		time.Sleep(time.Minute)
		s.setPort(left, api.Disable, "H3:1")
		if right.Manager.IsUnsure() {
			s.must(right.Settle(s.t.Context(), "stored"))
		}
		s.setPort(right, api.Disable, "H7:1")
		s.must(s.Relink("L3", 3))
		time.Sleep(time.Minute)
		s.must(s.Reboot("L1"))
		s.must(s.Reboot("L3"))
		time.Sleep(time.Minute)
		s.wantPort("L1", 2, "disabled")
		s.wantPort("L3", 2, "disabled")
		for _, b := range []*operate.Backend{left, right} {
			if stored := b.Manager.Intent(); len(stored.Disabled) != 2 {
				t.Errorf("the %s has %v", b.Status().State, stored.Disabled)
			}
		}
	})
}
