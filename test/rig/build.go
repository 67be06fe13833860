package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// built is written once, by the first test that wants the binary.
var built struct {
	once sync.Once
	err  error
}

// Weft is the path of the weft binary, built from the tree as it is shipped: without cgo.
func Weft(t testing.TB) string {
	t.Helper()
	module := root(t)
	binary := filepath.Join(module, ".cache", "test", "weft")
	built.once.Do(func() { built.err = build(module, binary) })
	check(t, built.err)
	return binary
}

func build(module, binary string) error {
	// go test reuses a result until something that the test looked at changes.
	for _, dir := range []string{"cmd", "internal"} {
		if err := filepath.WalkDir(filepath.Join(module, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return err
	}
	// Each package's tests are a process of their own: the lock lets one build at a time.
	dir, err := os.Open(filepath.Dir(binary))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/weft")
	cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building weft: %w\n%s", err, output)
	}
	return nil
}
