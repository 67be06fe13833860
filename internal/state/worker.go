// Package state keeps what must last beyond a term, off the manager's loop: one versioned intent, in a folder or in etcd,
// which standbys copy and masters merge; and the M_Keys that managers share.
package state

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/replica"
	"weft/internal/smp/mkey"
)

const (
	// Timeout bounds one use of a store.
	Timeout = 3 * time.Second
	// Patience bounds the loop's wait for it.
	Patience = 2 * time.Second
	// Poll is how often a store is read that others write to, or that could not be read.
	Poll = time.Second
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

// Options are what a Worker is made of.
type Options struct {
	// Intents, SharedKeys and Folder may be nil. Without Intents or Folder no state is copied.
	Intents    IntentStore
	SharedKeys SharedKeyStore
	Folder     Folder
	Exchange   *replica.Exchange
	IsMaster   func() bool
	// Self is the manager's port GUID, which is known before it is master or has peers.
	Self func() ib.GUID
	Log  *slog.Logger
}

// Worker is the goroutine that talks to the stores, so that a slow one holds up nobody else.
type Worker struct {
	Options
	// Term counts this manager's terms as master. The loop writes it.
	Term atomic.Uint64
	// Changed tells the loop that Kept has a new edition. Stopped is closed when Run has ended.
	Changed, Stopped chan struct{}

	requests chan *Request
	kept     atomic.Pointer[Kept]

	// The rest is Run's. unshared has the entries that the store has not taken. They are offered again, so that a store which only reads stays failed.
	unshared mkey.Keys
	// undo has the failed changes that the store may hold, oldest first. They are taken back before any other is made.
	undo     []intent.Step
	versions versions
	// begun is the last term for which the loop has said that it has heard the peers, or zero if this manager has stood by since.
	begun uint64
	// judged is the term in which the loop has decided whether a manager is awaited, or zero.
	judged uint64
}

// Kept is what the stores last said. It never changes.
type Kept struct {
	intent.Versioned
	// EverPartitions has each partition that State has had since the start, and EverIsolated each GUID that it has isolated.
	EverPartitions map[ib.PKey]bool
	EverIsolated   map[ib.GUID]bool
	Keys           mkey.Keys
	// Edition rises with each change that the loop has to act on, and KeyEdition with each change of keys.
	Edition, KeyEdition uint64
	// Term is the last in which State was read from the store.
	Term              uint64
	StateErr, KeysErr error
}

// Request is a change of state or of keys, or with neither a request to read both.
type Request struct {
	Edit func(intent.State) (intent.State, error)
	Keys mkey.Keys
	// Undo is a stored change to take back.
	Undo *intent.Step
	// Roster replaces lists of managers. first says that the state has no history yet.
	Roster func(roster *intent.Roster, first bool)
	// Begins says that a new master has heard its peers. Settles lets Edit through while managers are awaited.
	Begins, Settles bool
	// Judged says that the roster now has every manager that this term has to wait for.
	Judged bool
	// Ever are partitions to count among the API's from now on, although the state has never had them.
	Ever map[ib.PKey]intent.Partition
	// Copied has the answer wait until every live standby has the change.
	Copied bool

	// The Worker sets these, and then closes done.
	Step    intent.Step
	Refusal error
	Result  *Kept

	// due is shortly before the sender stops waiting. An edit that is stored later is taken back.
	due  time.Time
	done chan struct{}
}

// NewWorker has read nothing yet.
func NewWorker(options Options) *Worker {
	if options.Intents == nil {
		options.Folder = nil
	}
	w := &Worker{Options: options, requests: make(chan *Request), Changed: make(chan struct{}, 1), Stopped: make(chan struct{})}
	w.versions = versions{writer: newWriter(), faults: fault.NewLog(options.Log)}
	w.kept.Store(&Kept{})
	return w
}

// Kept is the latest.
func (w *Worker) Kept() *Kept { return w.kept.Load() }

// The errors of a request.
var (
	ErrSlow      = errors.New("the store has not answered in time")
	ErrStopped   = errors.New("the manager is stopping")
	ErrNotMaster = errors.New("this manager is not the master")
	ErrUnsure    = errors.New("this manager may have missed changes, so it takes none until the other is back, or until: weft settle ports, or: weft settle stored")
)

// Send waits for a request. After an error its keys may still be stored, but its edit does not stay.
func (w *Worker) Send(ctx context.Context, e *Request, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.done, e.due = make(chan struct{}), time.Now().Add(patience-patience/10)
	select {
	case w.requests <- e:
	case <-w.Stopped:
		return ErrStopped
	case <-ctx.Done():
		return ErrSlow
	}
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return ErrSlow
	}
}

