package logging_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"weft/internal/logging"
)

func TestFollowsARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	f, err := logging.Open(path, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(f, "old")
	if err := errors.Join(os.Rename(path, path+".1"), f.Reopen()); err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(f, "new")
	for name, want := range map[string]string{path + ".1": "old", path: "new"} {
		if got, err := os.ReadFile(name); err != nil || string(got) != want {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
	}
	if err := f.Close(); err != nil {
		t.Error(err)
	}
}
