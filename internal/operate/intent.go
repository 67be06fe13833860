package operate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/intent"
	"weft/internal/partition"
	"weft/internal/sm"
)

// change stores an edit, waits until it is in force, and posts the event if it was stored and changed anything.
func (b *Backend) change(ctx context.Context, event api.Event, edit func(intent.State) (intent.State, error), inForce func(*sm.Applied) error) error {
	if b.Manager.View() == nil {
		return b.notMaster()
	}
	if b.Manager.Intents == nil {
		return api.Errorf(api.Conflict, "this manager has no store, so it takes no partitions or drains at run time")
	}
	// The edit runs on another goroutine, and this is read only once it is known to have ended.
	var changed bool
	err := b.Manager.Change(ctx, func(state intent.State) (intent.State, error) {
		next, err := edit(state)
		changed = !next.Equal(state)
		return next, err
	}, inForce)
	if (err == nil || errors.Is(err, sm.ErrNotApplied)) && changed {
		b.Manager.Log.Info(event.Text)
		b.Manager.Events().Post(event)
	}
	var refusal *api.Error
	switch {
	case err == nil || errors.As(err, &refusal):
		return err
	case errors.Is(err, sm.ErrNotMaster):
		return b.notMaster()
	case errors.Is(err, sm.ErrNotStored) || errors.Is(err, sm.ErrNotApplied):
		return api.Errorf(api.Unavailable, "%s", ib.Printable(err.Error()))
	default:
		return api.Errorf(api.Invalid, "%v", err)
	}
}

// applied is the last sweep, if it was a master's.
func (b *Backend) applied() (*sm.Applied, error) {
	if a := b.Manager.Applied(); a.View != nil && b.Manager.View() != nil {
		return a, nil
	}
	return nil, b.notMaster()
}

// AddToPartition implements api.Backend.
func (b *Backend) AddToPartition(ctx context.Context, key ib.PKey, change api.PartitionChange) error {
	more := intent.Partition{Name: change.Name, IPoIB: change.IPoIB, Members: map[ib.GUID]intent.Member{}}
	for _, member := range change.Members {
		guid, err := ib.ParseGUID(member.GUID)
		if err != nil {
			return api.Errorf(api.Invalid, "%s", ib.Printable(fmt.Sprintf("%.200s", err)))
		}
		if member.Membership != "full" && member.Membership != "limited" && member.Membership != "" {
			return api.Errorf(api.Invalid, "the membership of %v must be full or limited, not %.20q", guid, member.Membership)
		}
		terms := intent.Member{Full: member.Membership == "full", Index0: change.Index0}
		if earlier, repeated := more.Members[guid]; repeated && earlier != terms {
			return api.Errorf(api.Invalid, "%v is listed as both full and limited", guid)
		}
		more.Members[guid] = terms
	}
	// Bad input is told from a store that is down.
	if _, err := (intent.State{}).Add(key, more); err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	guids := slices.Sorted(maps.Keys(more.Members))
	return b.change(ctx, api.Event{Kind: "partition", Text: fmt.Sprintf("the API has put %s in partition %v", someOf(guids), key.Partition())},
		func(state intent.State) (intent.State, error) { return state.Add(key, more) },
		func(a *sm.Applied) error { return a.CheckMembers(key, guids) })
}

func someOf(guids []ib.GUID) string {
	switch len(guids) {
	case 0:
		return "no member"
	case 1:
		return guids[0].String()
	default:
		return fmt.Sprintf("%v and %d more", guids[0], len(guids)-1)
	}
}

// RemoveFromPartition implements api.Backend.
func (b *Backend) RemoveFromPartition(ctx context.Context, key ib.PKey, members []ib.GUID) error {
	file := b.Manager.Settings().Policy.Partitions
	if members == nil {
		return b.change(ctx, api.Event{Kind: "partition", Text: fmt.Sprintf("the API's part of partition %v was deleted", key.Partition())},
			func(state intent.State) (intent.State, error) {
				p, found := state.Partitions[key.Partition()]
				members = slices.Collect(maps.Keys(p.Members))
				switch {
				case found:
					return state.Delete(key), nil
				case file.Find(key) != nil:
					return state, api.Errorf(api.Conflict, "partition %v is the partition file's: edit that, and reload", key.Partition())
				default:
					return state, api.Errorf(api.NotFound, "there is no partition %v", key.Partition())
				}
			}, func(a *sm.Applied) error { return a.CheckMembers(key, members) })
	}
	a, err := b.applied()
	if err != nil {
		return err
	}
	present := a.Present()
	return b.change(ctx, api.Event{Kind: "partition", Text: fmt.Sprintf("the API has taken %s out of partition %v", someOf(members), key.Partition())},
		func(state intent.State) (intent.State, error) {
			for _, guid := range members {
				port := partition.Port{GUID: guid}
				if id, found := present[guid]; found && a.View.Ports[id].GUID == guid {
					port = a.Member(id)
				}
				if _, added := state.Partitions[key.Partition()].Members[guid]; !added && slices.ContainsFunc(file.KeysOf(port), key.SamePartition) {
					return state, api.Errorf(api.Conflict, "%v is in partition %v by the partition file: edit that, and reload", guid, key.Partition())
				}
			}
			return state.Remove(key, members), nil
		}, func(a *sm.Applied) error { return a.CheckMembers(key, members) })
}
