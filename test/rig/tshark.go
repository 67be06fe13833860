package rig

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// WantOnlyGets fails unless tshark finds in a capture Gets, their answers, and nothing else.
func WantOnlyGets(t testing.TB, capture string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), Path(t, "tshark"), "-r", capture, "-T", "fields", "-e", "infiniband.mad.method").Output()
	check(t, err)
	methods := map[string]int{}
	for line := range strings.Lines(string(output)) {
		methods[strings.TrimSpace(line)]++
	}
	if methods["0x01"] == 0 || methods["0x81"] == 0 || len(methods) != 2 {
		t.Errorf("%s has the methods %v", filepath.Base(capture), methods)
	}
}
