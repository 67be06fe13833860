package sm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// changePatience is how long a change that is stored may take to reach the ports.
const changePatience = 30 * time.Second

var (
	// ErrNotMaster is the error for a change that another manager has to make.
	ErrNotMaster = errors.New("this manager is not the master")
	// ErrNotStored is wrapped by the error for a change that the store has not confirmed.
	ErrNotStored = errors.New("the store has not confirmed the change, so it is not made")
	// ErrTakenBack is wrapped by the error for a change that could not be put in force.
	ErrTakenBack = errors.New("the change could not be put in force, and is taken back")
	// ErrNotApplied is wrapped by the error for a change that is stored, and that sweeps will go on trying to make.
	ErrNotApplied = errors.New("the change is stored, but is not in force")
)

// Intent is what the store last said, which may not be in force yet.
func (m *Manager) Intent() intent.State { return m.storeWorker.kept.Load().state }

// Change stores what edit makes of the intent, and waits for a sweep by it in which inForce finds no fault.
// If there is none, it takes the change back. edit may be called more than once, and on another goroutine.
// Changes that are made at the same time share their write and their sweep. It needs Options.Intents.
func (m *Manager) Change(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*subnet.View) error) error {
	e := &storeRequest{edit: edit}
	if err := m.store(ctx, e); err != nil {
		return err
	}
	// A caller that goes away must not leave the change half made.
	ctx = context.WithoutCancel(ctx)
	lacking := m.awaitApplied(ctx, e.result.edition, inForce)
	if lacking == nil {
		return nil
	}
	if e.step.After.Equal(e.step.Before) {
		return fmt.Errorf("%w: %w", ErrNotApplied, lacking)
	}
	undo := &storeRequest{undo: &e.step}
	err := m.storeWorker.send(ctx, undo, 3*storeTimeout)
	if err == nil {
		err = undo.refusal
	}
	if err != nil {
		return fmt.Errorf("%w: %w; it could not be taken back: %w", ErrNotApplied, lacking, err)
	}
	if undo.result.stateErr != nil {
		return fmt.Errorf("%w when the store answers again: %w", ErrTakenBack, lacking)
	}
	// What this sweep cannot restore, the next ones do.
	_ = m.awaitApplied(ctx, undo.result.edition, func(*subnet.View) error { return nil })
	return fmt.Errorf("%w: %w", ErrTakenBack, lacking)
}

// Revoke is Change for one that takes keys away. It is never taken back, or a host could keep its key by not answering.
func (m *Manager) Revoke(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*subnet.View) error) error {
	e := &storeRequest{edit: edit}
	if err := m.store(ctx, e); err != nil {
		return err
	}
	if err := m.awaitApplied(ctx, e.result.edition, inForce); err != nil {
		return fmt.Errorf("%w: %w", ErrNotApplied, err)
	}
	return nil
}

func (m *Manager) store(ctx context.Context, e *storeRequest) error {
	if m.machine.State() != ib.SMMaster {
		return ErrNotMaster
	}
	err := ctx.Err()
	if err == nil {
		err = m.storeWorker.send(context.WithoutCancel(ctx), e, 3*storeTimeout)
	}
	if err == nil {
		err = e.result.stateErr
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	return e.refusal
}

func (m *Manager) awaitApplied(ctx context.Context, edition uint64, inForce func(*subnet.View) error) error {
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	var lacking error
	for {
		status := m.Status()
		if v := status.Applied; v != nil && !v.Guessed && status.edition >= edition {
			if lacking = inForce(v); lacking == nil || status.isFinal() {
				return lacking
			}
		}
		if m.machine.State() != ib.SMMaster {
			return errors.New("this manager is no longer the master")
		}
		select {
		case <-status.next:
		case <-m.storeWorker.stopped:
			return errStopped
		case <-ctx.Done():
			return cmp.Or(lacking, errors.New("no sweep has got that far yet"))
		}
	}
}
