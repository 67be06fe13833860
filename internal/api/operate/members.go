package operate

import (
	"cmp"
	"context"
	"fmt"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

func parseChange(key ib.PKey, change *api.PartitionChange) (intent.Partition, error) {
	more := intent.Partition{Name: change.Name, IPoIB: change.IPoIB, Members: map[ib.GUID]intent.Member{}}
	var err error
	if more.Flags, err = intent.FlagsOf(change.MTU, change.Gbps, *cmp.Or(change.SL, new(0))); err != nil {
		return more, api.Errorf(api.Invalid, "%v", err)
	}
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
	return b.changePartition(ctx, func() (change, *outcome, error) { return b.addChange(key, &asked) })
}

// SetPartition implements api.Backend.
func (b *Backend) SetPartition(ctx context.Context, key ib.PKey, whole api.PartitionChange) (api.PartitionOutcome, error) {
	return b.changePartition(ctx, func() (change, *outcome, error) { return b.setChange(key, &whole) })
}

// RemoveFromPartition implements api.Backend.
func (b *Backend) RemoveFromPartition(ctx context.Context, key ib.PKey, members []ib.GUID) (api.PartitionOutcome, error) {
	return b.changePartition(ctx, func() (change, *outcome, error) { return b.removeChange(key, members) })
}

func (b *Backend) changePartition(ctx context.Context, prepare func() (change, *outcome, error)) (api.PartitionOutcome, error) {
	c, o, err := prepare()
	if err == nil {
		err = b.change(ctx, c)
	}
	if err != nil {
		return api.PartitionOutcome{}, err
	}
	return o.describe(c.notes()), nil
}

func (b *Backend) partitionChange(request *api.PartitionRequest) (change, *outcome, error) {
	key, err := api.ParsePKey(request.PKey)
	if err != nil {
		return change{}, nil, err
	}
	switch request.Action {
	case api.Add:
		return b.addChange(key, &request.Change)
	case api.Set:
		return b.setChange(key, &request.Change)
	case api.Delete:
		return b.removeChange(key, nil)
	case api.Remove:
		guids := make([]ib.GUID, len(request.Change.Members))
		for i, member := range request.Change.Members {
			if guids[i], err = ib.ParseGUID(member.GUID); err != nil {
				return change{}, nil, api.Errorf(api.Invalid, "%.40q is not a GUID", member.GUID)
			}
		}
		return b.removeChange(key, guids)
	default:
		return change{}, nil, api.Errorf(api.Invalid, "expected the action add, set, remove or delete, not %.40q", request.Action)
	}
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
