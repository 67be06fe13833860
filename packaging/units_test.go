package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weft/test/rig"
)

// port names an instance. It is the GUID at which a manager attaches to fattree:2x4.
const port = "0x0002c90300000071"

// unit is a shipped unit's text, with the binary that was built from this tree.
func unit(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("systemd", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "/usr/bin/weft", rig.Weft(t))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	rig.Need(t, "systemd-analyze")
	dir := t.TempDir()
	args := []string{"verify", "--man=no"}
	for _, name := range []string{"weft.service", "weft@.service", "weft-all-ports.service", "weft-watch.service", "weft-acm.service", "weft-acm.socket"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(unit(t, name)), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, filepath.Join(dir, strings.Replace(name, "@", "@"+port, 1)))
	}
	// A misspelt setting is only a warning, and the machine's own units may draw some too.
	output, err := exec.CommandContext(t.Context(), "systemd-analyze", args...).CombinedOutput()
	if err != nil || strings.Contains(string(output), "weft") {
		t.Errorf("%v\n%s", err, output)
	}
}
