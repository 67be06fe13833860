package interop_test

import (
	"strings"
	"testing"

	"weft/test/judge"
)

func TestWeftTurnsOffAdaptiveRoutingOverOpenSMsTables(t *testing.T) {
	t.Parallel()
	for _, reading := range []string{"drops", "drops garbage", "keeps", "keeps garbage private"} {
		t.Run(reading, func(t *testing.T) {
			s := newWeftSimSite(t, "fattree:2x12")
			opensm, before := s.upUnderOpenSM("", "-R", "updn")
			s.stop(opensm)
			s.Console("Adaptive " + reading)
			if left := strings.Count(s.Console("Violations"), "adaptive-left-on"); left != 18 {
				t.Fatalf("it is on in %d switches", left)
			}
			manager := s.bringUp(s.On(""))
			s.none(judge.ChangedLIDs(before, s.sound()))
			if left := s.Console("Violations"); strings.Contains(left, "unfinished: ") || strings.Count(manager.Log(), "code=adaptive-") != 1 {
				t.Errorf("%s\n%s", left, manager.Log())
			}
		})
	}
}
