package snapshot

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// vendorKeyInfo holds the key of NVIDIA's class.
const vendorKeyInfo mad.AttrID = 0x000f

// mayBeWritten is false for what holds a key that blanker does not know the place of, or may do so.
func mayBeWritten(q Question) bool {
	switch q.Class {
	case mad.ClassSMP, mad.ClassPerformance:
		return q.Attr != mad.AttrNotice
	case mad.ClassSA:
		return q.Attr == mad.AttrPathRecord || q.Attr == mad.AttrMCMemberRecord
	case mad.ClassVendor:
		return q.Attr != mad.AttrNotice && q.Attr != vendorKeyInfo
	default:
		return false
	}
}

// blanker numbers keys from 1 as it meets them. That shows which ports are locked, and which share a key.
type blanker struct {
	mKeys  map[ib.MKey]ib.MKey
	smKeys map[ib.SMKey]ib.SMKey
}

func newBlanker() *blanker { return &blanker{map[ib.MKey]ib.MKey{}, map[ib.SMKey]ib.SMKey{}} }

func (b *blanker) blank(q Question, a Answer) Answer {
	var manager mad.SMInfo
	switch {
	case q.Class != mad.ClassSMP:
	case q.Attr == mad.AttrPortInfo:
		return Edit(a, func(info *mad.PortInfo) { info.MKey = number(b.mKeys, info.MKey) })
	case q.Attr == mad.AttrSMInfo && a.Decode(&manager):
		// What a manager has put behind SMInfo is left out.
		manager.Key = number(b.smKeys, manager.Key)
		return NewAnswer(mad.Marshal(&manager))
	}
	return a
}

func number[K ~uint64](numbers map[K]K, key K) K {
	if key != 0 && numbers[key] == 0 {
		numbers[key] = K(len(numbers) + 1)
	}
	return numbers[key]
}
