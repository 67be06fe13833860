package sim

import (
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// firstVendorAttribute starts the range of SMPs that each vendor defines for itself.
const firstVendorAttribute mad.AttrID = 0xff00

var unsupported = snapshot.Answer{Status: mad.StatusUnsupportedAttribute}

// recorded is a restored node's answer to a request, unless the model is to give it. The model has
// all that a Set can change. What a device refused or dropped, it does again.
func (n *Network) recorded(f *flight, at arrival) (answer snapshot.Answer, isRecorded bool) {
	end := at.port.end()
	d := end.node.record
	if d == nil {
		return answer, false
	}
	q := snapshot.QuestionOf(&f.Header, f.body)
	q.Agent = end.number
	answer, found := d.Answers[q]
	isGet := f.Method == mad.MethodGet
	switch {
	case q.Class == mad.ClassSA || q.Class == mad.ClassSMP && q.Attr == mad.AttrSMInfo:
		return n.recordedManager(end, q, answer, found && isGet)
	case q.Class == mad.ClassSMP && end.virtual != nil && isVirtualAttribute(q.Attr):
		return answer, found && !answer.IsGood()
	case q.Class != mad.ClassSMP && n.restoring.Still && (!found || !isGet):
		return snapshot.Answer{Silent: true}, true
	case found && (!answer.IsGood() || isGet && (!end.models(q) || n.restoring.Still && (q.Class != mad.ClassSMP || q.Attr == mad.AttrPortStates))):
		return answer, true
	case found && end.models(q):
		return snapshot.Answer{}, false
	case q.Class == mad.ClassSMP:
		// A vendor's attribute that nobody asked for is not made up.
		return unsupported, q.Attr >= firstVendorAttribute && q.Attr != mad.AttrExtPortInfo
	default:
		return unsupported, q.Class != mad.ClassPerformance && q.Class != mad.ClassCongestion
	}
}

func (n *Network) recordedManager(p *port, q snapshot.Question, answer snapshot.Answer, found bool) (snapshot.Answer, bool) {
	switch {
	case !p.recordedSM:
		return snapshot.Answer{}, false
	case !found && q.Class == mad.ClassSA:
		return snapshot.Answer{Silent: true}, true
	case !found:
		return unsupported, true
	case q.Class == mad.ClassSMP && n.restoring.SMKey != nil:
		return snapshot.Edit(answer, func(info *mad.SMInfo) { info.Key = n.restoring.SMKey(info.Key) }), true
	default:
		return answer, true
	}
}

// models reports whether the model has taken a recorded answer over.
func (p *port) models(q snapshot.Question) bool {
	if q.Class != mad.ClassSMP {
		return q.Class == mad.ClassPerformance && counterSet(q.Attr) != nil
	}
	switch nd := p.node; q.Attr {
	case mad.AttrNodeInfo:
		// One that cannot be true has no model.
		info, _ := nd.record.NodeInfo(p.number)
		return info.Type == nd.Type && info.NumPorts == nd.identity.NumPorts && (nd.isSwitch() || info.LocalPort == p.number)
	case mad.AttrPortStates, mad.AttrExtPortInfo, mad.AttrARInfo, mad.AttrPrivateLFTInfo:
		return true
	default:
		return q.Attr >= mad.AttrNodeDescription && q.Attr <= mad.AttrMulticastTable
	}
}

// replay makes a reply of a recorded answer.
func (f *flight) replay(answer snapshot.Answer) mad.Status {
	data := f.Data[:]
	if !f.Class.IsSMP() {
		data = f.body[snapshot.DataOffset(f.Class):]
	}
	if answer.IsGood() {
		clear(data)
		copy(data, answer.Data)
	}
	return answer.Status
}
