package store_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/registry"
	"weft/internal/smp/mkey"
	"weft/internal/store"
	"weft/internal/store/etcd"
	"weft/test/expect"
	"weft/test/rig"
)

// releases has all that is in each folder of testdata/releases. scripts/record-state makes one, and none is ever changed.
var releases = map[string]release{"fc46470": releaseFC46470()}

type release struct {
	// folder is what a manager without etcd left, and changingKey the keys of one that was stopped during a change.
	folder      stored
	changingKey mkey.Keys
	etcdIntent  intent.State
	etcdKeys    mkey.Keys
}

type stored struct {
	LIDs          lidMap
	Keys          mkey.Keys
	Links         mkey.Links
	Intent        intent.State
	Registrations *registry.Dump
}

func eachRelease(t *testing.T, test func(t *testing.T, fixtures string, want release)) {
	const root = "testdata/releases"
	entries, err := os.ReadDir(root)
	expect.NoError(t, err)
	found := 0
	for _, entry := range entries {
		if entry.IsDir() {
			found++
			t.Run(entry.Name(), func(t *testing.T) { test(t, filepath.Join(root, entry.Name()), releases[entry.Name()]) })
		}
	}
	if found != len(releases) {
		t.Errorf("%s has %d releases, and the test %d", root, found, len(releases))
	}
}

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(mad.MCMemberRecord{}, mad.InformInfo{}, mad.ServiceRecord{}, mad.GUIDInfoRecord{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func load(t *testing.T, from loader, dir store.Dir) (got stored) {
	t.Helper()
	lids, lidFaults, err := from.LoadLIDs()
	expect.NoError(t, err)
	keys, links, keyFaults, err := from.LoadKeys()
	expect.NoError(t, err)
	state, err := dir.LoadIntent(t.Context())
	expect.NoError(t, err)
	if lidFaults != nil || keyFaults != nil {
		t.Error(lidFaults, keyFaults)
	}
	return stored{LIDs: lids, Keys: keys, Links: links, Intent: state}
}

func TestAReleasesFolderOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, fixtures string, want release) {
		for folder, want := range map[string]stored{
			"folder":       want.folder,
			"changing-key": {LIDs: lidMap{}, Keys: want.changingKey, Links: mkey.Links{}},
		} {
			h := newHost(t)
			expect.NoError(t, os.CopyFS(string(h.Mirror), os.DirFS(filepath.Join(fixtures, folder))))
			if want.Registrations != nil {
				text, err := store.ReadSA(filepath.Join(string(h.Mirror), store.SADumpName), "")
				expect.NoError(t, err)
				got, faults, err := registry.Parse(store.SADumpName, text)
				if faults != nil || err != nil {
					t.Fatal(faults, err)
				}
				wantSame(t, "the SA's dump", want.Registrations, got)
				want.Registrations = nil
			}
			wantSame(t, folder+", as OSM_CACHE_DIR", want, load(t, h.Mirror, h.Mirror))
			wantSame(t, folder+", imported", want, load(t, h.start(), h.State))
			expect.NoError(t, os.RemoveAll(string(h.Mirror)))
			wantSame(t, folder+", once the old place is deleted", want, load(t, h.start(), h.State))
		}
	})
}

func TestAReleasesEtcdOpensWhole(t *testing.T) {
	server := rig.StartEtcd(t, "http")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Address}, Logger: zap.NewNop()})
	expect.NoError(t, err)
	defer client.Close()
	eachRelease(t, func(t *testing.T, fixtures string, want release) {
		prefix := "/" + filepath.Base(fixtures)
		keys, err := os.ReadDir(filepath.Join(fixtures, "etcd"))
		expect.NoError(t, err)
		for _, key := range keys {
			value, _ := content(t, store.Dir(fixtures), "etcd/"+key.Name())
			_, err := client.Put(t.Context(), prefix+"/"+key.Name(), value)
			expect.NoError(t, err)
		}
		address, err := etcd.ParseAddress("etcd://"+server.Address+prefix, func(string) string { return "" })
		expect.NoError(t, err)
		shared := etcd.Open(t.Context(), address, store.Dir(t.TempDir()), slog.New(slog.DiscardHandler))
		defer shared.Close()
		state, err := shared.LoadIntent(t.Context())
		expect.NoError(t, err)
		wantSame(t, "intent", want.etcdIntent, state)
		held, err := shared.ShareKeys(t.Context(), nil)
		expect.NoError(t, err)
		wantSame(t, "mkeys", want.etcdKeys, held)
	})
}
