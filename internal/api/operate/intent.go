package operate

import (
	"context"
	"errors"
	"slices"
	"sync"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/sm"
	"weft/internal/subnet"
)

// change is an edit of the stored state.
type change struct {
	// edit runs on another goroutine, perhaps more than once.
	edit    func(intent.State) (intent.State, error)
	inForce func(*subnet.View) error
	// event is asked for only if something has changed.
	event func() api.Event
	// touches are the entries that it may have to take back. revokes says that it is never taken back.
	touches []entry
	revokes bool

	// The rest is what a dry run cannot tell from the edit. notes is asked for after inForce, and may be nil.
	reset   []intent.Place
	enables *cable
	notes   func() []string
}

// entry is a member of a partition, with no GUID its flags, with no key a job's port, and with neither the drains, ports and copies.
type entry struct {
	key  ib.PKey
	guid ib.GUID
}

// turns makes changes of one entry wait for each other, so that none succeeds on what another then takes back.
type turns struct {
	// mu guards busy, whose channels are closed when a change ends.
	mu   sync.Mutex
	busy map[entry]chan struct{}
}

func (t *turns) take(ctx context.Context, entries []entry) (release func(), err error) {
	t.mu.Lock()
	for {
		at := slices.IndexFunc(entries, func(e entry) bool { return t.busy[e] != nil })
		if at < 0 {
			break
		}
		earlier := t.busy[entries[at]]
		t.mu.Unlock()
		select {
		case <-earlier:
		case <-ctx.Done():
			return nil, api.Errorf(api.Unavailable, "nothing was changed, as an earlier change has not ended yet")
		}
		t.mu.Lock()
	}
	defer t.mu.Unlock()
	ended := make(chan struct{})
	for _, e := range entries {
		t.busy[e] = ended
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, e := range entries {
			delete(t.busy, e)
		}
		close(ended)
	}, nil
}

// change stores an edit, waits until it is in force, and posts the event if the edit stays and changed anything.
func (b *Backend) change(ctx context.Context, c change) error {
	if err := b.mayChange(); err != nil {
		return err
	}
	release, err := b.turns.take(ctx, c.touches)
	if err != nil {
		return err
	}
	defer release()
	run := b.Manager.Change
	if c.revokes {
		run = b.Manager.Revoke
	}
	// This is read only once the edit is known to have ended.
	var changed bool
	err = run(ctx, func(state intent.State) (intent.State, error) {
		next, err := c.edit(state)
		changed = !next.Equal(state)
		return next, err
	}, c.inForce)
	if (err == nil || errors.Is(err, sm.ErrNotApplied)) && changed {
		b.announce(c.event())
	}
	return b.explain(err)
}

func (b *Backend) mayChange() error {
	if b.Manager.View() == nil {
		return b.notMaster()
	}
	if b.Manager.Intents == nil {
		return api.Errorf(api.Conflict, "this manager has no store, so it takes no partitions, drains or jobs at run time")
	}
	return nil
}

func (b *Backend) announce(event api.Event) {
	b.Manager.Log.Info(event.Text)
	b.history.log.Post(event)
}

// explain gives the error of a change its kind.
func (b *Backend) explain(err error) error {
	var refusal *api.Error
	switch {
	case errors.Is(err, sm.ErrUnsure):
		return api.Errorf(api.Conflict, "%v", err)
	case errors.Is(err, sm.ErrTakenBack) && errors.As(err, &refusal):
		return refusal
	case errors.Is(err, sm.ErrNotStored) || errors.Is(err, sm.ErrNotApplied) || errors.Is(err, sm.ErrTakenBack):
		return api.Errorf(api.Unavailable, "%s", ib.Printable(err.Error()))
	case err == nil || errors.As(err, &refusal):
		return err
	case errors.Is(err, sm.ErrNotMaster):
		return b.notMaster()
	default:
		return api.Errorf(api.Invalid, "%v", err)
	}
}

// applied is the last sweep, if it was a master's.
func (b *Backend) applied() (*subnet.View, error) {
	if a := b.Manager.Status().Applied; a != nil && b.Manager.View() != nil {
		return a, nil
	}
	return nil, b.notMaster()
}
