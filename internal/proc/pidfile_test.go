package proc_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"weft/internal/proc"
)

func TestOnlyItsOwnRegularFileIsTouched(t *testing.T) {
	dir := t.TempDir()
	target, link, pipe, path := filepath.Join(dir, "target"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe"), filepath.Join(dir, "pid")
	if err := errors.Join(os.WriteFile(target, []byte("7\n"), 0o644), os.Symlink(target, link), syscall.Mkfifo(pipe, 0o644)); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []string{link, pipe, dir} {
		if _, err := proc.HoldPIDFile(bad); err == nil {
			t.Errorf("took %s", bad)
		}
	}
	release, err := proc.HoldPIDFile(path)
	if err = errors.Join(err, os.Rename(target, path)); err != nil {
		t.Fatal(err)
	}
	release()
	if content, err := os.ReadFile(path); string(content) != "7\n" {
		t.Errorf("a successor's file holds %q: %v", content, err)
	}
}
