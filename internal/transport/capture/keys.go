package capture

import (
	"encoding/binary"

	"weft/internal/mad"
)

// span is where a key lies in a header or a record.
type span struct{ offset, size int }

func (s span) blank(b []byte) { clear(b[min(s.offset, len(b)):min(s.offset+s.size, len(b))]) }

var (
	// classKey follows the common header: an SMP's M_Key, a PM_Key, a CC_Key or the vendor class's key.
	classKey = span{mad.HeaderSize, 8}
	saKey    = span{36, 8}
	// heldCCKey is the one in CongestionKeyInfo.
	heldCCKey = span{mad.CongestionDataOffset, 8}
	// refusedKey is the M_Key that trap 256 tells of.
	refusedKey = span{24, 8}

	smpKeys    = map[mad.AttrID]span{mad.AttrPortInfo: {0, 8}, mad.AttrSMInfo: {8, 8}}
	recordKeys = map[mad.AttrID]span{mad.AttrPortInfoRecord: {4, 8}, mad.AttrSMInfoRecord: {12, 8}, mad.AttrServiceRecord: {32, 16}}
)

// blankKeys zeroes every secret in a whole message, which is at least one MAD long.
func blankKeys(message []byte) {
	h := mad.PeekSAHeader(message)
	if h.Class != mad.ClassSA {
		classKey.blank(message)
		if h.Class == mad.ClassCongestion && h.Attr == mad.AttrCongestionKeyInfo {
			heldCCKey.blank(message)
		}
		if data := message[mad.SMPDataOffset:]; h.Class.IsSMP() {
			keyIn(smpKeys, h.Attr, data).blank(data)
		}
		return
	}
	saKey.blank(message)
	stride := int(h.RecordWords) * 8
	if stride == 0 {
		stride = len(message)
	}
	for at := mad.SAHeaderSize; at < len(message); at += stride {
		keyIn(recordKeys, h.Attr, message[at:]).blank(message[at:])
	}
}

// keyIn is empty for an attribute that holds no key.
func keyIn(keys map[mad.AttrID]span, attr mad.AttrID, data []byte) span {
	const trapOffset = 4
	if attr == mad.AttrNotice && len(data) >= trapOffset+2 && mad.TrapNumber(binary.BigEndian.Uint16(data[trapOffset:])) == mad.TrapBadMKey {
		return refusedKey
	}
	return keys[attr]
}
