package dryrun_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/cli/dryrun"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/store"
	"weft/internal/subnet"
	"weft/test/expect"
)

func TestAnUnsureManagerLeavesAHostNoKeyOfTheGuestsThatItTurnsOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "fattree:2x4", sim.Options{})
		s.virtualize("H2", sim.VPort{Index: 1, GUID: 0xf1})
		master, stopMaster := s.start("H1", s.load("sm_priority 5"), store.Folders{State: store.Dir(t.TempDir()), Mirror: store.Dir(t.TempDir())})
		_, stopStandby := s.start("", s.load(""), s.folders)
		stopStandby()
		time.Sleep(time.Second)
		expect.NoError(t, master.Change(t.Context(), func(stored intent.State) (intent.State, error) {
			return stored.Add(0x10, intent.Partition{Members: map[ib.GUID]intent.Member{0xf1: {Full: true}}})
		}, func(*subnet.View) error { return nil }))
		stopMaster()

		next := s.load("virt_enabled 1")
		foretold := predicted(s.dryRun(dryrun.Options{Config: next}))[string(dryrun.PKeys)]
		manager, stop := s.start("", next, s.folders)
		defer stop()
		host, _ := s.InspectNode("H2")
		if keys := host.Ports[1].PKeys; !manager.IsUnsure() || !slices.Equal(keys, []ib.PKey{0xffff}) || !slices.Contains(foretold, "H2:1 [0xffff]") {
			t.Errorf("unsure: %v; H2 has %v, and the dry run said %q", manager.IsUnsure(), keys, foretold)
		}
	})
}
