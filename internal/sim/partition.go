package sim

import (
	"slices"

	"weft/internal/ib"
)

// keyTable is the start of a P_Key table.
type keyTable []ib.PKey

// keys is what packets are checked against. A port that declares no table is in the default partition.
func (p *port) keys() keyTable {
	if p.pkeyCap() == 0 {
		return powerOnPKeys
	}
	return p.pkeys()
}

// trimKeys ends a table at its last entry that is not empty.
func trimKeys(keys []ib.PKey) []ib.PKey {
	for len(keys) > 0 && !keys[len(keys)-1].IsValid() {
		keys = keys[:len(keys)-1]
	}
	return keys
}

// at is not valid if the entry is empty or beyond the table.
func (t keyTable) at(index ib.PKeyIndex) ib.PKey {
	if int(index) < len(t) {
		return t[index]
	}
	return 0
}

// find finds the key itself, or else the other membership of its partition.
func (t keyTable) find(key ib.PKey) (ib.PKeyIndex, bool) {
	index := slices.Index(t, key)
	if index < 0 {
		index = slices.IndexFunc(t, key.SamePartition)
	}
	return ib.PKeyIndex(max(index, 0)), index >= 0 && key.IsValid()
}

// match is the entry under which a packet is received: the full one, if the table has both.
func (t keyTable) match(key ib.PKey) (ib.PKeyIndex, bool) {
	index, found := t.find(key.Full())
	return index, found && key.MayTalk(t.at(index))
}

// matches is the rule of a receiver, and of the switch port that faces it.
func (t keyTable) matches(key ib.PKey) bool {
	_, found := t.match(key)
	return found
}

// admits is the rule on the way into a switch: a sender may not claim more than its entry grants.
func (t keyTable) admits(key ib.PKey) bool {
	return slices.ContainsFunc(t, func(entry ib.PKey) bool {
		return entry.SamePartition(key) && (entry.IsFull() || !key.IsFull())
	})
}
