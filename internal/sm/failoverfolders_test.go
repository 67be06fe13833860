package sm_test

import (
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

// editFolder changes a host's intent.json, and not its history.
func (d *duo) editFolder(host string, edit func(intent.State) intent.State) {
	_, err := d.folders[host].UpdateIntent(d.t.Context(), edit)
	d.must(err)
}

func TestAStateThatVanishesUnderARunningManagerIsWrittenBack(t *testing.T) {
	for _, host := range []string{"H0", "H3"} {
		t.Run(host, func(t *testing.T) {
			simulateDuo(t, pair, site{}, func(d *duo) {
				d.add(d.first, 0x10, "H1", "H2")
				pass(time.Second)
				d.must(d.folders[host].SaveIntent(intent.State{}))
				d.must(d.folders[host].SaveHistory(intent.History{}))
				if host == "H0" {
					d.add(d.first, 0x11, "H0")
				}
				d.first.stop()
				pass(10 * time.Second)
				d.wantKeys("H1", 0x10)
				stored, _ := d.folders[host].LoadIntent(d.t.Context())
				if history, _ := d.folders[host].LoadHistory(); len(stored.Partitions[0x10].Members) != 2 || history.IsZero() {
					t.Errorf("the folder has %v, and a history: %v", stored, !history.IsZero())
				}
			})
		})
	}
}

// An edit, or a crash between the two writes, leaves a state that is not its history's.
func TestAnOlderCopyDoesNotReplaceAnEditedState(t *testing.T) {
	for name, lead := range map[string]time.Duration{"as the master": 0, "as a standby": 5 * time.Second} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, pair, site{}, func(d *duo) {
				d.add(d.first, 0x10, "H1", "H2")
				d.second.stop()
				pass(time.Second)
				d.remove(d.first, 0x10, "H1")
				d.first.stop()
				d.editFolder("H0", func(s intent.State) intent.State {
					s, _ = s.Add(0x11, intent.Partition{Members: map[ib.GUID]intent.Member{d.guid("H2"): {}}})
					return s
				})
				d.second = d.restart("H3")
				time.Sleep(lead)
				d.first = d.restart("H0")
				for range 2000 {
					pass(time.Millisecond)
					if d.wantKeys("H1"); t.Failed() {
						return
					}
				}
				pass(10 * time.Second)
				d.wantMaster("H0", "H3")
				d.wantKeys("H2", 0x10, 0x11)
				d.first.wantAlarms()
			})
		})
	}
}

func TestAStateWithoutItsHistoryGivesWayAlsoOnTheFirstMaster(t *testing.T) {
	for name, keepsHistory := range map[string]bool{"no history": false, "a later history": true} {
		t.Run(name, func(t *testing.T) {
			simulateDuo(t, pair, site{}, func(d *duo) {
				d.add(d.first, 0x10, "H1", "H2")
				old := d.first.Intent()
				d.remove(d.first, 0x10, "H1")
				d.second.stop()
				d.first.stop()
				if d.must(d.folders["H0"].SaveIntent(old)); !keepsHistory {
					d.must(d.folders["H0"].SaveHistory(intent.History{}))
				}
				d.first, d.second = d.restart("H0"), d.restart("H3")
				pass(10 * time.Second)
				d.wantMaster("H0", "H3")
				d.wantKeys("H1")
				d.wantKeys("H2", 0x10)
			})
		})
	}
}
