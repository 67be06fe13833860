package operate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

func parseChange(key ib.PKey, change api.PartitionChange) (intent.Partition, error) {
	more := intent.Partition{Name: change.Name, IPoIB: change.IPoIB, Members: map[ib.GUID]intent.Member{}}
	for _, member := range change.Members {
		guid, err := ib.ParseGUID(member.GUID)
		if err != nil {
			return more, api.Errorf(api.Invalid, "%s", ib.Printable(fmt.Sprintf("%.200s", err)))
		}
		if member.Membership != "full" && member.Membership != "limited" && member.Membership != "" {
			return more, api.Errorf(api.Invalid, "the membership of %v must be full or limited, not %.20q", guid, member.Membership)
		}
		terms := intent.Member{Full: member.Membership == "full", Index0: change.Index0, Isolated: change.Isolate}
		if earlier, repeated := more.Members[guid]; repeated && earlier != terms {
			return more, api.Errorf(api.Invalid, "%v is listed as both full and limited", guid)
		}
		more.Members[guid] = terms
	}
	// Bad input is told from a store that is down.
	if _, err := (intent.State{}).Add(key, more); err != nil {
		return more, api.Errorf(api.Invalid, "%v", err)
	}
	return more, nil
}

// AddToPartition implements api.Backend.
func (b *Backend) AddToPartition(ctx context.Context, key ib.PKey, asked api.PartitionChange) (api.PartitionOutcome, error) {
	more, err := parseChange(key, asked)
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	o, err := b.newOutcome(key, slices.Sorted(maps.Keys(more.Members)))
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	c := change{inForce: o.inForce, event: func() api.Event { return o.event("put %s in") }}
	for _, guid := range o.guids {
		c.touches = append(c.touches, entry{o.key, guid})
	}
	file := o.applied.File
	c.edit = func(state intent.State) (next intent.State, err error) {
		if err := checkName(file, state, o.key, more.Name); err != nil {
			return state, err
		}
		next, err = state.Add(key, more)
		o.step = intent.Step{Before: state, After: next}
		return next, err
	}
	if err := b.change(ctx, c); err != nil {
		return api.PartitionOutcome{}, err
	}
	return o.describe(o.notesOnAdding(asked)), nil
}

// checkName lets a partition keep the name that it has, since older states may have one twice.
func checkName(file *partition.Policy, state intent.State, key ib.PKey, name string) error {
	if name == "" || state.Partitions[key].Name == name {
		return nil
	}
	other := file.FindName(name)
	if own := file.Find(key); own != nil && own.Name == name {
		return nil
	} else if other != nil {
		return api.Errorf(api.Conflict, "partition %v is already called %q", other.Key, name)
	}
	for _, other := range slices.Sorted(maps.Keys(state.Partitions)) {
		if other != key && file.Find(other) == nil && cmp.Or(state.Partitions[other].Name, partition.DefaultName(other)) == name {
			return api.Errorf(api.Conflict, "partition %v is already called %q", other, name)
		}
	}
	if other, err := api.ParsePKey(name); err == nil && other != key {
		return api.Errorf(api.Invalid, "the name %q would be read as the P_Key %v", name, other)
	}
	return nil
}

// RemoveFromPartition implements api.Backend.
func (b *Backend) RemoveFromPartition(ctx context.Context, key ib.PKey, members []ib.GUID) (api.PartitionOutcome, error) {
	o, err := b.newOutcome(key, slices.Compact(slices.Sorted(slices.Values(members))))
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	a, by := o.applied, b.origin(o.applied)
	present := a.FindEndpoints(members)
	c := change{revokes: true, inForce: o.inForce, event: func() api.Event { return o.event("taken %s out of") }}
	c.edit = func(state intent.State) (intent.State, error) {
		p, added := state.Partitions[o.key]
		switch {
		case members != nil:
			o.step = intent.Step{Before: state, After: state.Remove(key, members)}
		case added:
			o.step, o.guids = intent.Step{Before: state, After: state.Delete(key)}, slices.Sorted(maps.Keys(p.Members))
		case a.File.Find(key) != nil:
			return state, api.Errorf(api.Conflict, "partition %v is there by %s", o.key, by)
		default:
			return state, api.Errorf(api.NotFound, "there is no partition %v", o.key)
		}
		for _, guid := range members {
			if _, added := p.Members[guid]; !added && slices.ContainsFunc(a.File.KeysOf(partitionPort(a, present, guid)), key.SamePartition) {
				return state, api.Errorf(api.Conflict, "%v is in partition %v by %s", guid, o.key, by)
			}
		}
		return o.step.After, nil
	}
	if err := b.change(ctx, c); err != nil {
		return api.PartitionOutcome{}, err
	}
	return o.describe(o.notesOnRemoving()), nil
}

// origin names what gives the memberships that the API does not, and the way to change them.
func (b *Backend) origin(a *subnet.View) string {
	settings := b.Manager.Settings()
	switch file := settings.ExpectedPartitionFile(); {
	case a.KeptIn != "":
		return fmt.Sprintf("what weft keeps in %s while there is no partition file: copy that to %s, edit it, and reload", a.KeptIn, file)
	case settings.PartitionFile == "":
		return fmt.Sprintf("default, as there is no partition file: write %s, and reload", file)
	default:
		return "the partition file: edit that, and reload"
	}
}
