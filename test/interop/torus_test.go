package interop_test

import (
	"strings"
	"testing"

	"weft/internal/cli/offline"
	"weft/internal/dump"
	"weft/internal/route/torus/torustest"
	"weft/test/rig"
)

func TestIbdmchkAcceptsTorus2QoS(t *testing.T) {
	type cell = torustest.Cell
	for name, built := range map[string]torustest.Torus{
		"intact":                {Radix: [3]int{5, 4, 3}},
		"a switch and cables":   {Radix: [3]int{5, 4, 5}, Failed: []cell{{2, 2, 2}}, Cuts: []torustest.Cut{{From: cell{1, 3, 2}}, {From: cell{3, 2, 2}, Dim: 1}}},
		"two switches along z":  {Radix: [3]int{3, 5, 5}, Failed: []cell{{1, 2, 4}, {1, 2, 0}}},
		"two switches across x": {Radix: [3]int{6, 6, 1}, Failed: []cell{{3, 1}, {4, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			built.Hosts, built.Parallel, built.Shuffle = 1, 1, 5
			var topology strings.Builder
			if err := built.Topology().Write(&topology); err != nil {
				t.Fatal(err)
			}
			dir, config := t.TempDir(), rig.File(t, built.Config(cell{}))
			_, status := routeOffline(t, rig.File(t, topology.String()), "-R", "torus-2QoS,no_fallback", "--torus_config", config, "--dump", dir)
			if status != offline.Sound {
				t.Fatalf("exit status %d", status)
			}
			wantIbdmchkContent(t, dir, "-a", "-c", string(dump.PathSLs), "-d", string(dump.SLToVL))
			if output := ibdmchk(t, dir, "-a"); !strings.Contains(output, "credit loops in routing") {
				t.Errorf("the routes need no VLs, so this proves nothing:\n%s", output)
			}
		})
	}
}
