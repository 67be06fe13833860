package sm

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/intent"
	"weft/internal/mkey"
)

const (
	// storeTimeout bounds one use of a store, and storePatience the loop's wait for it.
	storeTimeout, storePatience = 3 * time.Second, 2 * time.Second
	// storePoll is how often a store is read that others write to, or that could not be read.
	storePoll = time.Second
	// maxBatch bounds the changes that share one write.
	maxBatch = 1024
)

// IntentStore keeps the API's partitions and the drains. With an error, its
// methods return the last state that is known, if any. One goroutine calls them.
type IntentStore interface {
	LoadIntent(context.Context) (intent.State, error)
	// UpdateIntent stores what edit makes of the stored state, and calls it again if another manager was quicker.
	UpdateIntent(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error)
}

// SharedKeyStore has the M_Keys that every manager of the subnet can read. One goroutine calls it.
type SharedKeyStore interface {
	// ShareKeys stores the entries, if there are any, and returns all that there are, which nobody may change.
	ShareKeys(ctx context.Context, entries mkey.Keys) (mkey.Keys, error)
}

// keeper is the goroutine that talks to those stores, so that a slow one holds up nobody else.
type keeper struct {
	errands chan *errand
	// term counts this manager's terms as master. The loop writes it.
	term atomic.Uint64
	// kept is never nil. changed tells the loop that it has a new edition.
	kept    atomic.Pointer[kept]
	changed chan struct{}
	// unshared has the entries that the store has not taken. They are offered again, so that a store which only reads stays failed.
	unshared mkey.Keys
}

// kept is what the stores last said. It never changes.
type kept struct {
	state intent.State
	// everPartitions has each partition that state has had since the start.
	everPartitions map[ib.PKey]bool
	keys           mkey.Keys
	// edition rises with each change that the loop has to act on, and keyEdition with each change of keys.
	edition, keyEdition uint64
	// term is the last in which state was read from the store.
	term              uint64
	stateErr, keysErr error
}

// errand is a change of state or of keys, or with neither a request to read both.
type errand struct {
	edit func(intent.State) (intent.State, error)
	keys mkey.Keys
	// The keeper sets these, and then closes done.
	refusal error
	result  *kept
	done    chan struct{}
}

func newKeeper() *keeper {
	k := &keeper{errands: make(chan *errand), changed: make(chan struct{}, 1)}
	k.kept.Store(&kept{})
	return k
}

var errStoreSlow = errors.New("the store has not answered in time")

// send waits for an errand. After an error it may still be carried out.
func (k *keeper) send(ctx context.Context, e *errand, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.done = make(chan struct{})
	select {
	case k.errands <- e:
	case <-ctx.Done():
		return errStoreSlow
	}
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return errStoreSlow
	}
}

func (m *Manager) keep(ctx context.Context) error {
	for {
		var poll <-chan time.Time
		if m.SharedKeys != nil || m.keeper.kept.Load().stateErr != nil {
			poll = time.After(storePoll)
		}
		var batch []*errand
		select {
		case <-ctx.Done():
			return ctx.Err()
		case e := <-m.keeper.errands:
			batch = m.keeper.gather(e)
		case <-poll:
		}
		result := m.runErrands(ctx, batch)
		for _, e := range batch {
			e.result = result
			close(e.done)
		}
	}
}

// gather adds the errands that are waiting.
func (k *keeper) gather(first *errand) []*errand {
	batch := []*errand{first}
	for len(batch) < maxBatch {
		select {
		case e := <-k.errands:
			batch = append(batch, e)
		default:
			return batch
		}
	}
	return batch
}

func (m *Manager) runErrands(ctx context.Context, batch []*errand) *kept {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	old, term := m.keeper.kept.Load(), m.keeper.term.Load()
	next := *old
	if m.SharedKeys != nil {
		m.storeKeys(ctx, batch, &next)
	}
	state, err := m.storeState(ctx, batch)
	// What was read from the store itself is better than a store's last copy.
	if next.stateErr = err; err == nil {
		next.state, next.term = state, term
	} else if old.term == 0 {
		next.state = state
	}
	next.everPartitions = withKeysOf(old.everPartitions, next.state.Partitions)
	failed := func(k *kept) [2]bool { return [2]bool{k.stateErr != nil, k.keysErr != nil} }
	if next.term != old.term || failed(&next) != failed(old) || !next.state.Equal(old.state) {
		next.edition++
	}
	if m.keeper.kept.Store(&next); next.edition != old.edition {
		select {
		case m.keeper.changed <- struct{}{}:
		default:
		}
	}
	return &next
}

// withKeysOf copies set if it has to grow.
func withKeysOf(set map[ib.PKey]bool, partitions map[ib.PKey]intent.Partition) map[ib.PKey]bool {
	grown := map[ib.PKey]bool{}
	for key := range partitions {
		if !set[key] {
			grown[key] = true
		}
	}
	if len(grown) == 0 {
		return set
	}
	maps.Copy(grown, set)
	return grown
}

func (m *Manager) storeKeys(ctx context.Context, batch []*errand, next *kept) {
	entries := m.keeper.unshared
	if entries == nil || m.machine.State() != ib.SMMaster {
		entries = mkey.Keys{}
	}
	for _, e := range batch {
		maps.Copy(entries, e.keys)
	}
	keys, err := m.SharedKeys.ShareKeys(ctx, entries)
	if m.keeper.unshared = nil; err != nil {
		m.keeper.unshared = entries
	}
	if next.keysErr = err; err == nil && !maps.Equal(keys, next.keys) {
		next.keys = keys
		next.keyEdition++
	}
}

func (m *Manager) storeState(ctx context.Context, batch []*errand) (intent.State, error) {
	if m.Intents == nil {
		return intent.State{}, nil
	}
	if m.machine.State() != ib.SMMaster {
		for _, e := range batch {
			e.refusal = ErrNotMaster
		}
		return m.Intents.LoadIntent(ctx)
	}
	return m.Intents.UpdateIntent(ctx, func(state intent.State) intent.State {
		for _, e := range batch {
			if e.edit == nil {
				continue
			}
			var next intent.State
			if next, e.refusal = e.edit(state); e.refusal == nil {
				state = next
			}
		}
		return state
	})
}
