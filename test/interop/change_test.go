package interop_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"weft/internal/mad"
	"weft/test/judge"
	"weft/test/rig"
)

func TestSweepOfAnUnchangedFabricSetsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "torus:3x3x3,cut=10,absent=10"))
	host := s.On("")
	tap := host.Tap()
	manager := s.bringUp(host, "-s", "1")
	if _, sets := tap.Take(); sets[mad.AttrLinearTable] == 0 {
		t.Fatalf("the tap missed the bring-up: it saw Sets %v", sets)
	}
	quietUntil := func(attr mad.AttrID, count int) {
		t.Helper()
		manager.WaitUntil("sweeping", func() bool {
			gets, sets := tap.Take()
			if len(sets) > 0 {
				t.Fatalf("Sets by attribute: %#v\n%s", sets, manager.Tail())
			}
			count -= gets[attr]
			return count <= 0
		})
	}
	// SIGHUP asks for a full sweep, which asks every node who it is.
	for range 2 {
		manager.Signal(syscall.SIGHUP)
		quietUntil(mad.AttrNodeInfo, len(s.topology.Nodes))
	}
	// Even a light sweep asks each switch about changes. Once a third has begun, two are over.
	const switches = 27
	quietUntil(mad.AttrSwitchInfo, 2*switches+1)
	s.sound()
}

func TestRestartChangesNothing(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"fattree:3x6", "random:30x5,cut=10,shuffle"} {
		t.Run(shape, func(t *testing.T) {
			s := newSite(t, rig.Shape(t, shape))
			host := s.On("")
			tap := host.Tap()
			s.stop(s.bringUp(host))
			before := s.sound()
			tap.Take()
			restart := func() {
				t.Helper()
				s.stop(s.bringUp(host))
				after := s.sound()
				s.none(slices.Concat(judge.ChangedLIDs(before, after), judge.ChangedEntries(before, after)))
				if _, sets := tap.Take(); sets[mad.AttrLinearTable] > 0 {
					t.Errorf("%d table blocks were written again", sets[mad.AttrLinearTable])
				}
			}
			restart()
			// The ports themselves still know their LIDs.
			if err := os.Remove(filepath.Join(host.CacheDir, "guid2lid")); err != nil {
				t.Fatal(err)
			}
			restart()
		})
	}
}

// Tables that were repaired have a history, which a manager that only routed afresh would lose.
func TestRestartKeepsRepairedLFTs(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "fattree:2x8"))
	host := s.On("")
	manager := s.bringUp(host, "-s", "0")
	s.Console(`Unlink "L3"[5]`)
	s.repaired(manager, 1)
	s.stop(manager)
	before := s.read()
	s.none(before.Problems())
	s.stop(s.bringUp(host))
	after := s.read()
	s.none(slices.Concat(after.Problems(), judge.ChangedLIDs(before, after), judge.ChangedEntries(before, after)))
}

func TestLIDsOutliveAPowerCut(t *testing.T) {
	t.Parallel()
	path := rig.Shape(t, "fattree:2x8,shuffle")
	first, second := newSite(t, path), newSite(t, path)
	host := first.On("")
	first.stop(first.bringUp(host))
	// From another node, and with hosts missing, LIDs would be given out differently.
	second.Console(`Unlink "H1"[1]`)
	second.Console(`Unlink "H20"[1]`)
	other := second.On("H31")
	other.CacheDir = host.CacheDir
	after := second.repaired(second.bringUp(other), 2)
	second.none(judge.ChangedLIDs(first.sound(), after))
}

func TestTakingOverFromOpenSM(t *testing.T) {
	t.Parallel()
	for shape, isSound := range map[string]bool{"fattree:2x8": true, "torus:5x5x1": false} {
		t.Run(shape, func(t *testing.T) {
			s := newSite(t, rig.Shape(t, shape))
			host := s.On("")
			if err := host.OpenSM("-o").Wait(); err != nil {
				t.Fatal(err)
			}
			before := s.read()
			if problems := before.Problems(); isSound != (len(problems) == 0) {
				t.Fatalf("OpenSM left %q", problems)
			}
			s.bringUp(host)
			after := s.sound()
			s.none(judge.ChangedLIDs(before, after))
			if isSound {
				s.none(judge.ChangedEntries(before, after))
			}
		})
	}
}

// With -s 0 no timer sweeps, so only a trap can tell the manager.
func TestPulledCablesAreRepaired(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, shape, manager, cable string }{
		{"uplink", "fattree:2x8", "H0", `"L3"[5]`},
		{"the manager's own uplink", "fattree:2x8", "H0", `"L0"[5]`},
		{"host", "fattree:2x8", "H0", `"L3"[2]`},
		{"torus, managed from a switch", "torus:5x5x1", "T12", `"T6"[3]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, rig.Shape(t, c.shape))
			manager := s.bringUp(s.On(c.manager), "-s", "0")
			before := s.sound()
			for range 2 {
				s.Console("Unlink " + c.cable)
				s.none(judge.ChangedLIDs(before, s.repaired(manager, 1)))
				s.Console("ReLink " + c.cable)
				s.none(judge.ChangedLIDs(before, s.repaired(manager, 0)))
			}
		})
	}
}
