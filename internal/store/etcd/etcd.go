// Package etcd shares the API's partitions, the drains and the M_Keys among the managers of a subnet.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/smp/mkey"
	"weft/internal/store"
)

const (
	// dialTimeout bounds the login.
	dialTimeout = 2 * time.Second
	// keepAlive is how soon a member that has gone silent is left for another. etcd allows no less than 5 s, and gRPC 10 s.
	keepAlive = 10 * time.Second
)

// Store is a subnet's place in etcd, and a copy of its intent in the local folder. One goroutine owns it.
type Store struct {
	config clientv3.Config
	// client is nil until it has logged in, and again after a failure.
	client *clientv3.Client
	intent document[intent.State]
	keys   document[mkey.Keys]

	folder store.Dir
	faults *fault.Log
	// copied is what the folder has, unless it is unreadable. replaced says that it has been written in this run.
	copied     intent.State
	unreadable error
	replaced   bool
}

// Open reads the local copy. It does not need etcd to be there.
func Open(ctx context.Context, a Address, folder store.Dir, log *slog.Logger) *Store {
	s := &Store{config: a.config, folder: folder, faults: fault.NewLog(log)}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, time.Second
	s.config.DialOptions = []grpc.DialOption{grpc.WithNoProxy(), grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: dialTimeout})}
	s.config.DialTimeout, s.config.DialKeepAliveTime, s.config.DialKeepAliveTimeout = dialTimeout, keepAlive, dialTimeout
	s.config.Logger = zap.NewNop()
	s.copied, s.unreadable = folder.LoadIntent(ctx)
	s.intent = document[intent.State]{key: a.prefix + "intent", parse: intent.Parse, format: intent.State.Format, value: s.copied}
	s.keys = document[mkey.Keys]{key: a.prefix + "mkeys", parse: store.ParseSharedKeys, format: func(keys mkey.Keys) ([]byte, error) {
		return store.FormatSharedKeys(keys), nil
	}}
	return s
}

// Close drops the connection. The next use makes another.
func (s *Store) Close() {
	if s.client != nil {
		// Nothing is under way on it.
		_ = s.client.Close()
		s.client = nil
	}
}

// use gives a fault that lasts the same words each time, so that it is logged once.
func (s *Store) use(ctx context.Context, work func(clientv3.KV) error) (err error) {
	if err = ctx.Err(); err == nil && s.client == nil {
		s.client, err = clientv3.New(s.config)
	}
	if err == nil {
		err = work(s.client)
	}
	if err == nil {
		return nil
	}
	s.Close()
	where := "etcd at " + strings.Join(s.config.Endpoints, ", ")
	switch {
	case !errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return fmt.Errorf("%s: %w", where, err)
	case s.config.TLS != nil:
		return fmt.Errorf("%s does not answer, or one side does not trust the other's certificate", where)
	default:
		return fmt.Errorf("%s does not answer", where)
	}
}

// IsShared reports whether etcd had a state when it was last read.
func (s *Store) IsShared() bool { return s.intent.revision != 0 }

// LoadIntent is what etcd has. With an error, or while etcd has nothing, it is the last that was known.
func (s *Store) LoadIntent(ctx context.Context) (intent.State, error) {
	err := s.use(ctx, func(kv clientv3.KV) error { return s.readIntent(ctx, kv) })
	return s.intent.value, err
}

func (s *Store) readIntent(ctx context.Context, kv clientv3.KV) error {
	if err := s.intent.read(ctx, kv); err != nil {
		return err
	}
	if s.intent.revision != 0 {
		s.copyIntent()
		return nil
	}
	// A standby's folder follows its master's for as long as etcd has nothing.
	if s.unreadable != nil || s.copied.Equal(s.intent.value) {
		if s.copied, s.unreadable = s.folder.LoadIntent(ctx); s.unreadable != nil {
			return fmt.Errorf("%s is not there, and the local copy cannot take its place: %w", s.intent.key, s.unreadable)
		}
		s.intent.value = s.copied
	}
	return nil
}

// UpdateIntent stores what edit makes of the latest state. An etcd that has none starts from the last that was known.
func (s *Store) UpdateIntent(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	err := s.use(ctx, func(kv clientv3.KV) error {
		for {
			if err := s.readIntent(ctx, kv); err != nil {
				return err
			}
			var stored intent.State
			if s.intent.revision != 0 {
				stored = s.intent.value
			}
			next := edit(s.intent.value)
			if next.Equal(stored) && next.Equal(s.intent.value) {
				return nil
			}
			written, err := s.intent.write(ctx, kv, next)
			if written {
				s.copyIntent()
			}
			if written || err != nil {
				return err
			}
		}
	})
	return s.intent.value, err
}

// copyIntent only warns if it fails, since etcd has the state.
func (s *Store) copyIntent() {
	if s.unreadable == nil && s.copied.Equal(s.intent.value) {
		return
	}
	var err error
	if !s.replaced {
		err = s.folder.SetIntentAside()
	}
	if err == nil {
		err = s.folder.SaveIntent(s.intent.value)
	}
	var faults fault.List
	if err == nil {
		s.copied, s.unreadable, s.replaced = s.intent.value, nil, true
	} else {
		faults.Add(fault.StateFile, "cannot keep a copy of etcd's partitions and drains: %v", err)
	}
	s.faults.Update(faults)
}

// ShareKeys replaces the entries of these ports alone, and returns those of all. A port with no key has none.
func (s *Store) ShareKeys(ctx context.Context, entries mkey.Keys) (mkey.Keys, error) {
	err := s.use(ctx, func(kv clientv3.KV) error {
		for {
			if err := s.keys.read(ctx, kv); err != nil {
				return err
			}
			if len(entries) == 0 && (s.keys.revision != 0 || len(s.keys.value) == 0) {
				return nil
			}
			next := mkey.Keys{}
			maps.Copy(next, s.keys.value)
			maps.Copy(next, entries)
			maps.DeleteFunc(next, func(_ ib.GUID, held mkey.Held) bool { return held == mkey.Held{} })
			if written, err := s.keys.write(ctx, kv, next); written || err != nil {
				return err
			}
		}
	})
	return s.keys.value, err
}
