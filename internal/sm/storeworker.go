package sm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/smp/mkey"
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

// storeWorker is the goroutine that talks to those stores, so that a slow one holds up nobody else.
type storeWorker struct {
	requests chan *storeRequest
	// term counts this manager's terms as master. The loop writes it.
	term atomic.Uint64
	// kept is never nil. changed tells the loop that it has a new edition.
	kept    atomic.Pointer[kept]
	changed chan struct{}
	// unshared has the entries that the store has not taken. They are offered again, so that a store which only reads stays failed.
	unshared mkey.Keys
	// undo has the failed changes that the store may hold, oldest first. They are taken back before any other is made.
	undo []intent.Step
	// stopped is closed when the store worker has ended.
	stopped chan struct{}
}

// kept is what the stores last said. It never changes.
type kept struct {
	state intent.State
	// everPartitions has each partition that state has had since the start.
	everPartitions map[ib.PKey]bool
	// everIsolated has each GUID that it has isolated.
	everIsolated map[ib.GUID]bool
	keys         mkey.Keys
	// edition rises with each change that the loop has to act on, and keyEdition with each change of keys.
	edition, keyEdition uint64
	// term is the last in which state was read from the store.
	term              uint64
	stateErr, keysErr error
}

// storeRequest is a change of state or of keys, or with neither a request to read both.
type storeRequest struct {
	edit func(intent.State) (intent.State, error)
	keys mkey.Keys
	// undo is a stored change to take back.
	undo *intent.Step
	// due is shortly before the sender stops waiting. An edit that is stored later is taken back.
	due time.Time
	// The storeWorker sets these, and then closes done.
	step    intent.Step
	refusal error
	result  *kept
	done    chan struct{}
}

func newStoreWorker() *storeWorker {
	k := &storeWorker{requests: make(chan *storeRequest), changed: make(chan struct{}, 1), stopped: make(chan struct{})}
	k.kept.Store(&kept{})
	return k
}

var (
	errStoreSlow = errors.New("the store has not answered in time")
	errStopped   = errors.New("the manager is stopping")
)

// send waits for a request. After an error its keys may still be stored, but its edit does not stay.
func (k *storeWorker) send(ctx context.Context, e *storeRequest, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.done, e.due = make(chan struct{}), time.Now().Add(patience-patience/10)
	select {
	case k.requests <- e:
	case <-k.stopped:
		return errStopped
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
	defer close(m.storeWorker.stopped)
	for {
		var poll <-chan time.Time
		if m.SharedKeys != nil || m.storeWorker.kept.Load().stateErr != nil {
			poll = time.After(storePoll)
		}
		var batch []*storeRequest
		select {
		case <-ctx.Done():
			return ctx.Err()
		case e := <-m.storeWorker.requests:
			batch = m.storeWorker.gather(e)
		case <-poll:
		}
		result := m.runRequests(ctx, batch)
		for _, e := range batch {
			e.result = result
			close(e.done)
		}
	}
}

// gather adds the requests that are waiting.
func (k *storeWorker) gather(first *storeRequest) []*storeRequest {
	batch := []*storeRequest{first}
	for len(batch) < maxBatch {
		select {
		case e := <-k.requests:
			batch = append(batch, e)
		default:
			return batch
		}
	}
	return batch
}

func (m *Manager) runRequests(ctx context.Context, batch []*storeRequest) *kept {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	old, term := m.storeWorker.kept.Load(), m.storeWorker.term.Load()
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
	next.everIsolated = withKeysOf(old.everIsolated, next.state.Isolated())
	failed := func(k *kept) [2]bool { return [2]bool{k.stateErr != nil, k.keysErr != nil} }
	if next.term != old.term || failed(&next) != failed(old) || !next.state.Equal(old.state) {
		next.edition++
	}
	if m.storeWorker.kept.Store(&next); next.edition != old.edition {
		select {
		case m.storeWorker.changed <- struct{}{}:
		default:
		}
	}
	return &next
}

// withKeysOf copies set if it has to grow.
func withKeysOf[K comparable, V any](set map[K]bool, more map[K]V) map[K]bool {
	grown := map[K]bool{}
	for key := range more {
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

func (m *Manager) storeKeys(ctx context.Context, batch []*storeRequest, next *kept) {
	entries := m.storeWorker.unshared
	if entries == nil || m.machine.State() != ib.SMMaster {
		entries = mkey.Keys{}
	}
	for _, e := range batch {
		maps.Copy(entries, e.keys)
	}
	keys, err := m.SharedKeys.ShareKeys(ctx, entries)
	if m.storeWorker.unshared = nil; err != nil {
		m.storeWorker.unshared = entries
	}
	if next.keysErr = err; err == nil && !maps.Equal(keys, next.keys) {
		next.keys = keys
		next.keyEdition++
	}
}

func (m *Manager) storeState(ctx context.Context, batch []*storeRequest) (intent.State, error) {
	if m.Intents == nil {
		return intent.State{}, nil
	}
	if m.machine.State() != ib.SMMaster {
		for _, e := range batch {
			e.refusal = ErrNotMaster
		}
		// The store is another master's by now, who may have made the same change.
		m.storeWorker.undo = nil
		return m.Intents.LoadIntent(ctx)
	}
	k := m.storeWorker
	for _, e := range batch {
		if e.undo != nil {
			k.undo = append(k.undo, *e.undo)
		}
	}
	var made intent.Step
	// left are the steps that the store turns out to hold.
	left := k.undo
	state, err := m.Intents.UpdateIntent(ctx, func(state intent.State) intent.State {
		left = nil
		for _, step := range slices.Backward(k.undo) {
			// Only a state that has filled up meanwhile has no room for what was there.
			if reverted, err := state.Revert(step); err == nil && !reverted.Equal(state) {
				state, left = reverted, slices.Insert(left, 0, step)
			}
		}
		made = intent.Step{Before: state, After: runEdits(state, batch)}
		return made.After
	})
	if k.undo = left; err == nil {
		if k.undo = nil; slices.ContainsFunc(batch, (*storeRequest).isLate) {
			state, err = made.Before, errStoreSlow
		}
	}
	// A write that failed may have been made, with only its answer lost.
	if err != nil && !made.After.Equal(made.Before) {
		k.undo = append(k.undo, made)
	}
	return state, err
}

func runEdits(state intent.State, batch []*storeRequest) intent.State {
	for _, e := range batch {
		if e.edit == nil {
			continue
		}
		e.step.Before = state
		if e.step.After, e.refusal = e.edit(state); e.refusal == nil {
			state = e.step.After
		}
	}
	return state
}

func (e *storeRequest) isLate() bool { return e.edit != nil && time.Now().After(e.due) }
