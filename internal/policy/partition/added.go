package partition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

// With is the file's policy p, and what the API has added. A port has the greater
// of the two memberships, and the file decides the rest of a partition that it defines.
// All that the API takes away is an isolated port's full membership of the default partition.
func (p *Policy) With(added map[ib.PKey]intent.Partition) *Policy {
	if len(added) == 0 {
		return p
	}
	merged := *p
	merged.Partitions, merged.index, merged.added = slices.Clone(p.Partitions), maps.Clone(p.index), map[ib.GUID]grants{}
	for _, key := range slices.SortedFunc(maps.Keys(added), tableOrder) {
		if key == defaultKey {
			// Its members can only be isolated.
			continue
		}
		merged.define(key, added[key])
		for guid, member := range added[key].Members {
			g := grant{key: key, membership: limited, last: 1}
			if member.Full {
				g.membership = full
			}
			if member.Index0 {
				g.lastIndex0 = g.last
			}
			merged.added[guid] = append(merged.added[guid], g)
		}
	}
	// A grant of nothing in the default partition, which is the last in tableOrder, marks an isolated GUID.
	for guid := range (intent.State{Partitions: added}).Isolated() {
		merged.added[guid] = append(merged.added[guid], grant{key: defaultKey})
	}
	return &merged
}

// DefaultName is that of a partition which the API has made without one.
func DefaultName(key ib.PKey) string { return fmt.Sprintf("%04x", uint16(key)) }

// WithoutDefaults has zero for each flag that a partition would have anyway.
func WithoutDefaults(f intent.Flags) intent.Flags {
	if f.MTU == defaultGroupFlags.mtu {
		f.MTU = 0
	}
	if f.Rate == defaultGroupFlags.rate {
		f.Rate = 0
	}
	return f
}

// Flags are its SL, and the MTU and rate of its IPoIB broadcast group, which are zero without one.
func (part *Partition) Flags() intent.Flags {
	for _, g := range part.Groups {
		if g.Broadcast {
			return intent.Flags{MTU: g.MTU, Rate: g.Rate, SL: part.SL}
		}
	}
	return intent.Flags{SL: part.SL}
}

func (p *Policy) define(key ib.PKey, added intent.Partition) {
	if p.Find(key) == nil {
		p.index[key] = len(p.Partitions)
		p.Partitions = append(p.Partitions, Partition{Name: cmp.Or(added.Name, DefaultName(key)), Key: key, SL: added.SL})
	}
	part, flags := p.Find(key), defaultGroupFlags
	flags.mtu, flags.rate, flags.sl = cmp.Or(added.MTU, flags.mtu), cmp.Or(added.Rate, flags.rate), part.SL
	group := flags.group(withKey(broadcast, key), linkLocal)
	if added.IPoIB && !slices.ContainsFunc(part.Groups, func(g Group) bool { return g.MGID == group.MGID }) {
		part.Groups = append(slices.Clip(part.Groups), group)
	}
}

// plusAdded is what a port holds, and its first key, once the API has had its say.
// Index 0 moves only for a host's own GUID, and only if the file leaves it to the default partition.
func (p *Policy) plusAdded(port Port, held grants, first ib.PKey) (grants, ib.PKey) {
	own := p.added[port.GUID]
	if first == ib.DefaultPKey && port.Type == ib.Adapter && !port.IsManager {
		first = index0(own)
	}
	held = combine(held, own, grant.plus)
	for _, alias := range port.Aliases {
		held = combine(held, p.added[alias], grant.plus)
	}
	if p.isolates(port) {
		held = combine(held, grants{{key: defaultKey, membership: limited}}, func(_, only grant) grant { return only })
	}
	return held, first
}

// isolates goes by a port's own GUID, since a guest's alias must not cut off its host.
func (p *Policy) isolates(port Port) bool {
	own := p.added[port.GUID]
	return len(own) > 0 && own[len(own)-1].key == defaultKey && !port.IsManager
}

// NamesIn reports whether the file names guid in the partition of key.
func (p *Policy) NamesIn(guid ib.GUID, key ib.PKey) bool {
	return slices.ContainsFunc(p.byGUID[guid], func(g grant) bool { return g.key.SamePartition(key) })
}
