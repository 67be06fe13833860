package partition

import (
	"cmp"
	"math/bits"
	"slices"

	"weft/internal/ib"
)

// defaultKey is the default partition, without the membership bit.
const defaultKey ib.PKey = 0x7fff

// membership is a set of the two keys of a partition.
type membership uint8

const (
	limited membership = 1 << iota
	full
	both = limited | full
)

// grant is what the mentions of some ports in one partition come to. Mentions are numbered from 1 in the order of the file.
type grant struct {
	key        ib.PKey
	membership membership
	// last is the mention that gave the membership, and lastIndex0 the last one under indx0, or 0.
	last, lastIndex0 int
}

// then lets the later mention win.
func (g grant) then(other grant) grant {
	if other.last > g.last {
		g.membership, g.last = other.membership, other.last
	}
	g.lastIndex0 = max(g.lastIndex0, other.lastIndex0)
	return g
}

// plus only adds membership.
func (g grant) plus(other grant) grant {
	g.membership |= other.membership
	return g
}

// grants has one grant for each partition, in tableOrder.
type grants []grant

// tableOrder is the order in which OpenSM fills a table on a little-endian host.
func tableOrder(a, b ib.PKey) int {
	return cmp.Compare(bits.ReverseBytes16(uint16(a)), bits.ReverseBytes16(uint16(b)))
}

// settle turns mentions in the order of the file into grants.
func settle(mentions grants) grants {
	slices.SortFunc(mentions, func(a, b grant) int { return tableOrder(a.key, b.key) })
	settled := mentions[:0]
	for _, m := range mentions {
		if n := len(settled) - 1; n >= 0 && settled[n].key == m.key {
			settled[n] = settled[n].then(m)
		} else {
			settled = append(settled, m)
		}
	}
	return settled
}

// combine merges two lists, with join for a partition that is in both. The result may be a itself.
func combine(a, b grants, join func(grant, grant) grant) grants {
	if len(b) == 0 {
		return a
	}
	merged := make(grants, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch order := tableOrder(a[0].key, b[0].key); {
		case order < 0:
			merged, a = append(merged, a[0]), a[1:]
		case order > 0:
			merged, b = append(merged, b[0]), b[1:]
		default:
			merged, a, b = append(merged, join(a[0], b[0])), a[1:], b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

func (list grants) areFullInDefault() bool {
	return !slices.ContainsFunc(list, func(g grant) bool { return g.key == defaultKey && g.membership&full == 0 })
}

// KeysOf is the keys that a port gets. The first belongs at index 0, and the
// rest are in the order in which OpenSM appends them to an empty table.
func (p *Policy) KeysOf(port Port) []ib.PKey {
	ofType := p.byType[0]
	if port.IsVirtual {
		ofType = p.virtual
	} else if port.Type.IsValid() {
		ofType = p.byType[port.Type]
	}
	held := combine(ofType, p.byGUID[port.GUID], grant.then)
	if port.IsManager {
		held = combine(held, p.manager, grant.then)
	}
	first := index0(held)
	for _, alias := range port.Aliases {
		if named := p.byGUID[alias]; named != nil {
			held = combine(held, throughAlias(ofType, named), grant.plus)
		}
	}
	held, first = p.plusAdded(port, held, first)

	keys := make([]ib.PKey, 0, len(held)+1)
	for _, g := range held {
		if g.key == defaultKey && port.IsManager && g.membership == limited || !p.allowBoth && g.membership == both {
			g.membership = full
		}
		if g.membership&limited != 0 {
			keys = append(keys, g.key)
		}
		if g.membership&full != 0 {
			keys = append(keys, g.key.Full())
		}
	}
	moveToFront(keys, first)
	return keys
}

// throughAlias is what an alias holds of the partitions that name it. A later ALL overrides its mention, as it would a port's.
func throughAlias(ofType, named grants) grants {
	held := slices.Clone(named)
	for i, g := range held {
		if at, found := slices.BinarySearchFunc(ofType, g, func(a, b grant) int { return tableOrder(a.key, b.key) }); found {
			held[i] = g.then(ofType[at])
		}
	}
	return held
}

// index0 is the key that is wanted at index 0. The last mention under indx0
// decides, unless its partition mentions the port again without it. Of a pair
// of keys, OpenSM puts the limited one there under indx0, and else the full one.
func index0(held grants) ib.PKey {
	var latest grant
	for _, g := range held {
		if g.lastIndex0 > latest.lastIndex0 {
			latest = g
		}
	}
	if latest.lastIndex0 == 0 || latest.lastIndex0 != latest.last {
		return ib.DefaultPKey
	}
	return latest.key
}

// moveToFront puts key first, or failing that the other key of its partition.
func moveToFront(keys []ib.PKey, key ib.PKey) {
	at := slices.Index(keys, key)
	if at < 0 {
		at = slices.IndexFunc(keys, key.SamePartition)
	}
	if at > 0 {
		key = keys[at]
		copy(keys[1:at+1], keys[:at])
		keys[0] = key
	}
}