// Post is Send that waits for nothing.
func (w *Worker) Post(e *Request) {
	e.done = make(chan struct{})
	go func() {
		select {
		case w.requests <- e:
		case <-w.Stopped:
		}
	}()
}

// Run serves requests, and follows the peers, until ctx ends.
func (w *Worker) Run(ctx context.Context) error {
	defer close(w.Stopped)
	var poll <-chan time.Time
	for {
		var batch []*Request
		states, changed := w.Exchange.States()
		// A copy that could not be stored is tried again with the poll.
		if isNews := w.hasNews(states); !isNews || poll != nil && w.versions.considered == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case e := <-w.requests:
				batch = w.gather(e)
			case <-changed:
				continue
			case <-poll:
			}
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		result := w.runRequests(ctx, batch)
		for _, e := range batch {
			e.Result = result
			close(e.done)
		}
		if poll = nil; w.SharedKeys != nil || result.StateErr != nil || w.Folder != nil && w.versions.considered == nil {
			poll = time.After(Poll)
		}
	}
}

// gather adds the requests that are waiting.
func (w *Worker) gather(first *Request) []*Request {
	batch := []*Request{first}
	for len(batch) < maxBatch {
		select {
		case e := <-w.requests:
			batch = append(batch, e)
		default:
			return batch
		}
	}
	return batch
}

