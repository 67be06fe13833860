package sa

import (
	"bytes"
	"iter"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
)

func nodeRecords(q *query) error {
	var want, record mad.NodeRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	ends := q.endsByLID(mad.NodeRecordLID, want.LID)
	if len(ends) > 1 && q.header.Mask.Has(mad.NodeRecordPortGUID) {
		ends = only(q.ByGUID(want.Info.PortGUID))
	}
	matches, named := q.matcher(&want, mad.NodeRecordLID|mad.NodeRecordDescription), q.header.Mask.Has(mad.NodeRecordDescription)
	for _, id := range ends {
		p, node := q.Port(id), q.NodeOf(id)
		if !q.sees(id.Endpoint()) || named && !bytes.Equal(descriptionText(&node.Description), descriptionText(&want.Description)) {
			continue
		}
		record = mad.NodeRecord{LID: p.Info.LID, Info: node.Info, Description: node.Description}
		record.Info.PortGUID, record.Info.LocalPort = p.GUID, p.Num
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	candidates := q.endpointsByLID(want.LID)
	if !q.header.Mask.Has(mad.NodeRecordLID) && q.header.Mask.Has(mad.NodeRecordPortGUID) {
		candidates = slices.Values([]fabric.Endpoint{q.EndpointByGUID(want.Info.PortGUID)})
	}
	for e, v := range q.vportsWithRecords(candidates) {
		if named && !bytes.Equal(descriptionText(&v.Description), descriptionText(&want.Description)) {
			continue
		}
		record = mad.NodeRecord{LID: v.Info.LID, Info: q.NodeOf(e.Port).Info, Description: v.Description}
		info := &record.Info
		// The host's system image GUID would tell a tenant which guests share a machine.
		info.SystemImageGUID, info.NodeGUID, info.PortGUID = v.Node.GUID, v.Node.GUID, v.Info.GUID
		info.NumPorts, info.LocalPort, info.PartitionCap = v.Node.NumPorts, v.Node.LocalPort, v.Node.PartitionCap
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	return nil
}

// endpointsByLID is endsByLID with the vports. It may yield NoEndpoint.
func (q *query) endpointsByLID(lid ib.LID) iter.Seq[fabric.Endpoint] {
	if q.header.Mask.Has(mad.RecordLID) {
		return slices.Values([]fabric.Endpoint{q.EndpointByLID(lid)})
	}
	return q.AllEndpoints
}

// vportsWithRecords yields those among some endpoints that the requester sees.
func (q *query) vportsWithRecords(candidates iter.Seq[fabric.Endpoint]) iter.Seq2[fabric.Endpoint, *fabric.VPort] {
	return func(yield func(fabric.Endpoint, *fabric.VPort) bool) {
		if !q.Rules.VPortRecords || q.NumVPorts() == 0 {
			return
		}
		for e := range candidates {
			if e.IsVirtual() && q.VPort(e).Info.NeedsLID && q.sees(e) && !yield(e, q.VPort(e)) {
				return
			}
		}
	}
}

// descriptionText leaves out the padding, in which some devices keep the end of an older name.
func descriptionText(d *mad.NodeDescription) []byte {
	text, _, _ := bytes.Cut(d[:], []byte{0})
	return text
}

func portInfoRecords(q *query) error {
	var want, record mad.PortInfoRecord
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
	add := func() error {
		if !record.Info.CapMask.Has(atLeast.CapMask) || record.Info.CapMask2&atLeast.CapMask2 != atLeast.CapMask2 {
			return nil
		}
		return q.answer.add(&record, matches)
	}
	for id := range q.visiblePorts(q.endsByLID(mad.PortInfoRecordLID, want.LID)) {
		record = q.portInfoRecord(id, want.Options)
		if err := add(); err != nil {
			return err
		}
	}
	for e, v := range q.vportsWithRecords(q.endpointsByLID(want.LID)) {
		record = q.portInfoRecord(e.Port, want.Options)
		info := &record.Info
		record.LID, record.Port, info.LID, info.LMC, info.LocalPort, info.MKey = v.Info.LID, v.Node.LocalPort, v.Info.LID, 0, v.Node.LocalPort, 0
		info.State, info.CapMask, info.GUIDCap = q.StateOf(e), v.Info.Caps.Over(info.CapMask), v.Info.GUIDCap
		info.MKeyViolations, info.PKeyViolations, info.QKeyViolations = 0, v.Info.PKeyViolations, v.Info.QKeyViolations
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

func (q *query) portInfoRecord(id fabric.PortID, options uint8) mad.PortInfoRecord {
	p := q.Port(id)
	record := mad.PortInfoRecord{LID: q.lidOf(id), Port: p.Num, Options: options, Info: p.Info}
	if !q.trusted || !q.Rules.HasSecretKey() {
		// The key goes before matching, or a client could find it by guessing.
		record.Info.MKey = 0
	}
	if options&mad.OptionExtendedSpeeds == 0 && q.Speed(id) >= ib.FDR {
		// A client that knows only the old fields is told the fastest speed that they can hold.
		record.Info.SpeedSupported |= mad.SpeedQDR
		record.Info.SpeedEnabled |= mad.SpeedQDR
		record.Info.SpeedActive |= mad.SpeedQDR
	}
	return record
}

func switchInfoRecords(q *query) error {
	var want mad.SwitchInfoRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.RecordLID)
	for lid, sw := range q.visibleSwitches(want.LID) {
		if err := q.answer.add(&mad.SwitchInfoRecord{LID: lid, Info: sw.Info}, matches); err != nil {
			return err
		}
	}
	return nil
}

func smInfoRecords(q *query) error {
	var want mad.SMInfoRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.RecordLID)
	for _, m := range slices.Concat([]subnet.Manager{{Port: q.Local, Info: q.server.options.Self()}}, q.OtherManagers) {
		if !q.inService(m.Port) || !q.sees(m.Port.Endpoint()) || q.header.Mask.Has(mad.RecordLID) && q.ByLID(want.LID) != m.Port {
			continue
		}
		record := mad.SMInfoRecord{LID: q.lidOf(m.Port), Info: m.Info}
		// Whoever has this key can take over the subnet, which is more than sa_key grants.
		record.Info.Key = 0
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	return nil
}

// inService reports whether a port goes by an address that the manager gave it.
func (v *View) inService(id fabric.PortID) bool {
	return id != fabric.NoPort && v.ByLID(v.lidOf(id)) == v.EndOf(id)
}

func linkRecords(q *query) error {
	var want mad.LinkRecord
	if err := mad.Decode(&want, q.data); err != nil {
		return err
	}
	matches := q.matcher(&want, mad.LinkFromLID|mad.LinkToLID)
	for id, p := range q.visiblePorts(q.endsByLID(mad.LinkFromLID, want.FromLID)) {
		if !q.inService(p.Peer) || !q.seesPort(p.Peer) || q.header.Mask.Has(mad.LinkToLID) && q.ByLID(want.ToLID) != q.EndOf(p.Peer) {
			continue
		}
		record := mad.LinkRecord{FromLID: q.lidOf(id), FromPort: p.Num, ToLID: q.lidOf(p.Peer), ToPort: q.Port(p.Peer).Num}
		if err := q.answer.add(&record, matches); err != nil {
			return err
		}
	}
	return nil
}
