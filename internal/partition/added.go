package partition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/intent"
)

// With is the file's policy p, and what the API has added. That only adds: a
// port has the greater of the two memberships, and the file decides the rest
// of a partition that it defines.
func (p *Policy) With(added map[ib.PKey]intent.Partition) *Policy {
	if len(added) == 0 {
		return p
	}
	merged := *p
	merged.Partitions, merged.index, merged.added = slices.Clone(p.Partitions), maps.Clone(p.index), map[ib.GUID]grants{}
	for _, key := range slices.SortedFunc(maps.Keys(added), tableOrder) {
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
	return &merged
}

func (p *Policy) define(key ib.PKey, added intent.Partition) {
	if p.Find(key) == nil {
		p.index[key] = len(p.Partitions)
		p.Partitions = append(p.Partitions, Partition{Name: cmp.Or(added.Name, fmt.Sprintf("%04x", uint16(key))), Key: key})
	}
	part, flags := p.Find(key), defaultGroupFlags
	flags.sl = part.SL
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
	return held, first
}

// NamesIn reports whether the file names guid in the partition of key.
func (p *Policy) NamesIn(guid ib.GUID, key ib.PKey) bool {
	return slices.ContainsFunc(p.byGUID[guid], func(g grant) bool { return g.key.SamePartition(key) })
}
