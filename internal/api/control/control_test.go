package control_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"weft/internal/api/control"
	"weft/test/expect"
)

func TestOnlyTheUserMayOpenIt(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	t.Chdir(t.TempDir())
	// Package net would make this an abstract socket, open to all.
	const path = "@weft.sock"
	listener, err := control.Listen(path)
	expect.NoError(t, err)
	defer listener.Close()
	info, err := os.Stat(path)
	expect.NoError(t, err)
	if info.Mode() != fs.ModeSocket|0o600 {
		t.Errorf("its mode is %s", info.Mode())
	}
}

func TestALiveSocketIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	first, err := control.Listen(path)
	expect.NoError(t, err)
	if _, err := control.Listen(path); err == nil || !strings.Contains(err.Error(), "another program listens") {
		t.Errorf("a second listener got %v", err)
	}
	expect.NoError(t, os.Remove(path))
	second, err := control.Listen(path)
	expect.NoError(t, err)
	defer second.Close()
	expect.NoError(t, first.Close())
	conn, err := control.Dial(t.Context(), path)
	expect.NoError(t, err)
	expect.NoError(t, conn.Close())
}

func TestTheSpareFolder(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	cache := filepath.Join(temp, "missing")
	listener, err := control.ListenDefault(cache, cache, 7)
	expect.NoError(t, err)
	defer listener.Close()
	path, err := control.Find([]string{cache}, 7)
	expect.NoError(t, err)
	if _, err := control.Find([]string{filepath.Join(temp, "another")}, 0); !errors.Is(err, control.ErrNoManager) {
		t.Errorf("for another cache folder, got %v", err)
	}

	// Once others may write there, the socket could be theirs.
	expect.NoError(t, os.Chmod(filepath.Dir(path), 0o777))
	if _, err := control.Find([]string{cache}, 0); !errors.Is(err, control.ErrNoManager) {
		t.Errorf("finding got %v", err)
	}
	// Nor does a folder of somebody else's leave the manager without a socket.
	next, err := control.ListenDefault(cache, cache, 8)
	expect.NoError(t, err)
	defer next.Close()
	if found, err := control.Find([]string{cache}, 0); err != nil || found != next.Addr().String() || filepath.Dir(found) == filepath.Dir(path) {
		t.Errorf("beside the open folder, found %q and %v", found, err)
	}
}

func TestALinkedSocketIsOneManager(t *testing.T) {
	state, mirror := t.TempDir(), filepath.Join(t.TempDir(), "deleted")
	listener, err := control.ListenDefault(state, state, 7)
	expect.NoError(t, err)
	socket := listener.Addr().String()
	control.Link(socket, mirror)
	for _, roots := range [][]string{{state, mirror}, {mirror}} {
		_, err := control.Find(roots, 0)
		expect.NoError(t, err)
	}

	// The link that a killed manager leaves is not in the way of one whose state folder that is.
	expect.NoError(t, listener.Close())
	next, err := control.ListenDefault(mirror, mirror, 7)
	expect.NoError(t, err)
	defer next.Close()
	control.Link(socket, mirror)
	control.Unlink(socket, mirror)
	if path, err := control.Find([]string{state, mirror}, 0); filepath.Dir(path) != mirror || err != nil {
		t.Errorf("found %s: %v", path, err)
	}
}
