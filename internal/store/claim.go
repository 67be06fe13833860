package store

import (
	"errors"
	"os"
	"syscall"

	"weft/internal/ib"
)

// Claim returns the folder for the manager of a port, and holds it until
// release. That is d, unless another manager runs on it: then it is a folder
// in d that is named after the port, now and at every later start.
func (d Dir) Claim(port ib.GUID) (claimed Dir, release func()) {
	own := Dir(d.path(port.String()))
	if _, err := os.Stat(string(own)); err == nil {
		return own, func() {}
	}
	// A folder that cannot be made or locked cannot be written either, and that raises its own alarm.
	_ = os.MkdirAll(string(d), 0o755)
	folder, err := os.Open(string(d))
	if err != nil {
		return d, func() {}
	}
	if errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		_ = folder.Close()
		_ = os.Mkdir(string(own), 0o755)
		return own, func() {}
	}
	return d, func() { _ = folder.Close() }
}
