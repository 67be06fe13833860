package interop_test

import (
	"regexp"
	"strings"
	"testing"

	"weft/test/rig"
)

func TestIbportstateSeesWhatWeftPortDoes(t *testing.T) {
	t.Parallel()
	for name, sim := range map[string]*rig.Sim{"ibsim": rig.Ibsim(t, rig.Shape(t, "fattree:2x4")), "weft sim": rig.WeftSim(t, "fattree:2x4")} {
		t.Run(name, func(t *testing.T) {
			host := sim.On("H0")
			host.Weft().WaitLog("SUBNET UP")
			says := func(want string, args ...string) {
				t.Helper()
				got := host.Command(args...)
				t.Log(got)
				if !strings.Contains(got, want) {
					t.Errorf("weft %v says\n%s\nwant %q", args, got, want)
				}
			}
			// Port 3 of L0 leads to S0, whose port 2 leads to L1.
			wantState := func(want string) {
				t.Helper()
				if got := host.Run("ibportstate", "-D", "0,1,3", "2"); !regexp.MustCompile(`PhysLinkState:\.+` + want).MatchString(got) {
					t.Fatalf("want %s, and ibportstate says\n%s", want, got)
				}
			}
			says("L1:3 loses its link to S0:2", "port", "disable", "L1:3", "--dry-run")
			wantState("LinkUp")
			says("is disabled, and its link to L1:3", "port", "disable", "L1:3", "--reason", "bad cable")
			wantState("Disabled")
			says("bad cable", "port")
			says("bad cable", "links", "--disabled")
			says("bad cable", "nodes", "L1")
			says("is active", "port", "enable", "L1:3")
			wantState("LinkUp")
			says("is active", "port", "reset", "S0:2")

			says("gain 0x0005 (full): H2:1, H3:1", "partitions", "add", "5", "H2", "H3", "--ipoib", "--mtu", "4k", "--rate", "SDR", "--dry-run")
			says("Created", "partitions", "set", "5", "H2", "H3", "--ipoib", "--mtu", "1k")
			says("Removed H2", "partitions", "set", "5", "H3", "H4", "--ipoib")
			says("lose 0x0005 (full): H3:1, H4:1", "partitions", "delete", "5", "--dry-run")
			says("Deleted", "partitions", "delete", "5")
			says("Routes: 0 of", "reload", "--dry-run")
		})
	}
}
