package store

import (
	"errors"
	"os"
	"syscall"

	"weft/internal/ib"
)

const portPrefix = "port-"

func (d Dir) ofPort(port ib.GUID) Dir { return Dir(d.path(portPrefix + port.String())) }

// Claim is Dir.Claim on both folders. If either is taken, the manager has a port's folder in both.
func (f Folders) Claim(port ib.GUID) (claimed Folders, release func()) {
	state, releaseState := f.State.Claim(port)
	if !f.IsMirrored() {
		return Folders{State: state, Mirror: state}, releaseState
	}
	mirror, releaseMirror := f.Mirror.Claim(port)
	release = func() {
		releaseMirror()
		releaseState()
	}
	if state == f.State && mirror == f.Mirror {
		return f, release
	}
	release()
	return Folders{State: f.State.ofPort(port), Mirror: f.Mirror.ofPort(port)}, func() {}
}

// Claim returns the folder for the manager of a port, and holds it until
// release. That is d, unless another manager on this host runs on it: then it
// is a folder in d that is named after the port, now and at every later start.
func (d Dir) Claim(port ib.GUID) (claimed Dir, release func()) {
	own := d.ofPort(port)
	// Zero stands for whichever port comes first, so its folder is only for as long as d is held.
	if _, err := os.Stat(string(own)); err == nil && port != 0 {
		return own, func() {}
	}
	// Managers on two hosts may share a folder on purpose.
	host, _ := os.Hostname()
	// A folder that cannot be made or locked cannot be written either, and that raises its own alarm.
	_ = os.MkdirAll(string(d), 0o755)
	lock, err := os.OpenFile(d.path(".weft-lock-"+host), os.O_RDWR|os.O_CREATE, private)
	if err != nil {
		return d, func() {}
	}
	if errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		_ = lock.Close()
		_ = os.Mkdir(string(own), 0o755)
		return own, func() {}
	}
	return d, func() { _ = lock.Close() }
}
