package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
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

// Partitions implements api.Backend.
func (b *Backend) Partitions() ([]api.Partition, error) {
	a, err := b.applied()
	if err != nil {
		return nil, err
	}
	// A client releases the GUIDs that it does not see, so part of the list is worse than none.
	if a.Guessed {
		return nil, api.Errorf(api.Unavailable, "the API's partitions are not known until the store can be read; see weft status")
	}
	members := b.membersOf(a)
	list := []api.Partition{}
	for _, p := range a.View.Policy.Partitions.Partitions {
		_, added := a.Intent.Partitions[p.Key]
		entry := api.Partition{PKey: p.Key.String(), Name: ib.Printable(p.Name), Source: sourceOf(a.File.Find(p.Key) != nil, added), Members: []api.Member{}}
		entry.IPoIB = slices.ContainsFunc(p.Groups, func(g partition.Group) bool { return g.Broadcast })
		for _, guid := range slices.Sorted(maps.Keys(members[p.Key])) {
			entry.Members = append(entry.Members, members[p.Key][guid])
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b api.Partition) int { return cmp.Compare(a.PKey, b.PKey) })
	return list, nil
}

func sourceOf(file, added bool) string {
	switch {
	case file && added:
		return "both"
	case file:
		return "file"
	default:
		return "api"
	}
}

// membersOf lists by partition the ports that are present, and the GUIDs that the file or the API names. An alias stands for itself, not for its port.
func (b *Backend) membersOf(a *sm.Applied) map[ib.PKey]map[ib.GUID]api.Member {
	present, ports := a.Present(), map[ib.GUID]partition.Port{}
	for guid := range a.File.Named() {
		ports[guid] = partition.Port{GUID: guid}
	}
	for _, p := range a.Intent.Partitions {
		for guid := range p.Members {
			ports[guid] = partition.Port{GUID: guid}
		}
	}
	for guid, id := range present {
		if port := a.Member(id); port.GUID == guid {
			port.Aliases = nil
			ports[guid] = port
		}
	}
	members, names := map[ib.PKey]map[ib.GUID]api.Member{}, b.names()
	for guid, port := range ports {
		byFile, member := a.File.KeysOf(port), api.Member{GUID: guid.String()}
		var id fabric.PortID
		if id, member.Present = present[guid]; member.Present {
			node := a.View.NodeOf(id)
			member.Node, member.Name = node.Info.NodeGUID.String(), names.Of(node)
		}
		keys := a.View.Policy.Partitions.KeysOf(port)
		for _, key := range keys {
			_, added := a.Intent.Partitions[key.Partition()].Members[guid]
			// ALL is every port, not every GUID that is named somewhere.
			if port.Type == 0 && !added && !a.File.NamesIn(guid, key) {
				continue
			}
			member.Source, member.Membership = sourceOf(slices.ContainsFunc(byFile, key.SamePartition), added), membershipOf(keys, key)
			if members[key.Partition()] == nil {
				members[key.Partition()] = map[ib.GUID]api.Member{}
			}
			members[key.Partition()][guid] = member
		}
	}
	return members
}

func membershipOf(keys []ib.PKey, key ib.PKey) string {
	switch full := slices.Contains(keys, key.Full()); {
	case full && slices.Contains(keys, key.Partition()):
		return "both"
	case full:
		return "full"
	default:
		return "limited"
	}
}
