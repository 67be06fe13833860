package operate_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/sm"
	"weft/test/logbuffer"
)

const (
	planFile = "cabling_plan"
	rackPlan = "L1:1,H2\nL1:2,H3\nL1:3,S0:2\nL1:4,S1:2\n"
)

func planAlarms(b *operate.Backend) (texts []string) {
	for _, alarm := range b.Status().Alarms {
		if alarm.Code == "miscabled" || alarm.Code == "plan-file" {
			texts = append(texts, alarm.Code+": "+alarm.Text)
		}
	}
	return texts
}

func TestAMiscablingIsAnAlarmUntilItIsPutRight(t *testing.T) {
	onBareSite(t, "fattree:2x4", nil, map[string]string{planFile: rackPlan}, func(s *site) {
		var log logbuffer.Buffer
		s.prepare = func(o *sm.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) }
		b := s.manageOn("")
		events := news(b)
		s.must(s.Unlink("H2", 1))
		s.wait()
		if answer, err := b.Cabling(); len(answer.Findings) != 1 || planAlarms(b) != nil {
			s.t.Fatalf("a host that is off: %+v, %v, %q", answer, err, planAlarms(b))
		}
		const text = "L1:3 should go to S0:2, and has no link"
		s.must(s.Unlink("L1", 3))
		s.wait()
		s.wantText(strings.Join(planAlarms(b), "\n"), "miscabled: "+text)
		s.wantText(events(), "alarm: "+text)
		diagnosis, err := b.Diagnosis()
		s.must(err)
		s.wantText(fmt.Sprint(diagnosis), text)
		s.wantText(log.String(), text+`" code=miscabled`)
		s.must(s.Relink("L1", 3))
		s.wait()
		if s.wantText(events(), "cleared: no longer so: "+text); planAlarms(b) != nil {
			s.t.Errorf("%q", planAlarms(b))
		}
	})
}

func TestABrokenPlanStopsNothing(t *testing.T) {
	files := map[string]string{planFile: "L1:1,H2\nL1:1,H3\n"}
	onSite(t, "fattree:2x4", files, func(s *site, b *operate.Backend) {
		reload := func(plan string, want ...string) {
			s.t.Helper()
			if files[planFile] = plan; plan == "" {
				delete(files, planFile)
			}
			s.must(errOf(b.Reload(s.t.Context())))
			s.wait()
			if s.wantText(strings.Join(planAlarms(b), "\n"), want...); len(planAlarms(b)) != len(want) || !b.Status().Up {
				s.t.Errorf("%q", planAlarms(b))
			}
		}
		s.wantRefusal(errOf(b.Cabling()), api.Conflict, ":2: L1:1 goes to H3, but on line 1 to H2")
		reload(files[planFile], "plan-file: the cabling plan cannot be used")
		reload("L1:1,H3\nL1:2,H2\n", "are swapped: L1:1 should go to H3, and goes to H2; L1:2 should go to H2, and goes to H3")
		reload("L1:1,\"H3\n", "are swapped", "a quote is not closed")
		reload("a:1,b\n", "plan-file: none of the devices")
		reload(rackPlan)
		reload("L1:9,S0:9\n", "L1 has only 4 ports")
		reload("")
		s.wantRefusal(errOf(b.Cabling()), api.Conflict, "no cabling plan is given")
	})
}

func TestManyFindingsAreFewAlarms(t *testing.T) {
	onSite(t, "fattree:2x8", map[string]string{"": planFile + " fattree:2x8,speed=NDR,cut=60"}, func(s *site, b *operate.Backend) {
		answer, err := b.Cabling()
		s.must(err)
		if got := planAlarms(b); len(answer.Findings) <= 16 || len(got) != 16 || !strings.Contains(got[15], "findings in all") {
			s.t.Errorf("%d findings: %q", len(answer.Findings), got)
		}
	})
}

func TestAPlannedCableThatIsDisabledIsCalledSo(t *testing.T) {
	onSite(t, "fattree:2x4", map[string]string{planFile: rackPlan}, func(s *site, b *operate.Backend) {
		s.setPort(b, api.Disable, "L1:3")
		answer, err := b.Cabling()
		if s.must(err); len(answer.Findings) != 1 {
			s.t.Fatalf("got %+v", answer)
		}
		const text = "L1:3 should go to S0:2, and has no link, as it is disabled"
		s.wantText(answer.Findings[0].Text, text)
		s.wantText(answer.Findings[0].Cables[0].Text, text)
	})
}
