package interop_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/topofile/shape"
	"weft/test/judge"
	"weft/test/rig"
)

// doctor wants just the codes, and the exit status that goes with them.
func doctor(t *testing.T, host *rig.Host, codes ...string) api.Diagnosis {
	t.Helper()
	run := host.Measure("weft", "doctor", "--ibsim", "--json")
	var d api.Diagnosis
	if err := json.Unmarshal([]byte(run.Output()), &d); err != nil || run.Status != 2*min(len(codes), 1) ||
		!slices.EqualFunc(d.Findings, codes, func(f api.Finding, code string) bool { return f.Code == code }) {
		t.Fatalf("want %v, and got status %d (%v):\n%s", codes, run.Status, err, run.Output())
	}
	return d
}

func TestDoctorFindsTheCreditLoopOfOpenSMOnARing(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "torus:5x1x1,hosts=1"))
	s.On("H0").OpenSM().WaitLog("SUBNET UP")
	if !s.read().CanDeadlock(func(_, _ *judge.Port) ib.SL { return 0 }, func(_, _ *judge.Port, _ ib.SL) ib.VL { return 0 }) {
		t.Fatal("the judge finds no loop")
	}
	hops := doctor(t, s.On("H2"), "credit-loop").Findings[0].Details
	for i, hop := range hops {
		if len(hops) != 5 || hop.Ends[1].Node != hops[(i+1)%len(hops)].Ends[0].Node {
			t.Fatalf("this is not the ring: %v", hops)
		}
	}
}

func TestDoctorBesideOpenSMIsQuietUntilSomethingIsWrong(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "fattree:2x8"))
	host := s.On("H9")
	doctor(t, host, "no-master")
	opensm := s.On("H0").OpenSM("-R", "updn", "-a", rig.File(t, spineGUIDs(s)))
	opensm.WaitLog("SUBNET UP")
	if d := doctor(t, host); d.CountersRead == nil || slices.ContainsFunc(d.Unchecked, func(u api.Unchecked) bool { return u.Check != "history" && u.Check != "firmware" }) {
		t.Errorf("not all was checked: %+v", d)
	}
	s.Console(`PerformanceSet "L3"[6] PortCounters.SymbolErrorCounter=300`)
	s.Console(`Unlink "L5"[7]`)
	opensm.WaitUntil("routing again", func() bool { return strings.Count(opensm.Log(), "SUBNET UP") > 1 })
	doctor(t, host, "few-uplinks", "port-errors")
	run := host.Measure("weft", "doctor", "--ibsim")
	for _, text := range []string{"2 findings in 12 switches", "L5 has 3 uplinks where its peers have 4: no cable to S2", "from L3:6 to S1:4", "To do: "} {
		if run.Status != 2 || !strings.Contains(run.Output(), text) {
			t.Errorf("status %d, or no %q:\n%s", run.Status, text, run.Output())
		}
	}
}

// ibsim answers none of NVIDIA's own requests, and hands them to the manager on that node, which ends OpenSM.
func TestDoctorAuditsNVIDIAsSwitchesOnIbsimAndLeavesOpenSMAlive(t *testing.T) {
	t.Parallel()
	topology, err := shape.Load("torus:5x1x1,hosts=1")
	if err != nil {
		t.Fatal(err)
	}
	for i := range topology.Nodes {
		node := &topology.Nodes[i]
		if node.VendorID, node.DeviceID = 0x2c9, 0x101b; node.Type == ib.Switch {
			node.DeviceID = 0xd2f0
		}
	}
	var text strings.Builder
	if err := topology.Write(&text); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, rig.File(t, text.String()))
	s.On("H0").OpenSM().WaitLog("SUBNET UP")
	for range 2 {
		if d := doctor(t, s.On("H2"), "credit-loop"); !strings.Contains(fmt.Sprint(d.Unchecked), "5 switches did not say") {
			t.Error(d.Unchecked)
		}
	}
}

func spineGUIDs(s *site) (lines string) {
	for _, node := range s.topology.Nodes {
		if strings.HasPrefix(node.Description, "S") {
			lines += fmt.Sprintln(node.GUID)
		}
	}
	return lines
}

func TestDoctorAsksARunningMaster(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Shape(t, "fattree:2x8"))
	host := s.On("H0")
	manager := s.bringUp(host)
	doctor(t, host)
	s.Console(`Unlink "L3"`)
	manager.WaitUntil("missing the leaf", func() bool { return strings.Contains(host.Command("links", "--down"), "L3") })
	if f := doctor(t, host, "missing-switch").Findings[0]; f.Text != "switch L3 is missing, with 4 hosts" {
		t.Error(f)
	}
}
