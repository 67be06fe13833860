package dryrun

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"

	"weft/internal/daemon"
	"weft/internal/fault"
	"weft/internal/sm"
	"weft/internal/smp/mkey"
	"weft/internal/state"
	"weft/internal/store"
)

// Shared is the store of --store. It is only read.
type Shared interface {
	state.IntentStore
	state.SharedKeyStore
	Close()
}

// stateCopy is the manager's options, with copies for all that it would write to.
type stateCopy struct {
	*daemon.State
	options sm.Options
	keys    mkey.Keys
	links   mkey.Links
	shared  sharedKeys
	paths   *strings.Replacer
}

// realPaths puts the real folders for the copies in a message. s may be nil.
func (s *stateCopy) realPaths(text string) string {
	if s == nil {
		return text
	}
	return s.paths.Replace(text)
}

func (r *run) copyState(ctx context.Context, scratch store.Dir) (err error) {
	folders, err := r.Folders.CopyInto(scratch)
	if err != nil {
		return err
	}
	dumps := filepath.Join(string(scratch), "dumps")
	s := &stateCopy{options: sm.Options{Config: r.Config, Log: slog.New(r.log)}, paths: strings.NewReplacer(
		string(folders.State), string(r.Folders.State), string(folders.Mirror), string(r.Folders.Mirror),
		filepath.Join(dumps, store.SADumpName), r.Config.SAFile, dumps, r.Config.DumpDir,
	)}
	r.state = s
	if err := s.divert(dumps); err != nil {
		return err
	}
	guid := cmp.Or(r.localGUID(), r.PortGUID, r.Config.GUID)
	s.options.PortGUID = guid
	if s.State, err = daemon.OpenState(folders, guid, r.IsOneOfAll, &s.options); err != nil {
		return err
	}
	s.options.Intents = s.Dir()
	var damage fault.List
	if s.keys, s.links, damage, err = s.options.Store.LoadKeys(); err != nil {
		s.Close()
		return err
	}
	if r.log.add(damage); r.OpenShared != nil {
		r.copyShared(ctx)
	}
	return nil
}

// divert keeps the manager from the site's files, and from work that changes nothing of what is compared.
func (s *stateCopy) divert(dumps string) error {
	c := &s.options.Config
	registrations, err := c.ReadSAFile()
	if c.SAFile = ""; err == nil && registrations != "" {
		// A damaged file would get a copy beside it.
		c.SAFile, err = filepath.Join(dumps, store.SADumpName), store.Dir(dumps).SaveSA([]byte(registrations))
	}
	c.DumpDir, c.DumpSA, c.Process.Log.Flags = dumps, false, 0
	c.Perf.On, c.Congestion.On, c.Inactive = false, false, false
	return err
}

// copyShared has the shared store leave its intent in the copy of the folder, as it does in the real one.
func (r *run) copyShared(ctx context.Context) {
	s := r.state
	shared := r.OpenShared(s.Dir())
	defer shared.Close()
	ctx, cancel := context.WithTimeout(ctx, state.Timeout)
	defer cancel()
	_, intentErr := shared.LoadIntent(ctx)
	keys, keysErr := shared.ShareKeys(ctx, nil)
	if err := cmp.Or(intentErr, keysErr); err != nil {
		r.unseen("the shared store, so this goes by the last copy of it, and weft itself would keep what ports hold until it answers: %v", err)
	}
	s.shared.keys = keys
	s.options.SharedKeys = &s.shared
}

// sharedKeys stands in for the shared store's.
type sharedKeys struct{ keys mkey.Keys }

func (s *sharedKeys) ShareKeys(_ context.Context, entries mkey.Keys) (mkey.Keys, error) {
	next := mkey.Keys{}
	maps.Copy(next, s.keys)
	maps.Copy(next, entries)
	s.keys = next
	return next, nil
}

// ring has the keys that the real run would try.
func (s *stateCopy) ring() *mkey.Ring {
	c := &s.options.Config
	ring := mkey.NewRing(func() mkey.Options { return c.Keys }, s.keys, maps.Clone(s.links))
	for guid, held := range s.shared.keys {
		ring.Adopt(guid, held)
	}
	ring.StartAt(cmp.Or(c.GUID, s.options.PortGUID))
	return ring
}
