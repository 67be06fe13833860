package sm_test

import (
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
)

// The manager that merges is the one that then hands over.
func TestConflictsOutlastAHandoverAndARestart(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		d.add(d.first, 0x10, "H0")
		d.second.stop()
		pass(time.Second)
		d.add(d.first, 0x11, "H1")
		d.first.stop()
		d.second = d.restart("H3")
		d.second.awaitUp()
		d.must(d.second.Settle(d.t.Context(), false))
		// Another tenant gets the same key.
		d.add(d.second, 0x11, "H2")
		for range 2 {
			d.first.stop()
			d.first = d.restart("H0")
			pass(10 * time.Second)
			d.wantMaster("H0", "H3")
			d.first.wantLoggedOnce(fault.StateMerged, "partition 0x0011", "reach each other")
		}
		if log := d.second.logText(); !strings.Contains(log, `msg="took the changes of another manager" from="H0`) {
			t.Error(log)
		}
		d.must(d.first.Settle(d.t.Context(), false))
		pass(time.Second)
		d.first.wantAlarms()
		d.second.SetPriority(9)
		pass(5 * time.Second)
		d.second.wantAlarms()
	})
}
