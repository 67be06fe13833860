package operate_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/api/show"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/watch"
	"weft/test/logbuffer"
)

// remembering has the leaves L0 to L3, with two hosts each from H0 on, and the spines S0 and S1.
func remembering(t *testing.T, options string, test func(*site, *operate.Backend, *logbuffer.Buffer)) {
	t.Helper()
	onBareSite(t, "fattree:2x4", nil, map[string]string{"": options}, func(s *site) {
		log := new(logbuffer.Buffer)
		s.history = filepath.Join(s.dir, "history")
		s.prepare = func(o *sm.Options) {
			o.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		}
		test(s, s.manageOn("H0"), log)
	})
}

func (s *site) events(b *operate.Backend, filter api.EventFilter) []api.Event {
	s.t.Helper()
	page, err := b.Events(filter)
	s.must(err)
	return page.Events
}

// wantEvents has " | " between the texts.
func (s *site) wantEvents(b *operate.Backend, filter api.EventFilter, want string) {
	s.t.Helper()
	var texts []string
	for _, e := range s.events(b, filter) {
		texts = append(texts, e.Text)
	}
	if got := strings.Join(texts, " | "); got != want {
		s.t.Errorf("the events for %+v are %q, want %q", filter, got, want)
	}
}

// wantMissed takes the missing nodes, the count of links that are down, and the alarms.
func (s *site) wantMissed(b *operate.Backend, want string) {
	s.t.Helper()
	nodes, err := b.Missing("")
	s.must(err)
	links, err := b.Links(api.LinkFilter{Down: true})
	s.must(err)
	got := ""
	for _, node := range nodes {
		got += node.Name + " "
	}
	got += fmt.Sprint(len(links))
	for _, alarm := range b.Status().Alarms {
		if strings.HasPrefix(alarm.Code, "missing") {
			got += " | " + alarm.Code + ": " + alarm.Text
		}
	}
	if got != want {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func (s *site) then(errs ...error) {
	s.t.Helper()
	for _, err := range errs {
		s.must(err)
	}
	s.wait()
}

const leafLost = "L3 H6 H7 4 | missing-switch: L3 lost, with 2 hosts"

func TestALostLeafIsOneWarningAndIsMissedOverARestart(t *testing.T) {
	remembering(t, "", func(s *site, b *operate.Backend, log *logbuffer.Buffer) {
		s.then(s.Unlink("L3", 0))
		s.wantEvents(b, api.EventFilter{Warnings: true}, "L3 lost, with 2 hosts")
		if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `msg="L3 lost, with 2 hosts" code=missing-switch`) {
			t.Errorf("the warnings in the log are:\n%s", got)
		}
		s.wantMissed(b, leafLost)
		before := s.events(b, api.EventFilter{Limit: 1})[0].ID

		b = s.restart()
		s.wantMissed(b, leafLost)
		if first := s.events(b, api.EventFilter{After: before})[0]; first.ID != before+1 {
			t.Errorf("after %d comes %+v", before, first)
		}
		d, err := b.Diagnosis()
		if s.must(err); len(d.Findings) != 1 || d.Findings[0].Code != string(fault.MissingSwitch) {
			t.Errorf("the doctor finds %+v", d.Findings)
		}

		s.then(s.Relink("L3", 0))
		s.wantMissed(b, "0")
		for _, name := range []string{"H7", "H[6-7]", "L3", "S0:4", s.node("H6").NodeInfo.NodeGUID.String()} {
			s.wantEvents(b, api.EventFilter{Node: name}, "L3 lost, with 2 hosts | L3 is back, with 2 hosts")
		}
		s.wantEvents(b, api.EventFilter{Node: "S0:1"}, "")
		s.wantEvents(b, api.EventFilter{Node: "L3", Since: time.Now().Add(-4 * time.Second)}, "L3 is back, with 2 hosts")
		s.wantRefusal(errOf(b.Events(api.EventFilter{Node: "L9"})), api.NotFound, "L9")
	})
}

func TestWhatGoesWhileNoManagerRunsIsMissedUntilItIsForgotten(t *testing.T) {
	remembering(t, "", func(s *site, _ *operate.Backend, log *logbuffer.Buffer) {
		s.stop()
		s.then(s.Unlink("L3", 0), s.Unlink("H2", 0), s.Unlink("L2", 3))
		b := s.manageOn("H0")
		const cable = " | missing-cable: the link between L2 port 3 and S0 port 3 is down"
		s.wantMissed(b, "L3 H2 H6 H7 6 | missing-switch: L3 lost, with 2 hosts"+cable)
		s.wantText(log.String(), "the link between L2 port 3 and S0 port 3 is down")
		s.wantRefusal(errOf(b.Forget("L0")), api.NotFound, "nothing is missing")
		if forgotten, err := b.Forget("L3"); err != nil || len(forgotten.Nodes) != 3 || len(forgotten.Links) != 4 {
			t.Errorf("%+v, %v", forgotten, err)
		}
		b = s.restart()
		s.wantMissed(b, "H2 2"+cable)
		s.wantEvents(b, api.EventFilter{Node: "h6", Warnings: true}, "L3 lost, with 2 hosts")
		s.must(errOf(b.Forget("S0:3")))
		s.wantMissed(b, "H2 1")
		s.must(errOf(b.Forget("")))
		s.wantMissed(b, "0")
	})
}

func TestWhatIsDrainedIsExpectedToGo(t *testing.T) {
	remembering(t, "", func(s *site, b *operate.Backend, _ *logbuffer.Buffer) {
		s.must(errOf(b.Drain(s.t.Context(), "S1", "")))
		s.then(s.Unlink("S1", 1))
		s.then(s.Unlink("S1", 0))
		s.wantMissed(b, "S1 4")
		s.wantEvents(b, api.EventFilter{Warnings: true}, "")
		s.must(errOf(b.Undrain(s.t.Context(), "S1")))
		s.wantMissed(b, "S1 4 | missing-switch: S1 lost")
	})
}

func TestAReplacementTakesThePlaceOfWhatWasMissed(t *testing.T) {
	remembering(t, "", func(s *site, b *operate.Backend, _ *logbuffer.Buffer) {
		s.then(s.Unlink("L3", 0))
		s.then(s.SetNodeGUID("L3", 0x7700), s.Relink("L3", 1), s.Relink("L3", 3))
		s.wantMissed(b, "H7 2 | missing-cable: the link between L3 port 4 and S1 port 4 is down")
		s.wantText(fmt.Sprint(s.events(b, api.EventFilter{Node: "0x7700"})), "L3 has joined the fabric, with 1 host, in place of L3 (0x")
		s.then(s.Relink("L3", 2), s.Relink("L3", 4))
		for i := range ib.GUID(3) {
			s.then(s.SetNodeGUID("H1", 0x8800+i*16), s.Relink("H1", 0))
			s.then(s.Unlink("H1", 0))
		}
		s.wantMissed(b, "H1 1")
	})
}

func TestALinkKeepsItsRecord(t *testing.T) {
	remembering(t, "perfmgr TRUE\nperfmgr_sweep_time_s 5", func(s *site, b *operate.Backend, _ *logbuffer.Buffer) {
		began := time.Now()
		s.then(s.Unlink("L3", 0), s.Unlink("L1", 3))
		s.then(s.Relink("L3", 0), s.Relink("L1", 3))
		s.wait()
		later := time.Now()
		s.then(errOf(s.SetCounter("H4", 1, "PortCounters", "SymbolErrorCounter", 40)), b.ReadCounters(s.t.Context(), "", false))
		b = s.restart()
		for since, want := range map[time.Time]string{began: "L1:3 1 0;L2:1 0 40;", later: "L2:1 0 40;", time.Now(): ""} {
			links, err := b.Links(api.LinkFilter{Since: since})
			s.must(err)
			got := ""
			for _, l := range links {
				got += fmt.Sprintf("%s:%d %d %d;", l.A.Name, l.A.Port, l.Record.Losses, l.Record.Errors)
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestTheHistoryFollowsTheMaster(t *testing.T) {
	remembering(t, "sm_priority 9\nsminfo_polling_timeout 1000", func(s *site, first *operate.Backend, _ *logbuffer.Buffer) {
		stopFirst, firstHistory := s.stop, s.history
		s.then(s.Unlink("L3", 0))
		s.files[""], s.history = "sminfo_polling_timeout 1000", s.t.TempDir()
		s.prepare = func(o *sm.Options) {
			o.Intents, o.Observing = store.Dir(s.t.TempDir()), &watch.Rules{Budget: watch.DefaultBudget}
		}
		second := s.manageOn("H2")
		s.then(s.Unlink("L2", 3))
		const cable = "the link between L2 port 3 and S0 port 3 is down"
		s.wantMissed(second, "L3 H6 H7 5 | missing-switch: L3 lost, with 2 hosts | missing-cable: "+cable)
		s.wantRefusal(errOf(second.Forget("L3")), api.NotMaster, "H0")
		if a, b := s.events(first, api.EventFilter{Node: "L2"}), s.events(second, api.EventFilter{Node: "L2"}); len(a) != 1 || len(b) != 1 || a[0].ID != b[0].ID {
			t.Errorf("the master has %+v, and the standby %+v", a, b)
		}

		// The standby gets no copy of this last event.
		s.must(s.Unlink("H0", 0))
		s.wait()
		seen := s.events(first, api.EventFilter{Limit: 1})[0].ID
		stopFirst()
		s.wait()
		s.wait()
		s.wantMissed(second, "L3 H0 H6 H7 6 | missing-switch: L3 lost, with 2 hosts | missing-cable: "+cable)
		s.wantEvents(second, api.EventFilter{After: seen, Node: "H0"}, "H0 has left the fabric: the link between L0 port 1 and H0 port 1 is down")
		if links, err := second.Links(api.LinkFilter{Node: "L2", Since: time.Now().Add(-time.Hour)}); err != nil || len(links) != 1 || links[0].Record.Losses != 1 {
			t.Errorf("%+v, %v", links, err)
		}

		s.must(errOf(second.Forget("L2:3")))
		s.must(s.Relink("H0", 0))
		s.files[""], s.history = "sm_priority 9", firstHistory
		first = s.manageOn("H0")
		if s.wait(); first.Status().State != "master" {
			t.Fatal(first.Status())
		}
		s.wantMissed(first, leafLost)
		s.wantEvents(first, api.EventFilter{Node: "L2"}, cable+" | the link between L2 port 3 and S0 port 3 is forgotten")
	})
}

func TestAHistoryThatIsCutOrCannotBeWrittenIsAnAlarmAndRoutingGoesOn(t *testing.T) {
	remembering(t, "", func(s *site, _ *operate.Backend, _ *logbuffer.Buffer) {
		s.then(s.Unlink("L3", 0))
		s.stop()
		names, err := filepath.Glob(filepath.Join(s.history, "*"))
		s.must(err)
		for _, name := range names {
			info, err := os.Stat(name)
			s.must(err)
			s.must(os.Truncate(name, info.Size()-20))
		}
		b := s.manageOn("H0")
		s.wantText(alarms(b), "history-file", "is cut short")
		s.wantMissed(b, leafLost)
		s.wantEvents(b, api.EventFilter{Node: "L3"}, "L3 lost, with 2 hosts")

		s.must(os.RemoveAll(s.history))
		s.must(os.WriteFile(s.history, nil, 0o600))
		s.then(s.Relink("L3", 0))
		s.wantText(alarms(b), "the history cannot be stored")
		if path, err := b.Path("H0", "H7", 0); err != nil || !path.Reachable {
			t.Errorf("%+v, %v", path, err)
		}
		s.then(os.Remove(s.history))
		if s.wait(); strings.Contains(alarms(b), "cannot be stored") {
			t.Error(alarms(b))
		}
		s.wantEvents(s.restart(), api.EventFilter{Node: "L3"}, "L3 is back, with 2 hosts")
	})
}

func TestALinkThatTrainsAfterItIsEnabledIsNoAlarm(t *testing.T) {
	onCustomSite(t, "fattree:2x4", nil, nil, func(p *sim.Profile) { p.RetrainTime = 20 * time.Second }, func(s *site) {
		log := new(logbuffer.Buffer)
		s.prepare = func(o *sm.Options) { o.Log = slog.New(slog.NewTextHandler(log, nil)) }
		b := s.manageOn("H0")
		time.Sleep(time.Minute)
		s.setPort(b, api.Disable, "L2:3")
		time.Sleep(2 * time.Minute)
		if s.setPort(b, api.Enable, "L2:3"); strings.Contains(log.String(), "missing-cable") {
			t.Errorf("the log has:\n%s", log)
		}

		// One that does not come up is missed after a minute.
		s.setPort(b, api.Disable, "L2:3")
		s.then(s.Unlink("L2", 3))
		s.setPort(b, api.Enable, "L2:3")
		s.wait()
		s.wantMissed(b, "1 | missing-cable: the link between L2 port 3 and S0 port 3 is down")
	})
}

func TestAHostThatIsDisabledIsListedSo(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		s.setPort(b, api.Disable, "H5:1")
		nodes, err := b.Missing("")
		s.must(err)
		s.wantText(shown(show.Missing, nodes), "H5", "disabled")
		s.wantText(shown(show.Top, s.top(b, api.TopFilter{Hosts: "H5"})), "0 links of 1 host, by wait; there is nothing to measure.")
	})
}

func TestAManagerThatReturnsDoesNotTellOfALossAgain(t *testing.T) {
	remembering(t, "sminfo_polling_timeout 1000", func(s *site, _ *operate.Backend, _ *logbuffer.Buffer) {
		s.history = t.TempDir()
		s.prepare = func(o *sm.Options) {
			o.Intents, o.Observing = store.Dir(s.t.TempDir()), &watch.Rules{Budget: watch.DefaultBudget}
		}
		s.manageOn("H2")
		s.stop()
		s.then(s.Unlink("L3", 0))
		// The master hears of it late, and until then refuses it the copy.
		deafUntil := time.Now().Add(2 * time.Second)
		s.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H2" && e.SMP.Attr == mad.AttrSMInfo && time.Now().Before(deafUntil) {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		second := s.manageOn("H2")
		time.Sleep(time.Minute)
		s.wantEvents(second, api.EventFilter{Node: "L3"}, "L3 lost, with 2 hosts")
	})
}
