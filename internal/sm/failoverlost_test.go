package sm_test

import (
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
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

// The managers' files differ, so ports that disagree with the standby's state are no sign in themselves.
func TestAStandbyThatWasCutOffForAMomentGivesNoKeyBack(t *testing.T) {
	for name, ports := range map[string][]ib.PortNum{"its own cable": {1}, "its switch's uplinks": {3, 4}} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, triangle, site{}, func(d *duo) {
				d.second.stop()
				var err error
				d.config, _, err = d.loader(site{partitions: "Default=0x7fff: ALL=full;\nspare=0x30: ;"})()
				d.must(err)
				d.second = d.restart("H3")
				pass(5 * time.Second)
				d.add(d.first, 0x10, "H1", "H2")
				pass(time.Second)
				for _, port := range ports {
					d.must(d.Unlink("C", port))
				}
				pass(10 * time.Millisecond)
				d.remove(d.first, 0x10, "H1")
				d.first.stop()
				d.must(d.Relink("C", 0))
				d.second.awaitUp()
				pass(time.Minute)
				if d.wantKeys("H1"); !d.second.IsUnsure() {
					t.Errorf("the new master is sure:\n%s", d.second.logText())
				}
			})
		})
	}
}
