package operate

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

func (b *Backend) addChange(key ib.PKey, asked *api.PartitionChange) (change, *outcome, error) {
	more, err := parseChange(key, asked)
	if err != nil {
		return change{}, nil, err
	}
	o, err := b.newOutcome(key, slices.Sorted(maps.Keys(more.Members)))
	if err != nil {
		return change{}, nil, err
	}
	c := change{inForce: o.inForce, event: func() api.Event { return o.event("put %s in") }, notes: func() []string { return o.notesOnAdding(asked) }}
	for _, guid := range o.guids {
		c.touches = append(c.touches, entry{o.key, guid})
	}
	if more.Flags != (intent.Flags{}) || asked.SL != nil {
		c.touches = append(c.touches, entry{key: o.key})
	}
	c.edit = func(state intent.State) (next intent.State, err error) {
		if err := checkName(o.earlier.File, state, o.key, more.Name); err != nil {
			return state, err
		}
		if next, err = state.Add(key, more); err != nil {
			return state, err
		}
		p := next.Partitions[o.key]
		if flags := flagsAfter(state.Partitions[o.key].Flags, more.Flags, asked.SL != nil); flags != p.Flags {
			p.Flags = flags
			next, err = next.Set(key, p)
		}
		o.step = intent.Step{Before: state, After: next}
		return next, err
	}
	return c, o, nil
}

// setChange may take keys away, and so is never taken back.
func (b *Backend) setChange(key ib.PKey, asked *api.PartitionChange) (change, *outcome, error) {
	whole, err := parseChange(key, asked)
	if err != nil {
		return change{}, nil, err
	}
	o, err := b.newOutcome(key, nil)
	if err != nil {
		return change{}, nil, err
	}
	whole.Flags = partition.WithoutDefaults(whole.Flags)
	c := change{revokes: true, inForce: o.inForce, event: func() api.Event { return o.event("added, changed or removed %s, and so set") }}
	c.touches = []entry{{key: o.key}}
	for guid := range whole.Members {
		c.touches = append(c.touches, entry{o.key, guid})
	}
	c.notes = func() []string { return append(o.notesOnAdding(asked), o.notesOnRemoving()...) }
	c.edit = func(state intent.State) (next intent.State, err error) {
		if err := checkName(o.earlier.File, state, o.key, whole.Name); err != nil {
			return state, err
		}
		next, err = state.Set(key, whole)
		o.step = intent.Step{Before: state, After: next}
		o.guids = intent.Union(slices.Collect(maps.Keys(state.Partitions[o.key].Members)), slices.Collect(maps.Keys(whole.Members)))
		return next, err
	}
	return c, o, nil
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

func (b *Backend) removeChange(key ib.PKey, members []ib.GUID) (change, *outcome, error) {
	o, err := b.newOutcome(key, slices.Compact(slices.Sorted(slices.Values(members))))
	if err != nil {
		return change{}, nil, err
	}
	a, by := o.applied, b.origin(o.applied)
	present := findMembers(a, members)
	c := change{revokes: true, inForce: o.inForce, event: func() api.Event { return o.event("taken %s out of") }, notes: o.notesOnRemoving}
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
	return c, o, nil
}
