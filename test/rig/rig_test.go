package rig_test

import (
	"strings"
	"testing"

	"weft/internal/mad"
	"weft/test/rig"
)

func TestOpenSMAndToolsOnIbsim(t *testing.T) {
	sim := rig.Ibsim(t, rig.Shape(t, "fattree:2x4"))
	manager := sim.On("").OpenSM()
	manager.WaitLog("SUBNET UP")
	host := sim.On("H3")
	if got := host.Run("smpquery", "-D", "nodedesc", "0"); !strings.Contains(got, "..H3\n") {
		t.Errorf("attached to %s", got)
	}
	if got := sim.Console(`Dump "L1"`); !strings.Contains(got, `Switch 4 "L1"`) || strings.Contains(got, "sync") {
		t.Errorf("the console replied %s", got)
	}
	sim.Console(`Unlink "H3"[1]`)
	if got, err := host.Try("smpquery", "-D", "nodedesc", "0,1"); err == nil {
		t.Errorf("a pulled cable carried %s", got)
	}
}

func TestTapCounts(t *testing.T) {
	host := rig.Ibsim(t, rig.Shape(t, "fattree:2x4")).On("")
	tap := host.Tap()
	host.Run("smpquery", "-D", "nodedesc", "0,1")
	if gets, sets := tap.Take(); gets[mad.AttrNodeDescription] != 1 || len(sets) != 0 {
		t.Errorf("smpquery sent Gets %v and Sets %v", gets, sets)
	}
	host.Run("ibportstate", "-D", "0,1", "2", "disable")
	if gets, sets := tap.Take(); gets[mad.AttrNodeDescription] != 0 || sets[mad.AttrPortInfo] != 1 {
		t.Errorf("ibportstate sent Gets %v and Sets %v", gets, sets)
	}
}

// verdict records what Need does to a test.
type verdict struct {
	testing.TB
	first string
}

func (v *verdict) record(what string) {
	if v.first == "" {
		v.first = what
	}
}

func (v *verdict) Fatalf(string, ...any) { v.record("fail") }
func (v *verdict) Skipf(string, ...any)  { v.record("skip") }

func TestMissingProgram(t *testing.T) {
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		if rig.Need(v, "sh", "no-such-program"); v.first != want {
			t.Errorf("CI=%s: got %q, want %s", ci, v.first, want)
		}
	}
}
