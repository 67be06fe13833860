package sa

import (
	"slices"

	"weft/internal/mad"
)

const (
	// maxTableSize bounds one answer. Every port of a full subnet makes about 22 MB.
	maxTableSize = 32 << 20
	// lookupBudget and searchBudget bound the work of one request, in records looked at.
	lookupBudget = 8 << 10
	searchBudget = 4 << 20
	// keptTableSize is the largest buffer that is used again.
	keptTableSize = 64 << 10
)

// table builds a response: room for the headers, then the records.
type table struct {
	buf []byte
	// stride is the size of a record, padded to 8 bytes.
	stride int
	count  int
	// single says that the response is one packet, which has room for one record.
	single bool
	// budget is the work that is left. It is negative once the request has asked for too much.
	budget int
}

func (t *table) reset(method mad.Method, budget int) {
	*t = table{
		buf:    slices.Grow(t.buf[:0], mad.Size)[:mad.SAHeaderSize],
		budget: budget,
		single: method != mad.MethodGetTable && method != mad.MethodGetMulti,
	}
}

func (t *table) release() {
	if cap(t.buf) > keptTableSize {
		t.buf = nil
	}
}

// spend counts work against the budget.
func (t *table) spend(cost int) error {
	if t.budget -= cost; t.budget < 0 {
		return mad.StatusNoResources
	}
	return nil
}

// extend adds n zero bytes, and returns them.
func (t *table) extend(n int) []byte {
	start := len(t.buf)
	t.buf = slices.Grow(t.buf, n)[:start+n]
	clear(t.buf[start:])
	return t.buf[start:]
}

// add appends a record, unless accept, if there is one, refuses its encoding.
func (t *table) add(record mad.Format, accept func(encoded []byte) bool) error {
	if err := t.spend(1); err != nil {
		return err
	}
	if t.stride == 0 {
		t.stride = (mad.SizeOf(record) + 7) &^ 7
	}
	encoded := t.extend(t.stride)
	mad.Encode(record, encoded)
	if accept != nil && !accept(encoded) {
		t.buf = t.buf[:len(t.buf)-t.stride]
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

// response turns the request's header into the response's, and puts it before the
// records. A table is as long as its records; anything else is one whole packet.
// An error carries the request's data back.
func (t *table) response(h *mad.SAHeader, status mad.Status, asked []byte) []byte {
	if status == mad.StatusOK && t.single && t.count == 0 {
		status = mad.StatusNoRecords
	}
	h.Method, h.Status, h.Returning = h.Method.Response(), status, false
	h.Key, h.RMPP, h.RecordWords = 0, mad.RMPP{}, 0
	if status != mad.StatusOK {
		t.buf, t.count = t.buf[:mad.SAHeaderSize], 0
		copy(t.extend(mad.SADataSize), asked)
	}
	if h.Attr == mad.AttrMultiPathRecord {
		h.Attr = mad.AttrPathRecord
	}
	if t.count > 0 {
		h.RecordWords = uint16(t.stride / 8)
	}
	if status == mad.StatusOK && !t.single {
		h.RMPP = mad.RMPP{Version: mad.RMPPVersion, Type: mad.RMPPTypeData, Flags: mad.RMPPActive}
	} else {
		t.extend(mad.Size - len(t.buf))
	}
	mad.Encode(h, t.buf)
	return t.buf
}
