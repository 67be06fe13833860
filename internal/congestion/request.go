package congestion

import (
	"weft/internal/mad"
	"weft/internal/transport"
)

// request is one exchange with a congestion-control agent. It implements transport.Request.
type request struct {
	visit  *visit
	method mad.Method
	slot
	data string
	// done gets the answer's attribute, or an error, which is a mad.Status if the agent refused.
	done func(answer []byte, err error)

	status mad.Status
	answer []byte
}

func (r *request) Device() string { return r.visit.name }

func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	clear(buf)
	mad.Encode(&mad.CongestionHeader{Key: r.visit.round.rules.Key, Header: mad.Header{
		BaseVersion: mad.BaseVersion, Class: mad.ClassCongestion, ClassVersion: mad.CongestionVersion,
		Method: r.method, Attr: r.attr, Modifier: r.modifier, TID: mad.TID(tid),
	}}, buf)
	copy(buf[mad.CongestionDataOffset:], r.data)
	return r.visit.to
}

func (r *request) Accept(response []byte) bool {
	var h mad.Header
	if mad.Decode(&h, response) != nil || h.Class != mad.ClassCongestion || h.Method != mad.MethodGetResp || h.Attr != r.attr || h.Status&mad.StatusBusy != 0 {
		return false
	}
	r.status, r.answer = h.Status, response[min(len(response), mad.CongestionDataOffset):]
	return true
}

func (r *request) Finish(err error) {
	if err == nil && r.status != mad.StatusOK {
		err = r.status
	}
	r.done(r.answer, err)
}
