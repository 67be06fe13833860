package sa

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// The SA's capabilities in its ClassPortInfo.
const (
	capMaskMatch = 1 << 13

	cap2FullPortInfo   = 1 << 6
	cap2ExtendedSpeeds = 1 << 7
	cap2Mask2Match     = 1 << 10
	cap2Width2x        = 1 << 13
	cap2HDR            = 1 << 15
	cap2NDR            = 1 << 17

	// responseTime promises an answer within about a quarter of a second.
	responseTime = 16
)

func classPortInfo(q *query) error {
	if q.header.Method != mad.MethodGet {
		return mad.StatusUnsupportedAttribute
	}
	return q.answer.add(&mad.ClassPortInfo{
		BaseVersion:  mad.BaseVersion,
		ClassVersion: mad.SAVersion,
		CapMask:      capMaskMatch,
		CapMask2:     cap2FullPortInfo | cap2ExtendedSpeeds | cap2Mask2Match | cap2Width2x | cap2HDR | cap2NDR,
		ResponseTime: responseTime,
		Redirect:     mad.Destination{QP: ib.QP1, QKey: ib.ManagementQKey},
		Trap:         mad.Destination{QKey: ib.ManagementQKey},
	}, nil)
}

// only is a list of one port, or of none for NoPort.
func only(id fabric.PortID) []fabric.PortID {
	if id == fabric.NoPort {
		return nil
	}
	return []fabric.PortID{id}
}

// endsByLID is the port that owns lid if the query gives that component, and every end port otherwise.
func (q *query) endsByLID(component mad.ComponentMask, lid ib.LID) []fabric.PortID {
	if q.header.Mask.Has(component) {
		return only(q.ByLID(lid))
	}
	return q.Ends
}

func nodeRecords(q *query) error {
	var want mad.NodeRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	ends := q.endsByLID(mad.NodeRecordLID, want.LID)
	if len(ends) > 1 && q.header.Mask.Has(mad.NodeRecordPortGUID) {
		ends = only(q.ByGUID(want.Info.PortGUID))
	}
	matches := q.matcher(&want, mad.NodeRecordLID)
	for _, id := range ends {
		if !q.sees(id) {
			continue
		}
		p, node := &q.Ports[id], q.NodeOf(id)
		record := mad.NodeRecord{LID: p.Info.LID, Info: node.Info, Description: node.Description}
		record.Info.PortGUID, record.Info.LocalPort = p.GUID, p.Num
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	return nil
}

func portInfoRecords(q *query) error {
	var want mad.PortInfoRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	mask := q.header.Mask
	// These components are met by any port with at least the given capabilities.
	var atLeast mad.PortInfo
	special := mad.PortInfoRecordLID | mad.PortInfoRecordOptions
	if q.header.Modifier&mad.AnyCapabilitiesModifier != 0 {
		special |= mad.PortInfoRecordCapMask | mad.PortInfoRecordCapMask2
		if mask.Has(mad.PortInfoRecordCapMask) {
			atLeast.CapMask = want.Info.CapMask
		}
		if mask.Has(mad.PortInfoRecordCapMask2) {
			atLeast.CapMask2 = want.Info.CapMask2
		}
	}
	if !mask.Has(mad.PortInfoRecordOptions) {
		want.Options = 0
	}
	matches := q.matcher(&want, special)
	for _, end := range q.endsByLID(mad.PortInfoRecordLID, want.LID) {
		if !q.sees(end) {
			continue
		}
		for id, p := range q.PortsOf(q.Ports[end].Node) {
			if q.EndOf(id) != end || !p.Info.CapMask.Has(atLeast.CapMask) || p.Info.CapMask2&atLeast.CapMask2 != atLeast.CapMask2 {
				continue
			}
			record := q.portInfoRecord(id, want.Options)
			if err := q.answer.add(&record, matches); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *query) portInfoRecord(id fabric.PortID, options uint8) mad.PortInfoRecord {
	p := &q.Ports[id]
	record := mad.PortInfoRecord{LID: q.Ports[q.EndOf(id)].Info.LID, Port: p.Num, Options: options, Info: p.Info}
	// The key goes before matching, or a client could find it by guessing.
	record.Info.MKey = 0
	if options&mad.OptionExtendedSpeeds == 0 && q.Speed(id) >= ib.FDR {
		// A client that knows only the old fields is told the fastest speed that they can hold.
		record.Info.SpeedSupported |= mad.SpeedQDR
		record.Info.SpeedEnabled |= mad.SpeedQDR
		record.Info.SpeedActive = mad.SpeedQDR
	}
	return record
}
