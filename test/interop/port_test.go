package interop_test

import (
	"regexp"
	"strings"
	"testing"

	"weft/test/rig"
)

func says(t *testing.T, host *rig.Host, want string, args ...string) {
	t.Helper()
	if got := host.Command(args...); !strings.Contains(got, want) {
		t.Errorf("weft %v says\n%s\nwant %q", args, got, want)
	}
}

// wantPhysState asks about port 2 of S0, which leads to L1.
func wantPhysState(t *testing.T, host *rig.Host, want string) {
	t.Helper()
	if got := host.Run("ibportstate", "-D", "0,1,3", "2"); !regexp.MustCompile(`PhysLinkState:\.+` + want).MatchString(got) {
		t.Fatalf("want %s, and ibportstate says\n%s", want, got)
	}
}

// ibsim keeps the physical state that is written, and never trains a link for it. So it can judge only this half.
func TestIbportstateSeesADisabledPortOnIbsim(t *testing.T) {
	t.Parallel()
	host := rig.Ibsim(t, rig.Shape(t, "fattree:2x4")).On("H0")
	host.Weft().WaitLog("SUBNET UP")
	says(t, host, "L1:3 loses its link to S0:2", "port", "disable", "L1:3", "--dry-run")
	wantPhysState(t, host, "LinkUp")
	says(t, host, "is disabled, and its link to L1:3", "port", "disable", "L1:3", "--reason", "bad cable")
	wantPhysState(t, host, "Disabled")
	for _, question := range [][]string{{"port"}, {"links", "--disabled"}, {"nodes", "L1"}} {
		says(t, host, "bad cable", question...)
	}
}

func TestCommandsThatAct(t *testing.T) {
	t.Parallel()
	host := rig.WeftSim(t, "fattree:2x4").On("H0")
	host.Weft().WaitLog("SUBNET UP")
	says(t, host, "is disabled", "port", "disable", "L1:3")
	wantPhysState(t, host, "Disabled")
	says(t, host, "L1:3 gains its link to S0:2", "port", "enable", "L1:3", "--dry-run")
	says(t, host, "is active", "port", "enable", "L1:3")
	wantPhysState(t, host, "LinkUp")
	says(t, host, "meanwhile", "port", "reset", "S0:2", "--dry-run")
	says(t, host, "is active", "port", "reset", "S0:2")

	says(t, host, "gain 0x0005 (full): H2:1, H3:1", "partitions", "add", "5", "H2", "H3", "--ipoib", "--mtu", "4k", "--rate", "EDR", "--dry-run")
	says(t, host, "Created", "partitions", "set", "5", "H2", "H3", "--ipoib", "--mtu", "1k")
	says(t, host, "1024 bytes and 100 Gb/s", "partitions", "add", "5", "--rate", "EDR")
	says(t, host, "Removed H2", "partitions", "set", "5", "H3", "H4", "--ipoib")
	says(t, host, "lose 0x0005 (full): H3:1, H4:1", "partitions", "delete", "5", "--dry-run")
	says(t, host, "Deleted", "partitions", "delete", "5")
	says(t, host, "Routes: 0 of", "reload", "--dry-run")
}
