package engine

import (
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/route/routetest"
)

func TestEnginesThatGiveUpYieldLoudly(t *testing.T) {
	g := routetest.Load(t, "torus:3x3x1", 0)
	for names, want := range map[string]string{"ftree,torus-2QoS": Auto, "ftree,updn,lash,minhop": "lash", "ftree,auto,lash": Auto} {
		result := mustRun(t, g, &Options{Engines: strings.Split(names, ",")})
		if result.Engine != want || result.Faults.Blocks() {
			t.Errorf("%s: %s routed, with %v", names, result.Engine, result.Faults)
		}
		wantFault(t, result.Faults, fault.EngineGaveUp, "ftree gives up: a fat tree has")
		wantFault(t, result.Faults, fault.EngineGaveUp, "falling back to "+want)
	}
	wantRefusal(t, g, options(t, "ftree,updn", nil), "root_guid_file; and no_fallback forbids")
}

func TestACreditLoopIsObeyedWithAnAlarm(t *testing.T) {
	const ring = "A-B B-C C-D D-E E-A "
	for hosts, words := range map[string]string{
		"A-a B-b C-c D-d E-e": "hosts make it by themselves",
		"A-a C-c":             "it needs traffic to or from switches",
	} {
		s := draw(t, ring+hosts)
		result := mustRun(t, s.Graph, &Options{Engines: []string{"minhop"}})
		wantFault(t, result.Faults, fault.CreditLoop, words, `"A" (0x0000000000000100) port 1 -> "B" (0x0000000000000101) port 2 -> "C"`)
		if result.Engine != "minhop" || result.Order != nil || result.Faults.Blocks() || result.Proof.Multicast().Verify(nil, nil) != nil {
			t.Errorf("%+v", result)
		}
	}
}

func TestNarrowTakesOnlyPortsThatWereRouted(t *testing.T) {
	const cables = "A-S B-S A-a B-b "
	whole := mustRun(t, draw(t, cables+"B-c").Graph, options(t, "ftree", nil))
	fewer := draw(t, cables+"B-c")
	fewer.Ends = slices.Delete(fewer.Ends, 4, 5)
	if narrowed, ok := whole.Narrow(fewer.Graph); !ok || !slices.Equal(narrowed.HostOrder, []int{3, 4}) {
		t.Errorf("%v, with the hosts %v", ok, narrowed.HostOrder)
	}
	moved := draw(t, cables+"B-c")
	moved.end("c").LID++
	for _, other := range []*sketch{moved, draw(t, cables+"B-c A-B")} {
		if _, ok := whole.Narrow(other.Graph); ok {
			t.Error("routes were kept for another graph")
		}
	}
}
