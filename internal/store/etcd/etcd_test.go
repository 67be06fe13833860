package etcd_test

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/smp/mkey"
	"weft/internal/store"
	"weft/internal/store/etcd"
	"weft/test/expect"
	"weft/test/rig"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func open(t *testing.T, url, folder string, env environment) *etcd.Store {
	t.Helper()
	address, err := etcd.ParseAddress(url, env.get)
	expect.NoError(t, err)
	s := etcd.Open(t.Context(), address, store.Dir(folder), slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return s
}

func admin(t *testing.T, server *rig.Etcd) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Address}, Logger: zap.NewNop()})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func adding(guid ib.GUID) func(intent.State) intent.State {
	return func(s intent.State) intent.State {
		s, _ = s.Add(5, intent.Partition{Members: map[ib.GUID]intent.Member{guid: {Full: true}}})
		return s
	}
}

func unchanged(s intent.State) intent.State { return s }

func TestTwoMastersKeepEachOthersChanges(t *testing.T) {
	t.Parallel()
	url := "etcd://" + rig.StartEtcd(t, "http").Address
	var masters sync.WaitGroup
	for _, first := range []ib.GUID{100, 200} {
		s := open(t, url, t.TempDir(), nil)
		masters.Go(func() {
			for guid := first; guid < first+10; guid++ {
				_, err := s.UpdateIntent(t.Context(), adding(guid))
				_, keyErr := s.ShareKeys(t.Context(), mkey.Keys{guid: {Key: 7}})
				if err != nil || keyErr != nil {
					t.Error(err, keyErr)
				}
			}
		})
	}
	masters.Wait()
	for place, want := range map[string]int{url + "/weft/": 20, url + "/other": 0} {
		s := open(t, place, t.TempDir(), nil)
		state, err := s.LoadIntent(t.Context())
		expect.NoError(t, err)
		keys, err := s.ShareKeys(t.Context(), nil)
		if expect.NoError(t, err); len(state.Partitions[5].Members) != want || len(keys) != want {
			t.Errorf("%s has %v and %d keys, want %d of each", place, state, len(keys), want)
		}
	}
}

func TestTheLocalCopySeedsEtcdAndOutlastsIt(t *testing.T) {
	t.Parallel()
	server, first, second := rig.StartEtcd(t, "http"), t.TempDir(), t.TempDir()
	url, want := "etcd://"+server.Address, adding(1)(intent.State{})
	expect.NoError(t, store.Dir(first).SaveIntent(want))
	expect.NoError(t, store.Dir(second).SaveIntent(adding(2)(intent.State{})))
	_, err := open(t, url, first, nil).UpdateIntent(t.Context(), unchanged)
	expect.NoError(t, err)
	s := open(t, url, second, nil)
	if got, err := s.LoadIntent(t.Context()); err != nil || !got.Equal(want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if aside, err := os.ReadFile(filepath.Join(second, "intent.json.replaced")); err != nil || !strings.Contains(string(aside), ib.GUID(2).String()) {
		t.Errorf("the file that was replaced: %s, %v", aside, err)
	}

	server.Kill()
	_, err = s.UpdateIntent(briefly(t), adding(3))
	expect.Error(t, err, server.Address)
	got, err := open(t, url, second, nil).LoadIntent(briefly(t))
	if expect.Error(t, err, "does not answer"); !got.Equal(want) {
		t.Errorf("without etcd, got %v", got)
	}
	server.Start(t)
	if got, err := s.UpdateIntent(t.Context(), adding(4)); err != nil || !got.Equal(adding(4)(want)) {
		t.Errorf("with etcd back, got %v, %v", got, err)
	}
}

func TestWhatCannotBeReadIsNotOverwritten(t *testing.T) {
	t.Parallel()
	server := rig.StartEtcd(t, "http")
	client, s := admin(t, server), open(t, "etcd://"+server.Address, t.TempDir(), nil)
	for want, values := range map[string][2]string{
		"newer weft": {gzipped(t, `{"version": 99}`), gzipped(t, "# weft M_Keys, version 2\n")},
		"damaged":    {"{}", gzipped(t, "# weft M_Keys, version 1\n0x1 0x5ec2e7zz\n")},
	} {
		_, err := client.Put(t.Context(), "/weft/intent", values[0])
		expect.NoError(t, err)
		before, err := client.Put(t.Context(), "/weft/mkeys", values[1])
		expect.NoError(t, err)
		_, err = s.UpdateIntent(t.Context(), adding(1))
		expect.Error(t, err, want)
		_, err = s.ShareKeys(t.Context(), mkey.Keys{1: {Key: 7}})
		expect.Error(t, err, want)
		if after, err := client.Get(t.Context(), "/weft/intent"); err != nil || after.Header.Revision != before.Header.Revision {
			t.Errorf("something was written: %v, %v", after, err)
		}
	}
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	expect.NoError(t, errors.Join(err, w.Close()))
	return packed.String()
}

// Random numbers pack worst.
func TestTheLargestStateFitsOneRequest(t *testing.T) {
	t.Parallel()
	random, keys := rand.New(rand.NewPCG(1, 2)), mkey.Keys{}
	state := intent.State{Partitions: map[ib.PKey]intent.Partition{}, Drains: map[intent.Place]intent.Drain{}}
	text := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = byte(' ' + random.IntN(95))
		}
		return string(letters)
	}
	for i := range intent.MaxMembers {
		key := ib.PKey(1 + i%intent.MaxPartitions)
		if i < intent.MaxPartitions {
			state.Partitions[key] = intent.Partition{Name: text(intent.MaxName), Members: map[ib.GUID]intent.Member{}}
		}
		state.Partitions[key].Members[ib.GUID(random.Uint64())] = intent.Member{Full: random.IntN(2) == 0, Index0: random.IntN(2) == 0}
	}
	for range intent.MaxDrains {
		state.Drains[intent.Place{Node: ib.GUID(random.Uint64())}] = intent.Drain{Name: text(intent.MaxText), Reason: text(intent.MaxText)}
	}
	for range 49_151 {
		keys[ib.GUID(random.Uint64())] = mkey.Held{Key: ib.MKey(random.Uint64()), Next: 0x6a1f03c2d94e7b58}
	}
	url := "etcd://" + rig.StartEtcd(t, "http").Address
	writer, reader := open(t, url, t.TempDir(), nil), open(t, url, t.TempDir(), nil)
	_, err := writer.UpdateIntent(t.Context(), func(intent.State) intent.State { return state })
	expect.NoError(t, err)
	_, err = writer.ShareKeys(t.Context(), keys)
	expect.NoError(t, err)
	if got, err := reader.ShareKeys(t.Context(), nil); err != nil || !maps.Equal(got, keys) {
		t.Errorf("got %d keys, %v", len(got), err)
	}
}
