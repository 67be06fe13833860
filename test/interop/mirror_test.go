package interop_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weft/test/expect"
	"weft/test/rig"
)

// Red Hat's opensm package deletes /var/cache/opensm when it is upgraded or removed.
func TestNothingIsLostWithOpenSMsFolder(t *testing.T) {
	t.Parallel()
	const first, second, third, fourth = "0x00000000005ec2e1", "0x00000000005ec2e2", "0x00000000005ec2e3", "0x00000000005ec2e4"
	s := newWeftSimSite(t, "fattree:2x4")
	host := s.On("H0")
	deleteFolder := func() { expect.NoError(t, os.RemoveAll(host.CacheDir)) }
	// Each manager is configured with a new key, so only the stored ones let it in.
	underWeft := func(key, stale string) *rig.Process {
		t.Helper()
		manager := s.bringUp(host, "-F", lockedWith(t, key), "-x")
		if log := manager.Log(); regexp.MustCompile(`locked-port|state-file|lid-changed`).MatchString(log) {
			t.Errorf("weft's log:\n%s", log)
		}
		wantKey(t, host, key, stale, "0")
		return manager
	}
	wantIntent := func() {
		t.Helper()
		if got := host.Command("partitions") + host.Command("drain"); !strings.Contains(got, "tenant") || !strings.Contains(got, "S0") {
			t.Errorf("the partitions and drains:\n%s", got)
		}
	}
	storedLIDs := func() string { return mustRead(t, filepath.Join(host.CacheDir, "guid2lid")) }

	// The site starts with everything in OpenSM's folder, and a LID kept for a port that is away.
	const away = "0x0002c903000fff01 0x0100 0x0100\n"
	expect.NoError(t, os.WriteFile(filepath.Join(host.CacheDir, "guid2lid"), []byte(away), 0o644))
	manager := underWeft(first, second)
	host.Command("partitions", "add", "5", "H1", "--name", "tenant")
	host.Command("drain", "S0")
	s.stop(manager)
	lids := storedLIDs()

	host.StateDir = t.TempDir()
	manager = underWeft(first, second)
	deleteFolder()
	wantIntent()
	manager.WaitUntil("linking its socket in OpenSM's folder again", func() bool {
		links, _ := filepath.Glob(filepath.Join(host.CacheDir, "weft-*.sock"))
		return len(links) == 1 && host.Command("status", "--socket", links[0]) != ""
	})
	wantIntent()
	manager.Kill()
	deleteFolder()

	manager = underWeft(second, first)
	wantIntent()
	s.stop(manager)
	if got := storedLIDs(); got != lids || !strings.Contains(got, away) {
		t.Errorf("guid2lid was\n%s\nand is\n%s", lids, got)
	}

	// The site goes back just after a deletion, and OpenSM changes the key and a LID.
	manager = underWeft(second, first)
	deleteFolder()
	s.stop(manager)
	renumbered := regexp.MustCompile(`0x0003 0x0003`).ReplaceAllString(storedLIDs(), "0x0200 0x0200")
	expect.NoError(t, os.WriteFile(filepath.Join(host.CacheDir, "guid2lid"), []byte(renumbered), 0o644))
	opensm := host.OpenSM("-F", lockedWith(t, third), "--once", "-x")
	if err := opensm.Wait(); err != nil || !strings.Contains(opensm.Log(), "SUBNET UP") {
		t.Fatalf("OpenSM: %v\n%s", err, opensm.Tail())
	}
	wantKey(t, host, third, second, "0")
	host.Run("smpquery", "-y", third, "nodeinfo", "512")

	manager = underWeft(fourth, third)
	wantIntent()
	host.Run("smpquery", "-y", fourth, "nodeinfo", "512")
	s.stop(manager)
	if got := storedLIDs(); got != renumbered {
		t.Errorf("guid2lid should be\n%s\nand is\n%s", renumbered, got)
	}
}
