package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weft/internal/store"
	"weft/test/expect"
)

const portFolder = "port-0x0000000000000002"

var oldFiles = map[string]struct{ before, after os.FileMode }{
	"guid2lid": {0o640, 0o640}, "guid2mkey": {0o644, 0o600}, "neighbors": {0o600, 0o600},
	"recent_mkeys": {0o400, 0o400}, "intent.json": {0o600, 0o600}, "intent.json.replaced": {0o600, 0o600}, "partitions.last": {0o600, 0o600},
}

// newOldHost has each file, and a port's folder with the same. A file holds its own name.
func newOldHost(t *testing.T) *host {
	h := newHost(t)
	for name, modes := range oldFiles {
		for _, name := range []string{name, filepath.Join(portFolder, name)} {
			put(t, h.Mirror, name, name, modes.before)
		}
	}
	return h
}

func (h *host) wantImported() {
	h.t.Helper()
	for name, modes := range oldFiles {
		for _, name := range []string{name, filepath.Join(portFolder, name)} {
			for dir, want := range map[store.Dir]os.FileMode{h.Mirror: modes.before, h.State: modes.after} {
				if text, mode := content(h.t, dir, name); text != name || mode != want {
					h.t.Errorf("%s/%s has mode %v, and %q", dir, name, mode, text)
				}
			}
		}
	}
}

// rewrite is a later write, however coarse the file system's clock is.
func rewrite(t *testing.T, dir store.Dir, name, text string) {
	put(t, dir, name, text, 0o600)
	expect.NoError(t, os.Chtimes(filepath.Join(string(dir), name), time.Time{}, time.Now().Add(time.Second)))
}

func TestAllIsImportedOnce(t *testing.T) {
	h := newOldHost(t)
	h.start()
	h.wantImported()

	// A partition that was taken away must not come back.
	own := filepath.Join(string(h.State), "intent.json")
	expect.NoError(t, os.Remove(own))
	h.start()
	rewrite(t, h.Mirror, "intent.json", "later")
	faults, err := h.Import()
	if len(faults) != 1 || !strings.Contains(faults[0].Text, "intent.json has changed since") || err != nil {
		t.Errorf("got %v, %v", faults, err)
	}
	if _, err := os.Stat(own); err == nil {
		t.Error("it was imported again")
	}
}

func TestAnImportThatIsCutShortIsTakenUp(t *testing.T) {
	for _, name := range []string{"intent.json", "intent.json.replaced", "recent_mkeys"} {
		h := newOldHost(t)
		// No file can replace a folder.
		obstacle := filepath.Join(string(h.State), name)
		expect.NoError(t, os.MkdirAll(obstacle, 0o755))
		expect.NoError(t, os.Chtimes(obstacle, time.Time{}, time.Unix(1, 0)))
		_, err := h.Import()
		expect.Error(t, err, obstacle, "OSM_CACHE_DIR="+string(h.Mirror))
		expect.NoError(t, os.Remove(obstacle))
		h.start()
		h.wantImported()
	}
}

func TestAPortsManagerImportsWhatItStoredLast(t *testing.T) {
	h := newOldHost(t)
	h.start()
	rewrite(t, h.Mirror, portFolder+"/intent.json", "later")
	claimed, release := h.Claim(2)
	defer release()
	_, err := claimed.Import()
	if text, _ := content(t, h.State, portFolder+"/intent.json"); text != "later" || err != nil {
		t.Errorf("it has %q: %v", text, err)
	}
}

func TestWithNothingToImportAnUnwritableStateFolderIsNoError(t *testing.T) {
	h := newHost(t)
	expect.NoError(t, os.WriteFile(string(h.State), nil, 0o600))
	expect.Error(t, h.start().SaveLIDs(savedLIDs), string(h.State))
}

func TestAManagerOnEitherFolderKeepsTheNextOffBoth(t *testing.T) {
	h := newHost(t)
	want := store.Folders{State: h.State + "/" + portFolder, Mirror: h.Mirror + "/" + portFolder}
	_, release := h.Mirror.Claim(1)
	got, _ := h.Claim(2)
	release()
	if again, _ := h.Claim(2); got != want || again != want {
		t.Errorf("it has %v, and then %v", got, again)
	}
	got, release = h.Claim(1)
	if release(); got != h.Folders {
		t.Errorf("the first has %v", got)
	}
}

func TestAFolderThatIsALinkToTheOtherIsNoMirror(t *testing.T) {
	h := newHost(t)
	expect.NoError(t, os.Symlink(string(h.State), string(h.Mirror)))
	got, release := h.Claim(1)
	if release(); got.State != h.State || got.IsMirrored() {
		t.Errorf("it has %v", got)
	}
}

func TestFoldersFromTheEnvironment(t *testing.T) {
	for want, env := range map[store.Folders]map[string]string{
		{State: "/var/lib/weft", Mirror: "/var/cache/opensm"}: nil,
		{State: "a", Mirror: "b"}:                             {"WEFT_STATE_DIR": "a", "WEFT_MIRROR_DIR": "b"},
		{State: "c", Mirror: "c"}:                             {"WEFT_STATE_DIR": "a", "WEFT_MIRROR_DIR": "b", "OSM_CACHE_DIR": "c"},
	} {
		if got := store.FoldersFrom(func(name string) string { return env[name] }); got != want {
			t.Errorf("%v gives %v", env, got)
		}
	}
}
