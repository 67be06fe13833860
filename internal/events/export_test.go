package events

import (
	"os"
	"syscall"
	"testing"
)

// FillDisk has each write stop halfway, until the result is called.
func FillDisk(t *testing.T) (free func()) {
	t.Helper()
	writeAt = func(f *os.File, b []byte, at int64) (int, error) {
		n, _ := f.WriteAt(b[:len(b)/2], at)
		return n, syscall.ENOSPC
	}
	free = func() { writeAt = (*os.File).WriteAt }
	t.Cleanup(free)
	return free
}
