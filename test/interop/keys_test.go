package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weft/test/rig"
)

func lockedWith(t *testing.T, key string) string {
	t.Helper()
	return rig.File(t, fmt.Sprintf("m_key %s\nm_key_protection_level 2\nm_key_lease_period 600\n", key))
}

// wantKey asks the manager's own port, a leaf, a spine and a far host, the last also by its LID.
func wantKey(t *testing.T, host *rig.Host, key string, refused ...string) {
	t.Helper()
	var lid string
	for route, port := range keyRoutes {
		got := dottedFields(host.Run("smpquery", "-y", key, "-K", "-D", "portinfo", route, port))
		if got["Mkey"] != key || got["ProtectBits"] != "2" || got["MkeyLeasePeriod"] != "600" || got["LinkState"] != "Active" {
			t.Errorf("%s, with key %s: %v", route, key, got)
		}
		if len(route) > len("0,1,3") {
			lid = got["Lid"]
		}
		for _, wrong := range refused {
			if output, err := host.Try("smpquery", "-y", wrong, "-D", "portinfo", route, port); err == nil {
				t.Errorf("%s answers to key %s:\n%s", route, wrong, output)
			}
		}
	}
	host.Run("smpquery", "-y", key, "nodeinfo", lid)
}

func TestLockedFabricPassesBetweenOpenSMAndWeft(t *testing.T) {
	t.Parallel()
	const first, second, third = "0x00000000005ec2e1", "0xf0000000005ec2e2", "0x00000000005ec2e3"
	s := newWeftSimSite(t, "fattree:2x4")
	host := s.On("H0")
	underOpenSM := func(key string) {
		opensm := host.OpenSM("-F", lockedWith(t, key), "--once")
		if err := opensm.Wait(); err != nil || !strings.Contains(opensm.Log(), "SUBNET UP") {
			t.Fatalf("OpenSM: %v\n%s", err, opensm.Tail())
		}
	}
	underOpenSM(first)
	// A port that refused a key here would repeat its trap until weft logged it.
	wantKey(t, host, first)

	manager := s.bringUp(host, "-F", lockedWith(t, second))
	s.stop(manager)
	// Had an earlier sweep done the work, the one that ended in SUBNET UP would have had nothing to set.
	if log := manager.Log(); regexp.MustCompile(`5ec2e|locked-port|silent-peer|bad-key|set-failed|sets=0`).MatchString(log) {
		t.Errorf("weft's log:\n%s", log)
	}
	wantKey(t, host, second, first, "0")

	// This is the file as weft leaves it if it is killed just before it sets another key.
	path := filepath.Join(host.CacheDir, "guid2mkey")
	stored, err := os.ReadFile(path)
	if err != nil || strings.Count(string(stored), second+"\n") != len(s.topology.Nodes) {
		t.Fatalf("guid2mkey: %v\n%s", err, stored)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(stored), second, second+" "+first)), 0o600); err != nil {
		t.Fatal(err)
	}
	underOpenSM(third)
	wantKey(t, host, third, second, "0")

	// Without m_key, weft unlocks only a key of its own.
	manager = s.bringUp(host)
	manager.WaitLog("key-kept")
	s.stop(manager)
	wantKey(t, host, third, second, "0")
	s.stop(s.bringUp(host, "-F", lockedWith(t, third)))
	s.stop(s.bringUp(host))
	s.sound()
}
