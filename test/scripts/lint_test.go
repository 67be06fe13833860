// Package scripts_test runs the project's scripts on small trees, with stand-ins for the tools.
package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weft/test/expect"
)

func TestLintLeavesBuildOutputAlone(t *testing.T) {
	lint, err := os.ReadFile("../../scripts/lint")
	expect.NoError(t, err)
	const passes = "#!/bin/sh\n"
	root := t.TempDir()
	for name, text := range map[string]string{
		"scripts/lint": string(lint), "scripts/lint-page": passes, "scripts/dist": passes,
		"dist/NOTICES": "A module has a script among its licences:\n" + passes,
		".cache/go":    passes, ".cache/gofmt": passes, ".cache/shellcheck": passes + `echo "$@"`,
	} {
		path := filepath.Join(root, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	}
	t.Setenv("PATH", filepath.Join(root, ".cache")+":"+os.Getenv("PATH"))
	output, err := exec.CommandContext(t.Context(), filepath.Join(root, "scripts/lint"), "true", "amd64").CombinedOutput()
	if text := string(output); err != nil || strings.Contains(text, "NOTICES") || !strings.Contains(text, "./scripts/dist") {
		t.Errorf("%v:\n%s", err, text)
	}
}
