package differential_test

import (
	"testing"

	"weft/internal/mad"
)

// answered is a rewrite of silence into an error.
func answered(status mad.Status) rewrite {
	return func(_ *pair, q request, a *answer) {
		if a.dropped {
			h := mad.PeekSAHeader(q.encode(0))
			a.head = head{method: h.Method.Response(), status: status, attr: h.Attr, mask: h.Mask}
		}
	}
}

func TestMethodsOfEachRecord(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{}), trusted(hostA)
	readOnly := []mad.Attribute{
		&mad.NodeRecord{}, &mad.PortInfoRecord{}, &mad.SLToVLRecord{}, &mad.SwitchInfoRecord{}, &mad.LinearTableRecord{},
		&mad.MulticastTableRecord{}, &mad.SMInfoRecord{}, &mad.LinkRecord{}, &mad.PKeyTableRecord{},
		&mad.VLArbRecord{}, &mad.PathRecord{}, &mad.InformInfoRecord{},
	}
	for i, record := range readOnly {
		p.compare(from.request(mad.MethodGetMulti, record, 0))
		q := from.request([]mad.Method{mad.MethodSet, mad.MethodDelete}[i%2], record, 0)
		q.openSMDrops = true
		p.compare(q, rule{noAnswer, answered(mad.StatusUnsupportedAttribute)})
	}
	for _, record := range []mad.Attribute{&mad.GUIDInfoRecord{LID: 3}, &mad.MCMemberRecord{}, &mad.ServiceRecord{}, &mad.InformInfo{}} {
		for _, method := range []mad.Method{mad.MethodGet, mad.MethodGetTable, mad.MethodGetMulti, mad.MethodSet, mad.MethodDelete} {
			p.compare(from.request(method, record, 1))
		}
	}
	p.query(from, &mad.MultiPathRecord{}, 0)
	p.compare(from.request(mad.MethodGetTable, &mad.ClassPortInfo{}, 0))
	p.compare(from.request(mad.MethodGetMulti, &mad.ClassPortInfo{}, 0))
	single := from.request(mad.MethodGetMulti, &mad.MultiPathRecord{}, 0)
	single.spoil = func(h *mad.SAHeader) { h.RMPP = mad.RMPP{} }
	p.compare(single)
}

func TestClassPortInfo(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"plain": "", "QoS": "qos TRUE\n", "no multicast": "disable_multicast TRUE\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const notices, ndr = 1 << 1, 1 << 17
			newPair(t, setup{options: options}).compare(untrusted(hostA).request(mad.MethodGet, &mad.ClassPortInfo{}, 0),
				rule{capabilities, edit(func(r *mad.ClassPortInfo) { r.CapMask, r.CapMask2 = r.CapMask-notices, r.CapMask2+ndr })})
		})
	}
}

func TestRequestsThatOpenSMDrops(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{})
	q := untrusted(hostA).request(mad.MethodGet, &mad.NodeRecord{LID: hostA.lid}, mad.RecordLID)
	q.openSMDrops = true
	for _, c := range []struct {
		spoil  func(*mad.SAHeader)
		status mad.Status
	}{
		{func(h *mad.SAHeader) { h.Attr = 0x0016 }, mad.StatusUnsupportedAttribute},
		{func(h *mad.SAHeader) { h.Attr = mad.AttrNotice }, mad.StatusUnsupportedAttribute},
		{func(h *mad.SAHeader) { h.Method = mad.MethodGetTraceTable }, mad.StatusUnsupportedAttribute},
		{func(h *mad.SAHeader) { h.Method = 0x20 }, mad.StatusUnsupportedMethod},
	} {
		q.spoil = c.spoil
		p.compare(q, rule{noAnswer, answered(c.status)})
	}
	q.spoil, q.key, q.weftDrops = nil, saKey+1, true
	if !p.compare(q).dropped {
		t.Error("a request with a wrong key was answered")
	}
}
