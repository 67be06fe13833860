package sm_test

import (
	"testing"
	"time"

	"weft/internal/fault"
)

func TestAnAwaitedManagerThatReturnsWithoutItsStateSettlesNothing(t *testing.T) {
	for name, lead := range map[string]time.Duration{"as a standby": time.Minute, "as the master": 0} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, pair, site{}, func(d *duo) {
				d.add(d.first, 0x10, "H1", "H2")
				d.second.stop()
				pass(time.Second)
				d.remove(d.first, 0x10, "H1")
				d.first.stop()
				d.folders["H0"] = &memoryStore{}
				d.second = d.restart("H3")
				if pass(time.Minute); lead == 0 {
					d.second.stop()
					d.second = d.restart("H3")
				}
				d.first = d.restart("H0")
				pass(time.Minute)
				d.wantMaster("H0", "H3")
				d.wantKeys("H1")
				d.first.wantAlarms(fault.StateUnsure)
				d.first.wantLoggedOnce(fault.StateUnsure, "without its state")
				d.must(d.first.Settle(d.t.Context(), true))
				pass(time.Second)
				d.wantKeys("H1")
				d.wantKeys("H2", 0x10)
				d.first.wantAlarms()
			})
		})
	}
}
