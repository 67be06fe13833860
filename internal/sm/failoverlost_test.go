package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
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

// giveSecondOtherFiles makes ports that disagree with the standby's state no sign in themselves.
func (d *duo) giveSecondOtherFiles(options string) {
	d.second.stop()
	var err error
	d.config, _, err = d.loader(site{options: options, partitions: "Default=0x7fff: ALL=full;\nspare=0x30: ;"})()
	d.must(err)
	d.second = d.restart("H3")
	pass(5 * time.Second)
}

// stopFirstOnceRelinked lets the master bring the uplinks of the standby's switch back into service, and no more.
func (d *duo) stopFirstOnceRelinked() {
	d.must(d.Relink("C", 0))
	for deadline := time.Now().Add(time.Second); d.port("C", 3).State != ib.StateActive || d.port("C", 4).State != ib.StateActive; pass(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("the links are not back:\n%s", d.first.logText())
		}
	}
	d.first.stop()
}

func TestAStandbyThatWasCutOffForAMomentGivesNoKeyBack(t *testing.T) {
	for name, test := range map[string]struct {
		// ports are those of the standby's switch, and host loses its key.
		ports                  []ib.PortNum
		host                   string
		otherFiles, outlivesIt bool
	}{
		"its own cable":                     {ports: []ib.PortNum{1}, host: "H1", otherFiles: true},
		"its switch's uplinks":              {ports: []ib.PortNum{3, 4}, host: "H1", otherFiles: true},
		"the master brings the links back":  {ports: []ib.PortNum{3, 4}, host: "H1", otherFiles: true, outlivesIt: true},
		"by the copy":                       {ports: []ib.PortNum{3, 4}, host: "H1"},
		"by the copy, to the master's host": {ports: []ib.PortNum{3, 4}, host: "H0"},
	} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, triangle, site{}, func(d *duo) {
				if test.otherFiles {
					d.giveSecondOtherFiles("")
				}
				d.add(d.first, 0x10, test.host, "H2")
				pass(3 * time.Second)
				for _, port := range test.ports {
					d.must(d.Unlink("C", port))
				}
				pass(10 * time.Millisecond)
				d.remove(d.first, 0x10, test.host)
				if test.outlivesIt {
					d.stopFirstOnceRelinked()
				} else {
					d.first.stop()
					d.must(d.Relink("C", 0))
				}
				d.second.awaitUp()
				pass(time.Minute)
				// A master that lives on may have passed the change on.
				if d.wantKeys(test.host); !d.second.IsUnsure() && !test.outlivesIt {
					d.t.Errorf("the new master is sure:\n%s", d.second.logText())
				}
			})
		})
	}
}

// No link goes down, so only the ports show what the standby has missed.
func TestAStandbyWithOtherFilesGivesNoKeyBackAfterPacketsWereLost(t *testing.T) {
	const options = "guest_host_guids <H1>\n"
	for name, loser := range map[string]guest{"nobody": {}, "a host": {"H2", 0}, "a guest": {"H1", 1}} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, triangle, site{options: options}, func(d *duo) {
				d.giveSecondOtherFiles(options)
				d.virtualize(sim.Virtualization{Enabled: true}, "H1")
				d.first.RequestSweep()
				members := map[guest]ib.GUID{{"H2", 0}: d.guid("H2"), d.up(guest{"H1", 1}, red1, false): red1}
				for _, guid := range members {
					d.addMember(0x10, guid, intent.Member{Full: true})
				}
				pass(time.Minute)
				d.Intercept(func(e sim.Exchange) sim.Verdict {
					if e.SMP.Attr == mad.AttrSMInfo {
						return sim.DropRequest
					}
					return sim.Deliver
				})
				guid, isLost := members[loser]
				if isLost {
					d.must(d.first.Revoke(d.t.Context(), func(s intent.State) (intent.State, error) { return s.Remove(0x10, []ib.GUID{guid}), nil }, anyhow))
				}
				d.first.stop()
				d.Intercept(nil)
				d.second.awaitUp()
				pass(time.Minute)
				for g := range members {
					if keys := d.guestKeys(g); slices.Contains(keys, 0x8010) == (g == loser) || d.second.IsUnsure() != isLost {
						d.t.Errorf("%v has %v:\n%s", g, keys, d.second.logText())
					}
				}
			})
		})
	}
}
