package sa

import (
	"cmp"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// portMatcher gives the matcher for a port's records. The components that
// number ports count on switches only: elsewhere the LID names the port.
func (q *query) portMatcher(want mad.Format, portNumbers mad.ComponentMask) func(fabric.PortID) func([]byte) bool {
	onSwitch, elsewhere := q.matcher(want, mad.RecordLID), q.matcher(want, mad.RecordLID|portNumbers)
	return func(id fabric.PortID) func([]byte) bool {
		if q.OnSwitch(id) {
			return onSwitch
		}
		return elsewhere
	}
}

func pKeyTableRecords(q *query) error {
	var want, record mad.PKeyTableRecord
	if err := mad.Decode(&want, q.data); err != nil || !q.trusted {
		return mad.StatusRequestInvalid
	}
	matcherOf := q.portMatcher(&want, mad.PKeyTableRecordPort)
	for id, p := range q.visiblePorts(q.endsByLID(mad.RecordLID, want.LID)) {
		for first := 0; first < len(p.PKeys); first += mad.PKeyBlockSize {
			record = mad.PKeyTableRecord{LID: q.lidOf(id), Port: p.Num, Block: uint16(first / mad.PKeyBlockSize)}
			copy(record.Table[:], p.PKeys[first:])
			if err := q.answer.add(&record, matcherOf(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

// unmanagedVLTables are shown for a port whose tables the manager has not written: all zero, as OpenSM shows them.
var unmanagedVLTables fabric.VLTables

func slToVLRecords(q *query) error {
	var want, record mad.SLToVLRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matcherOf := q.portMatcher(&want, mad.SLToVLRecordIn|mad.SLToVLRecordOut)
	for id, p := range q.visiblePorts(q.endsByLID(mad.RecordLID, want.LID)) {
		record = mad.SLToVLRecord{LID: q.lidOf(id)}
		var lastIn ib.PortNum
		if q.OnSwitch(id) {
			record.Out, lastIn = p.Num, q.NodeOf(id).Info.NumPorts
			// A switch has thousands of these records, too many to encode only to refuse them.
			if q.header.Mask.Has(mad.SLToVLRecordOut) && want.Out != p.Num {
				continue
			}
			if q.header.Mask.Has(mad.SLToVLRecordIn) {
				record.In, lastIn = want.In, min(want.In, lastIn)
			}
		}
		lanes := cmp.Or(p.VLTables, &unmanagedVLTables)
		for in := int(record.In); in <= int(lastIn); in++ {
			if record.In, record.Table = ib.PortNum(in), lanes.SLToVL; in != 0 || p.Num == 0 {
				record.Table = lanes.From(record.In)
			}
			if err := q.answer.add(&record, matcherOf(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func vlArbRecords(q *query) error {
	var want, record mad.VLArbRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matcherOf := q.portMatcher(&want, mad.VLArbRecordPort)
	for id, p := range q.visiblePorts(q.endsByLID(mad.RecordLID, want.LID)) {
		for i, block := range &cmp.Or(p.VLTables, &unmanagedVLTables).Arbitration {
			record = mad.VLArbRecord{LID: q.lidOf(id), Port: p.Num, Block: uint8(i + 1), Table: block}
			if err := q.answer.add(&record, matcherOf(id)); err != nil {
				return err
			}
		}
	}
	return nil
}