func (w *Worker) runRequests(ctx context.Context, batch []*Request) *Kept {
	whole := ctx
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	old, term := w.kept.Load(), w.Term.Load()
	next := *old
	if w.SharedKeys != nil {
		w.storeKeys(ctx, batch, &next)
	}
	own, err := w.storeState(ctx, batch, &next)
	// What was read from the store itself is better than a store's last copy.
	if next.StateErr = err; err == nil {
		next.Versioned, next.Term = own, term
	} else if old.Term == 0 {
		next.State = own.State
	}
	if w.Folder != nil && err == nil {
		// Standbys come before ports, so that no port is ahead of the manager that takes over.
		if w.offerState(own); slices.ContainsFunc(batch, func(e *Request) bool { return e.Copied && e.Refusal == nil }) {
			w.awaitCopies(whole)
		}
	}
	next.EverPartitions = withKeysOf(old.EverPartitions, next.State.Partitions)
	for _, e := range batch {
		next.EverPartitions = withKeysOf(next.EverPartitions, e.Ever)
	}
	next.EverIsolated = withKeysOf(old.EverIsolated, next.State.Isolated())
	failed := func(k *Kept) [3]bool { return [3]bool{k.StateErr != nil, k.KeysErr != nil, len(k.History.Awaited) > 0} }
	if next.Term != old.Term || failed(&next) != failed(old) || !next.State.Equal(old.State) || !slices.Equal(next.History.Conflicts, old.History.Conflicts) {
		next.Edition++
	}
	if w.kept.Store(&next); next.Edition != old.Edition {
		select {
		case w.Changed <- struct{}{}:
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

func (w *Worker) storeKeys(ctx context.Context, batch []*Request, next *Kept) {
	entries := w.unshared
	if entries == nil || !w.IsMaster() {
		entries = mkey.Keys{}
	}
	for _, e := range batch {
		maps.Copy(entries, e.Keys)
	}
	keys, err := w.SharedKeys.ShareKeys(ctx, entries)
	if w.unshared = nil; err != nil {
		w.unshared = entries
	}
	if next.KeysErr = err; err == nil && !maps.Equal(keys, next.Keys) {
		next.Keys = keys
		next.KeyEdition++
	}
}

func (w *Worker) storeState(ctx context.Context, batch []*Request, next *Kept) (own intent.Versioned, err error) {
	if w.Intents == nil {
		return own, nil
	}
	if w.Folder != nil {
		w.readOffers()
	}
	if w.IsMaster() {
		return w.updateState(ctx, batch, next)
	}
	for _, e := range batch {
		e.Refusal = ErrNotMaster
	}
	// The store is another master's by now, who may have made the same change.
	w.undo, w.begun, w.judged = nil, 0, 0
	if own.State, err = w.Intents.LoadIntent(ctx); err != nil || w.Folder == nil {
		return own, err
	}
	if w.hasVanished(own.State, next) {
		if own.State = next.State; w.saveCopy(own.State) {
			w.saveHistory(w.versions.history)
		}
	}
	return w.adopt(own.State), nil
}

// hasBegun is false from the election until the peers have been heard. The loop counts the term only between the two.
func (w *Worker) hasBegun() bool { return w.begun != 0 && w.begun == w.Term.Load() }

func (w *Worker) updateState(ctx context.Context, batch []*Request, last *Kept) (own intent.Versioned, err error) {
	for _, e := range batch {
		if e.Undo != nil {
			w.undo = append(w.undo, *e.Undo)
		}
		if e.Begins {
			w.begun = w.Term.Load()
		}
		if e.Judged {
			w.judged = w.Term.Load()
		}
	}
	var made intent.Step
	// left are the steps that the store turns out to hold.
	left := w.undo
	state, err := w.update(ctx, func(state intent.State) intent.State {
		if left = nil; w.Folder != nil {
			if w.hasVanished(state, last) {
				state = last.State
			}
			own = w.merge(state)
			state = own.State
		}
		for _, step := range slices.Backward(w.undo) {
			// Only a state that has filled up meanwhile has no room for what was there.
			if reverted, err := state.Revert(step); err == nil && !reverted.Equal(state) {
				state, left = reverted, slices.Insert(left, 0, step)
			}
		}
		made = intent.Step{Before: state, After: runEdits(state, batch, len(own.History.Awaited) > 0)}
		return made.After
	})
	if w.undo = left; err == nil {
		if w.undo = nil; slices.ContainsFunc(batch, (*Request).isLate) {
			state, err = made.Before, ErrSlow
		}
	}
	// A write that failed may have been made, with only its answer lost.
	if err != nil && !made.After.Equal(made.Before) {
		w.undo = append(w.undo, made)
	}
	if own.State = state; err != nil || w.Folder == nil {
		return own, err
	}
	own.History = w.stamp(state, own.History, batch)
	if w.saveHistory(own.History); !w.hasBegun() {
		own = w.versions.sound(state)
	}
	return own, nil
}

// update leaves an empty shared store empty while the state may lack changes: the manager that has them would take the store's in their place.
func (w *Worker) update(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	isSure := w.judged != 0 && w.judged == w.Term.Load() && len(w.versions.history.Awaited) == 0
	if shared, can := w.Intents.(sharedStore); !can || isSure || w.Folder == nil || shared.IsShared() {
		return w.Intents.UpdateIntent(ctx, edit)
	}
	old, err := w.Intents.LoadIntent(ctx)
	if err != nil {
		return old, err
	}
	if w.isShared() {
		return w.Intents.UpdateIntent(ctx, edit)
	}
	next := edit(old)
	if next.Equal(old) {
		return old, nil
	}
	if err := w.Folder.SaveIntent(next); err != nil {
		return old, err
	}
	return next, nil
}

func runEdits(state intent.State, batch []*Request, unsure bool) intent.State {
	for _, e := range batch {
		if e.Edit == nil {
			continue
		}
		if unsure && !e.Settles {
			e.Refusal = ErrUnsure
			continue
		}
		e.Step.Before = state
		if e.Step.After, e.Refusal = e.Edit(state); e.Refusal == nil {
			state = e.Step.After
		}
	}
	return state
}

func (e *Request) isLate() bool { return e.Edit != nil && time.Now().After(e.due) }
