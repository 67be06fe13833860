// Package rig runs real programs for tests: weft, Debian's ibsim, OpenSM and
// the stock tools. Whatever it starts ends with the test that started it.
package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/topofile/shape"
)

// Need skips the test unless all of the programs are installed. With CI=true it fails instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		Path(t, program)
	}
}

// Path is where an installed program is. Without it, the test ends as for Need.
func Path(t testing.TB, program string) string {
	t.Helper()
	// Debian puts most of the peers where an ordinary user's PATH does not lead.
	for _, candidate := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI=true allows no skipping", program)
	}
	t.Skipf("%s is not installed", program)
	return ""
}

// Samples is the folder of real sites' files, which are not part of the
// repository. Without it the test is skipped.
func Samples(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(root(t), "..", "shared", "samples")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no samples from real sites: %v", err)
	}
	return dir
}

// File puts text in a temporary file, and returns its path.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Shape writes a generated shape, or a file of any form, as a file that ibsim loads.
func Shape(t testing.TB, spec string) string {
	t.Helper()
	topology, err := shape.Load(spec)
	check(t, err)
	var text strings.Builder
	check(t, topology.Write(&text))
	return File(t, text.String())
}

// root is the folder that holds go.mod.
func root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	check(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the module")
	return ""
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
