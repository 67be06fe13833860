package record

import (
	"maps"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// firstGUID has the bit of a locally administered one, so no real device has it.
const firstGUID ib.GUID = 0x0200_0000_0000_0001

// Anonymise replaces GUIDs, names and serial numbers by their ranks, from which nothing leads back. Equal ones
// stay equal, and all keep their order. It drops the answers that are not known to be free of others.
func Anonymise(s *snapshot.Snapshot) {
	a := &anonymiser{guids: map[ib.GUID]ib.GUID{}, names: newNames()}
	// The first pass only learns what there is.
	for i := range s.Devices {
		a.answers(&s.Devices[i])
	}
	for rank, guid := range slices.Sorted(maps.Keys(a.guids)) {
		a.guids[guid] = firstGUID + ib.GUID(rank)
	}
	a.names.rank()
	for i := range s.Devices {
		s.Devices[i].Answers = a.answers(&s.Devices[i])
	}
	s.Anonymised = true
}

type anonymiser struct {
	guids map[ib.GUID]ib.GUID
	names *names
}

func (a *anonymiser) answers(d *snapshot.Device) answers {
	kept := make(answers, len(d.Answers))
	for _, q := range d.Questions() {
		if answer, keep := a.answer(d, &q, d.Answers[q]); keep {
			kept[q] = answer
		}
	}
	return kept
}

// nameless has the SMPs that hold nothing but capabilities, settings and tables.
var nameless = []mad.AttrID{
	mad.AttrSwitchInfo, mad.AttrPortInfo, mad.AttrPKeyTable, mad.AttrSLToVL, mad.AttrVLArbitration, mad.AttrLinearTable, mad.AttrMulticastTable,
	mad.AttrPortInfoExtended, mad.AttrPortStates, mad.AttrExtPortInfo, mad.AttrExtNodeInfo, mad.AttrARInfo, mad.AttrPrivateLFTInfo, mad.AttrARTable, mad.AttrARGroupTable,
	mad.AttrVirtualizationInfo, mad.AttrVPortStates, mad.AttrVPortPKeyTable,
}

// answer may change the question too.
func (a *anonymiser) answer(d *snapshot.Device, q *snapshot.Question, answer snapshot.Answer) (_ snapshot.Answer, keep bool) {
	switch {
	case q.Class == mad.ClassSMP:
		return a.smp(d, q, answer)
	case q.Attr == mad.AttrClassPortInfo && q.Class != mad.ClassSA:
		return snapshot.Edit(answer, a.classPortInfo), true
	case q.Class == mad.ClassSA && q.Attr == mad.AttrMCMemberRecord:
		// Only broadcast groups are asked for, whose MGID is made of the P_Key.
		return inRecords(q, answer, func(record *mad.MCMemberRecord) { a.replaceIn(&record.PortGID) }), true
	case q.Class == mad.ClassSA && q.Attr == mad.AttrPathRecord:
		return inRecords(q, answer, func(record *mad.PathRecord) { a.replaceIn(&record.SGID); a.replaceIn(&record.DGID) }), true
	case q.Class == mad.ClassVendor:
		return a.vendor(q, answer)
	default:
		return answer, q.Class == mad.ClassPerformance
	}
}

func (a *anonymiser) smp(d *snapshot.Device, q *snapshot.Question, answer snapshot.Answer) (_ snapshot.Answer, keep bool) {
	switch q.Attr {
	case mad.AttrNodeInfo:
		return whole(answer, func(info *mad.NodeInfo) { a.replace(&info.SystemImageGUID, &info.NodeGUID, &info.PortGUID) }), true
	case mad.AttrSMInfo:
		return whole(answer, func(info *mad.SMInfo) { a.replace(&info.GUID) }), true
	case mad.AttrVPortInfo:
		return whole(answer, func(info *mad.VPortInfo) { info.ClearProfile(); a.replace(&info.GUID) }), true
	case mad.AttrVNodeInfo:
		return whole(answer, func(info *mad.VNodeInfo) { a.replace(&info.GUID) }), true
	case mad.AttrGUIDInfo, mad.AttrVPortGUIDInfo:
		return whole(answer, func(block *mad.GUIDBlock) {
			for i := range block {
				a.replace(&block[i])
			}
		}), true
	case mad.AttrNodeDescription, mad.AttrVNodeDescription:
		return whole(answer, func(text *mad.NodeDescription) { *text = mad.Describe(a.names.of(text.String(), d.IsSwitch())) }), true
	case mad.AttrGeneralInfo:
		return answer, q.Modifier == mad.VendorCapsModifier
	default:
		return answer, slices.Contains(nameless, q.Attr)
	}
}

// whole is snapshot.Edit that keeps nothing behind the attribute.
func whole[T any, P interface {
	*T
	mad.Format
}](answer snapshot.Answer, change func(P)) snapshot.Answer {
	value := P(new(T))
	if !answer.Decode(value) {
		return answer
	}
	change(value)
	return snapshot.NewAnswer(mad.Marshal(value))
}

// replace leaves zero alone, which stands for none.
func (a *anonymiser) replace(guids ...*ib.GUID) {
	for _, guid := range guids {
		if *guid != 0 {
			next := a.guids[*guid]
			a.guids[*guid], *guid = next, next
		}
	}
}

func (a *anonymiser) replaceIn(gid *ib.GID) {
	guid := gid.GUID()
	a.replace(&guid)
	*gid = ib.MakeGID(gid.Prefix(), guid)
}

func (a *anonymiser) classPortInfo(info *mad.ClassPortInfo) {
	a.replaceIn(&info.Redirect.GID)
	a.replaceIn(&info.Trap.GID)
}

// inRecords changes the SA's record in a question, where it follows the component mask, and in its answer.
func inRecords[T any, P interface {
	*T
	mad.Format
}](q *snapshot.Question, answer snapshot.Answer, change func(P)) snapshot.Answer {
	after := func(offset int, answer snapshot.Answer) snapshot.Answer {
		if !answer.IsGood() {
			return answer
		}
		data := answer.Bytes()
		return snapshot.NewAnswer(append(data[:offset], whole(snapshot.NewAnswer(data[offset:]), change).Data...))
	}
	const maskSize = 8
	q.Data = after(maskSize, snapshot.Answer{Data: q.Data}).Data
	return after(mad.SAHeaderSize-snapshot.DataOffset(mad.ClassSA), answer)
}

func (a *anonymiser) vendor(q *snapshot.Question, answer snapshot.Answer) (_ snapshot.Answer, keep bool) {
	var module mad.ModuleInfo
	switch register := mad.RegisterID(q.Modifier); {
	case q.Attr != mad.AttrAccessRegister:
		return answer, q.Attr == mad.AttrVendorGeneralInfo
	case register == mad.RegisterPDDR && (snapshot.Answer{Data: q.Data}).Decode(&module) && module.Page == mad.ModulePage:
		return whole(answer, func(info *mad.ModuleInfo) {
			serial := a.names.ofSerial(strings.Trim(string(info.Serial[:]), " \x00"))
			clear(info.Serial[:])
			copy(info.Serial[:], serial)
		}), true
	default:
		return answer, register == mad.RegisterPPCNT
	}
}
