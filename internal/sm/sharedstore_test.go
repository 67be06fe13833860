package sm_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"weft/internal/policy/intent"
	"weft/internal/smp/mkey"
)

// sharedStore stands for an etcd, on the fake clock. test/interop has the real one.
type sharedStore struct {
	isDown atomic.Bool
	mu     sync.Mutex
	intent *intent.State
	keys   mkey.Keys
}

// sharedClient is one manager's use of it. While it has no intent, the manager's folder stands in.
type sharedClient struct {
	*sharedStore
	folder   *memoryStore
	isShared bool
}

var errStoreDown = errors.New("etcd is down")

func (c *sharedClient) IsShared() bool { return c.isShared }

func (c *sharedClient) LoadIntent(ctx context.Context) (intent.State, error) {
	return c.UpdateIntent(ctx, nil)
}

func (c *sharedClient) UpdateIntent(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, _ := c.folder.LoadIntent(ctx)
	if c.isDown.Load() {
		return stored, errStoreDown
	}
	if c.intent != nil {
		stored = *c.intent
	}
	if edit != nil {
		if next := edit(stored); c.intent != nil || !next.Equal(intent.State{}) || !next.Equal(stored) {
			c.intent, stored = &next, next
		}
	}
	if c.isShared = c.intent != nil; c.isShared {
		return stored, c.folder.SaveIntent(stored)
	}
	return stored, nil
}

func (c *sharedClient) ShareKeys(_ context.Context, entries mkey.Keys) (mkey.Keys, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isDown.Load() {
		return nil, errStoreDown
	}
	keys := mkey.Keys{}
	maps.Copy(keys, c.keys)
	maps.Copy(keys, entries)
	c.keys = keys
	return keys, nil
}
