package sim

import (
	"slices"

	"weft/internal/ib"
)

// keys is what packets are checked against. A port that declares no table is in the default partition.
func (p *port) keys() []ib.PKey {
	if p.pkeyCap() == 0 {
		return powerOnPKeys
	}
	return p.pkeys()
}

// keyAt is not valid if the entry is empty or beyond the table.
func (p *port) keyAt(index ib.PKeyIndex) ib.PKey {
	if keys := p.keys(); int(index) < len(keys) {
		return keys[index]
	}
	return 0
}

// findKey finds the key itself, or else the other membership of its partition.
func (p *port) findKey(key ib.PKey) (ib.PKeyIndex, bool) {
	index := slices.Index(p.keys(), key)
	if index < 0 {
		index = slices.IndexFunc(p.keys(), key.SamePartition)
	}
	return ib.PKeyIndex(max(index, 0)), index >= 0 && key.IsValid()
}

// matchKey is the entry under which a packet is received: the full one, if the port holds both.
func (p *port) matchKey(key ib.PKey) (ib.PKeyIndex, bool) {
	index, found := p.findKey(key.Full())
	return index, found && key.MayTalk(p.keyAt(index))
}

// hasMatch is the rule of a receiver, and of the switch port that faces it.
func (p *port) hasMatch(key ib.PKey) bool {
	_, found := p.matchKey(key)
	return found
}

// admitsKey is the rule on the way into a switch: a sender may not claim more than its entry grants.
func (p *port) admitsKey(key ib.PKey) bool {
	return slices.ContainsFunc(p.keys(), func(entry ib.PKey) bool {
		return entry.SamePartition(key) && (entry.IsFull() || !key.IsFull())
	})
}
