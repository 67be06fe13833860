package store_test

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
	"weft/internal/store"
	"weft/test/expect"
)

type lidMap = map[ib.GUID]ib.LIDRange

// host has both folders, neither of which is there yet.
type host struct {
	store.Folders
	t   *testing.T
	log bytes.Buffer
}

func newHost(t *testing.T) *host {
	root := t.TempDir()
	return &host{t: t, Folders: store.Folders{State: store.Dir(root + "/lib"), Mirror: store.Dir(root + "/cache")}}
}

// start does what a manager does with the folders as it starts.
func (h *host) start() *store.Mirrored {
	h.t.Helper()
	faults, err := h.Import()
	if faults != nil || err != nil {
		h.t.Fatal(faults, err)
	}
	return store.NewMirrored(h.Folders, slog.New(slog.NewTextHandler(&h.log, nil)))
}

// want starts twice, the second time with no mirror, as what was taken up must be in the state folder.
func (h *host) want(lids lidMap, keys mkey.Keys) {
	h.t.Helper()
	for range 2 {
		m := h.start()
		for _, from := range []loader{m, h.Mirror} {
			gotLIDs, lidFaults, lidErr := from.LoadLIDs()
			gotKeys, _, keyFaults, keyErr := from.LoadKeys()
			if !maps.Equal(gotLIDs, lids) || !maps.Equal(gotKeys, keys) || lidFaults != nil || keyFaults != nil || lidErr != nil || keyErr != nil {
				h.t.Fatalf("%T has %#v and %#v\n%v %v %v %v", from, gotLIDs, gotKeys, lidFaults, keyFaults, lidErr, keyErr)
			}
		}
		expect.NoError(h.t, os.RemoveAll(string(h.Mirror)))
	}
}

type loader interface {
	LoadLIDs() (lidMap, fault.List, error)
	LoadKeys() (mkey.Keys, mkey.Links, fault.List, error)
}

func put(t *testing.T, dir store.Dir, name, text string, mode os.FileMode) {
	t.Helper()
	path := filepath.Join(string(dir), name)
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), mode))
	expect.NoError(t, os.Chmod(path, mode))
}

func content(t *testing.T, dir store.Dir, name string) (string, os.FileMode) {
	t.Helper()
	path := filepath.Join(string(dir), name)
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	info, err := os.Stat(path)
	expect.NoError(t, err)
	return string(text), info.Mode()
}

var (
	savedLIDs = lidMap{1: {Base: 4, LMC: 1}, 2: {Base: 6}, 3: {Base: 7}}
	savedKeys = mkey.Keys{1: {Key: 0xa}, 2: {Key: 0xa, Next: 0xb}}
)

func newUsedHost(t *testing.T) (*host, *store.Mirrored) {
	h := newHost(t)
	m := h.start()
	expect.NoError(t, m.SaveLIDs(savedLIDs))
	expect.NoError(t, m.SaveKeys(savedKeys))
	return h, m
}

func TestWhatChangesWhileWeftIsStopped(t *testing.T) {
	type files map[string]string
	for name, c := range map[string]struct {
		wiped         bool
		mirror, state files
		lids          lidMap
		keys          mkey.Keys
	}{
		"nothing":               {lids: savedLIDs, keys: savedKeys},
		"the mirror is deleted": {wiped: true, lids: savedLIDs, keys: savedKeys},
		"OpenSM starts on a deleted folder": {
			wiped: true, mirror: files{"guid2lid": "", "guid2mkey": ""}, lids: savedLIDs, keys: savedKeys,
		},
		"and stores only the ports that it reaches": {
			wiped: true, mirror: files{"guid2lid": "0x2 6 6\n", "guid2mkey": "0x1 0x0\n"},
			lids: savedLIDs, keys: mkey.Keys{1: {Next: 0xa}, 2: savedKeys[2]},
		},
		"OpenSM changes LIDs and keys": {
			mirror: files{"guid2lid": "0x1 4 5\n0x2 9 9\n0x3 7 7\n", "guid2mkey": "0x1 0xc\n0x2 0xc\n0x3 0xc\n"},
			lids:   lidMap{1: savedLIDs[1], 2: {Base: 9}, 3: savedLIDs[3]},
			keys:   mkey.Keys{1: {Key: 0xc, Next: 0xa}, 2: {Key: 0xc, Next: 0xa}, 3: {Key: 0xc}},
		},
		"OpenSM drops a second key": {mirror: files{"guid2mkey": "0x2 0xa\n0x1 0xa\n"}, lids: savedLIDs, keys: savedKeys},
		"a new port gets part of an absent one's LIDs": {
			mirror: files{"guid2lid": "0x4 5 5\n"}, lids: lidMap{2: savedLIDs[2], 3: savedLIDs[3], 4: {Base: 5}}, keys: savedKeys,
		},
		"two ports swap LIDs": {
			mirror: files{"guid2lid": "0x1 4 5\n0x2 7 7\n0x3 6 6\n"}, lids: lidMap{1: savedLIDs[1], 2: {Base: 7}, 3: {Base: 6}}, keys: savedKeys,
		},
		"the state is edited, or a crash falls before the mirror is written": {
			state: files{"guid2lid": "0x2 8 8\n", "guid2mkey": "0x1 0xd\n"}, lids: lidMap{2: {Base: 8}}, keys: mkey.Keys{1: {Key: 0xd}},
		},
		"a crash falls just after the mirror is written": {
			state: files{"guid2lid": "0x2 8 8\n"}, mirror: files{"guid2lid": "0x2 8 8\n"}, lids: lidMap{2: {Base: 8}}, keys: savedKeys,
		},
		"each folder has an edit": {
			state: files{"guid2lid": "0x1 4 5\n0x2 8 8\n0x3 7 7\n"}, mirror: files{"guid2lid": "0x1 4 5\n0x2 6 6\n0x3 9 9\n"},
			lids: lidMap{1: savedLIDs[1], 2: {Base: 8}, 3: {Base: 9}}, keys: savedKeys,
		},
		"the state's files are lost": {state: files{"guid2lid": "", "guid2mkey": ""}, lids: savedLIDs, keys: savedKeys},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, _ := newUsedHost(t)
			if c.wiped {
				expect.NoError(t, os.RemoveAll(string(h.Mirror)))
			}
			for dir, files := range map[store.Dir]files{h.State: c.state, h.Mirror: c.mirror} {
				for name, text := range files {
					put(t, dir, name, text, 0o600)
				}
			}
			h.want(c.lids, c.keys)
		})
	}
}

