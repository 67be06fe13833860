package sm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/sa"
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

// Applied is what a sweep made of the stored intent. It never changes.
type Applied struct {
	// View is nil unless the sweep was a master's that got as far as to publish one, and the rest is then empty.
	View *sa.View
	// File is the partitions without the API's.
	File *partition.Policy
	// KeptIn is the path of their copy, if they stand in for a partition file that is missing.
	KeptIn string
	// Copies has the switch ports behind which a device is left out for its GUID.
	Copies map[intent.Place]bool
	// Intent is what the sweep went by. Guessed says that it is only the last copy of a store that could not be read.
	Intent  intent.State
	Guessed bool
	// Aliases are by port GUID.
	Aliases map[ib.GUID][]ib.GUID

	edition uint64
	routes  *plan.Routes
	// final says that no sweep follows to do better.
	final bool
	// superseded is closed when there is a newer one.
	superseded chan struct{}
}

// Intent is what the store last said, which may not be in force yet.
func (m *Manager) Intent() intent.State { return m.storeWorker.kept.Load().state }

// Applied is that of the last sweep.
func (m *Manager) Applied() *Applied { return m.applied.Load() }

// publishApplied is called after each sweep.
func (l *loop) publishApplied(report *Report) {
	next := &Applied{final: report.isFinal(), superseded: make(chan struct{})}
	if l.isMaster() && l.published {
		next.View, next.File, next.Aliases = l.m.sa.View(), l.wanted.base.Policy.Partitions, l.registry.aliases
		next.KeptIn, next.Copies = l.wanted.partitions.keptIn(), l.discovery.copies.LeftOut()
		next.edition, next.routes = l.wanted.taken.edition, l.routing.routes
		next.Intent, next.Guessed = l.wanted.taken.state, l.wanted.surveyed != nil
	}
	close(l.m.applied.Swap(next).superseded)
}

// Change stores what edit makes of the intent, and waits for a sweep by it in which inForce finds no fault.
// If there is none, it takes the change back. edit may be called more than once, and on another goroutine.
// Changes that are made at the same time share their write and their sweep. It needs Options.Intents.
func (m *Manager) Change(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*Applied) error) error {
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
	_ = m.awaitApplied(ctx, undo.result.edition, func(*Applied) error { return nil })
	return fmt.Errorf("%w: %w", ErrTakenBack, lacking)
}

// Revoke is Change for one that takes keys away. It is never taken back, or a host could keep its key by not answering.
func (m *Manager) Revoke(ctx context.Context, edit func(intent.State) (intent.State, error), inForce func(*Applied) error) error {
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

func (m *Manager) awaitApplied(ctx context.Context, edition uint64, inForce func(*Applied) error) error {
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	var lacking error
	for {
		a := m.applied.Load()
		if a.View != nil && !a.Guessed && a.edition >= edition {
			if lacking = inForce(a); lacking == nil || a.final {
				return lacking
			}
		}
		if m.machine.State() != ib.SMMaster {
			return errors.New("this manager is no longer the master")
		}
		select {
		case <-a.superseded:
		case <-m.storeWorker.stopped:
			return errStopped
		case <-ctx.Done():
			return cmp.Or(lacking, errors.New("no sweep has got that far yet"))
		}
	}
}

// Present maps each port GUID and alias on the fabric to its port.
func (a *Applied) Present() map[ib.GUID]fabric.PortID {
	present := map[ib.GUID]fabric.PortID{}
	for id, p := range a.View.AllPorts() {
		if p.IsEnd {
			present[p.GUID] = id
			for _, alias := range a.Aliases[p.GUID] {
				present[alias] = id
			}
		}
	}
	delete(present, 0)
	return present
}

// Member is an end port, as the partitions see it.
func (a *Applied) Member(id fabric.PortID) partition.Port {
	return a.View.Policy.Member(a.View.Fabric, id, a.Aliases[a.View.Ports[id].GUID])
}

// CheckMembers fails unless each GUID that is present, and the switch port
// that faces it, has confirmed just the membership that it is to have in a partition.
func (a *Applied) CheckMembers(key ib.PKey, guids []ib.GUID) error {
	v := a.View
	of := func(keys []ib.PKey) []ib.PKey {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(keys), func(k ib.PKey) bool { return !k.SamePartition(key) })))
	}
	named := make(map[ib.GUID]bool, len(guids))
	for _, guid := range guids {
		named[guid] = true
	}
	for id, p := range v.AllPorts() {
		if !p.IsEnd || !named[p.GUID] && !slices.ContainsFunc(a.Aliases[p.GUID], func(alias ib.GUID) bool { return named[alias] }) {
			continue
		}
		want := of(v.Policy.Partitions.KeysOf(a.Member(id)))
		held := p.PKeys != nil && p.UnsurePKeys == nil && slices.Equal(of(p.PKeys), want) && slices.Equal(of(v.UsableKeys(id)), want)
		if p.Peer != fabric.NoPort && v.Filters(p.Peer) {
			filter := &v.Ports[p.Peer]
			held = held && filter.PKeys != nil && filter.UnsurePKeys == nil
		}
		if !held {
			return fmt.Errorf("%s has not taken its P_Keys; the log says why", v.PortName(id))
		}
	}
	return nil
}
