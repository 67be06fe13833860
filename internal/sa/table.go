package sa

import (
	"weft/internal/mad"
)

// maxTableSize bounds one answer. Every port of a full subnet makes about 22 MB.
const maxTableSize = 32 << 20

// table builds a response: room for the headers, then the records.
type table struct {
	buf []byte
	// stride is the size of a record, padded to 8 bytes.
	stride int
	count  int
	// single says that the request is a Get, which has room for one record.
	single bool
}

func newTable(method mad.Method) table {
	return table{buf: make([]byte, mad.SAHeaderSize, mad.Size), single: method != mad.MethodGetTable}
}

// add appends a record, unless accept, if there is one, refuses its encoding.
func (t *table) add(record mad.Format, accept func(encoded []byte) bool) error {
	if t.stride == 0 {
		t.stride = (mad.SizeOf(record) + 7) &^ 7
	}
	start := len(t.buf)
	t.buf = append(t.buf, make([]byte, t.stride)...)
	mad.Encode(record, t.buf[start:])
	if accept != nil && !accept(t.buf[start:]) {
		t.buf = t.buf[:start]
		return nil
	}
	switch t.count++; {
	case t.single && t.count > 1:
		return mad.StatusTooManyRecords
	case len(t.buf) > maxTableSize:
		return mad.StatusNoResources
	default:
		return nil
	}
}

// response puts the headers before the records. A table is as long as its
// records; anything else is one whole packet.
func (t *table) response(request *mad.SAHeader, status mad.Status) []byte {
	if status == mad.StatusOK && t.single && t.count == 0 {
		status = mad.StatusNoRecords
	}
	h := *request
	h.Method, h.Status, h.Returning = request.Method.Response(), status, false
	h.Key, h.RMPP, h.RecordWords = 0, mad.RMPP{}, 0
	if status != mad.StatusOK {
		t.buf, t.count = t.buf[:mad.SAHeaderSize], 0
	}
	if t.count > 0 {
		h.RecordWords = uint16(t.stride / 8)
	}
	if status == mad.StatusOK && !t.single {
		h.RMPP = mad.RMPP{Version: mad.RMPPVersion, Type: mad.RMPPTypeData, Flags: mad.RMPPActive}
	} else {
		t.buf = append(t.buf, make([]byte, mad.Size-len(t.buf))...)
	}
	mad.Encode(&h, t.buf)
	return t.buf
}
