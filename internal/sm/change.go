package sm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/state"
	"weft/internal/subnet"
)

// changePatience is how long a change that is stored may take to reach the ports.
const changePatience = 30 * time.Second

var (
	// ErrNotMaster is the error for a change that another manager has to make.
	ErrNotMaster = state.ErrNotMaster
	// ErrUnsure is the error for a change while another manager may have made some that this one lacks.
	ErrUnsure = state.ErrUnsure
	// ErrNotStored is wrapped by the error for a change that the store has not confirmed.
	ErrNotStored = errors.New("the store has not confirmed the change, so it is not made")
	// ErrTakenBack is wrapped by the error for a change that could not be put in force.
	ErrTakenBack = errors.New("the change could not be put in force, and is taken back")
	// ErrNotApplied is wrapped by the error for a change that is stored, and that sweeps will go on trying to make.
	ErrNotApplied = errors.New("the change is stored, but is not in force")
)

// Intent is what the store last said, which may not be in force yet.
func (m *Manager) Intent() intent.State { return m.state.Kept().State }

// Change stores what edit makes of the intent, and waits for a sweep by it in which inForce finds no fault.
// If there is none, it takes the change back. edit may be called more than once, and on another goroutine.
// Changes that are made at the same time share their write and their sweep. It needs Options.Intents.
func (m *Manager) Change(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*subnet.View) error) error {
	e := &state.Request{Edit: edit}
	if err := m.store(ctx, e); err != nil {
		return err
	}
	// A caller that goes away must not leave the change half made.
	ctx = context.WithoutCancel(ctx)
	lacking := m.awaitApplied(ctx, e.Result.Edition, inForce)
	if lacking == nil {
		return nil
	}
	if e.Step.After.Equal(e.Step.Before) {
		return fmt.Errorf("%w: %w", ErrNotApplied, lacking)
	}
	undo := &state.Request{Undo: &e.Step, Copied: true}
	err := m.state.Send(ctx, undo, 3*state.Timeout)
	if err == nil {
		err = undo.Refusal
	}
	if err != nil {
		return fmt.Errorf("%w: %w; it could not be taken back: %w", ErrNotApplied, lacking, err)
	}
	if undo.Result.StateErr != nil {
		return fmt.Errorf("%w when the store answers again: %w", ErrTakenBack, lacking)
	}
	// What this sweep cannot restore, the next ones do.
	_ = m.awaitApplied(ctx, undo.Result.Edition, func(*subnet.View) error { return nil })
	return fmt.Errorf("%w: %w", ErrTakenBack, lacking)
}

// Revoke is Change for one that takes keys away. It is never taken back, or a host could keep its key by not answering.
func (m *Manager) Revoke(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*subnet.View) error) error {
	e := &state.Request{Edit: edit}
	if err := m.store(ctx, e); err != nil {
		return err
	}
	if err := m.awaitApplied(ctx, e.Result.Edition, inForce); err != nil {
		return fmt.Errorf("%w: %w", ErrNotApplied, err)
	}
	return nil
}

func (m *Manager) store(ctx context.Context, e *state.Request) error {
	if m.machine.State() != ib.SMMaster {
		return ErrNotMaster
	}
	e.Copied = true
	err := ctx.Err()
	if err == nil {
		err = m.state.Send(context.WithoutCancel(ctx), e, 3*state.Timeout)
	}
	if err == nil {
		err = e.Result.StateErr
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	return e.Refusal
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
		case <-m.state.Stopped:
			return state.ErrStopped
		case <-ctx.Done():
			return cmp.Or(lacking, errors.New("no sweep has got that far yet"))
		}
	}
}