func TestRestoreReplacesOnlyWhatIsLost(t *testing.T) {
	h, m := newUsedHost(t)
	expect.NoError(t, m.SaveLinks(mkey.Links{{GUID: 1, Port: 1}: {GUID: 2, Port: 3}}))
	expect.NoError(t, os.RemoveAll(string(h.Mirror)))
	const edited = "0x2 9 9\n"
	put(t, h.Mirror, "guid2lid", edited, 0o644)
	put(t, h.Mirror, "guid2mkey", "", 0o644)
	m.Restore()
	for _, name := range []string{"guid2mkey", "neighbors"} {
		want, _ := content(t, h.State, name)
		if got, mode := content(t, h.Mirror, name); got != want || mode != 0o600 {
			t.Errorf("%s has mode %v, and %q", name, mode, got)
		}
	}
	// As a standby does with -x, when it takes over.
	if lids, _, err := m.LoadLIDs(); lids[2].Base != 9 || err != nil {
		t.Errorf("the edit is lost: %v, %v", lids, err)
	}
}

func TestAMirrorThatCannotBeWrittenHoldsNothingUp(t *testing.T) {
	h, m := newUsedHost(t)
	aside := string(h.Mirror) + ".aside"
	expect.NoError(t, os.Rename(string(h.Mirror), aside))
	expect.NoError(t, os.WriteFile(string(h.Mirror), nil, 0o600))
	next := mkey.Keys{1: {Key: 0xe}}
	expect.NoError(t, m.SaveKeys(next))
	if log := h.log.String(); !strings.Contains(log, "before going back to OpenSM") || !strings.Contains(log, "state-file") {
		t.Errorf("the log has: %s", log)
	}
	expect.NoError(t, os.Remove(string(h.Mirror)))
	expect.NoError(t, os.Rename(aside, string(h.Mirror)))
	m.Restore()
	if keys, _, _, err := h.Mirror.LoadKeys(); !maps.Equal(keys, next) || err != nil {
		t.Errorf("the mirror has not caught up: %v", err)
	}
}

func TestADamagedMirrorIsNamedAndKept(t *testing.T) {
	h, m := newUsedHost(t)
	const damaged, binary = "0x2 9 9\nnonsense\n", "\x7fELF\x02\x01\x01\x00\x00\x00\x00"
	put(t, h.Mirror, "guid2lid", damaged, 0o644)
	lids, faults, err := m.LoadLIDs()
	if kept, _ := content(t, h.Mirror, "guid2lid.damaged"); len(lids) != 3 || lids[2].Base != 9 || len(faults) != 1 || kept != damaged || err != nil {
		t.Errorf("got %v, %v, %v, and kept %q", lids, faults, err, kept)
	}
	put(t, h.Mirror, "guid2mkey", binary, 0o600)
	own, _ := content(t, h.State, "guid2mkey")
	keys, _, faults, err := m.LoadKeys()
	if kept, _ := content(t, h.Mirror, "guid2mkey.damaged"); len(keys) == 0 || len(faults) != 1 || kept != binary || err != nil {
		t.Errorf("got %d keys, %v, %v, and kept %q", len(keys), faults, err, kept)
	}
	if text, _ := content(t, h.Mirror, "guid2mkey"); text != own {
		t.Errorf("the mirror has %q", text)
	}
}

func TestADamagedMirrorOfKeysThatWeftLacksIsAnError(t *testing.T) {
	h, m := newUsedHost(t)
	const binary = "\x7fELF\x02\x01\x01\x00\x00\x00\x00"
	put(t, h.State, "guid2mkey", "", 0o600)
	put(t, h.Mirror, "guid2mkey", binary, 0o600)
	_, _, _, err := m.LoadKeys()
	expect.Error(t, err, string(h.Mirror)+"/guid2mkey", "move it away")
	m.Restore()
	if text, _ := content(t, h.Mirror, "guid2mkey"); text != binary {
		t.Errorf("it has been replaced by %q", text)
	}
}

func TestAMirrorThatCannotBeOpenedIsKept(t *testing.T) {
	h, m := newUsedHost(t)
	// Not even root can read a link to itself.
	path := string(h.Mirror) + "/guid2mkey"
	expect.NoError(t, os.Remove(path))
	expect.NoError(t, os.Symlink("guid2mkey", path))
	_, _, faults, err := m.LoadKeys()
	if target, _ := os.Readlink(path + ".damaged"); target != "guid2mkey" || len(faults) != 1 || err != nil {
		t.Errorf("got %v and %v, and kept %q", faults, err, target)
	}
}
