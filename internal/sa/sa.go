// Package sa is the subnet administrator: it answers hosts' queries from the
// published snapshot, and never waits for a sweep.
package sa

import (
	"errors"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// query is one request, and its answer so far.
type query struct {
	*View
	header mad.SAHeader
	// data is the request's record, padded to the size of a packet.
	data      []byte
	requester fabric.PortID
	answer    table
}

// handlers find the records for a Get or a GetTable. An error is a mad.Status.
var handlers = map[mad.AttrID]func(*query) error{
	mad.AttrClassPortInfo:  classPortInfo,
	mad.AttrNodeRecord:     nodeRecords,
	mad.AttrPortInfoRecord: portInfoRecords,
	mad.AttrPathRecord:     pathRecords,
}

// Answer returns the response to a request, or nil if it is too short to be
// one. Without a view the answer is "busy", on which clients ask again.
func Answer(view *View, request transport.Packet) []byte {
	q := &query{View: view, data: make([]byte, mad.SADataSize)}
	if mad.Decode(&q.header, request.MAD) != nil {
		return nil
	}
	copy(q.data, request.MAD[mad.SAHeaderSize:])
	q.answer = newTable(q.header.Method)

	status := mad.StatusOK
	if err := q.run(request.Peer.LID); err != nil && !errors.As(err, &status) {
		status = mad.StatusNoResources
	}
	return q.answer.response(&q.header, status)
}

func (q *query) run(from ib.LID) error {
	h := &q.header
	handler := handlers[h.Attr]
	switch {
	case h.BaseVersion != mad.BaseVersion || h.ClassVersion != mad.SAVersion:
		return mad.StatusBadVersion
	case !isSAMethod(h.Method):
		return mad.StatusUnsupportedMethod
	case handler == nil || h.Method != mad.MethodGet && h.Method != mad.MethodGetTable:
		return mad.StatusUnsupportedAttribute
	case q.View == nil:
		return mad.StatusBusy
	}
	if q.requester = q.ByLID(from); q.requester == fabric.NoPort {
		return mad.StatusDenied
	}
	return handler(q)
}

func isSAMethod(m mad.Method) bool {
	switch m {
	case mad.MethodGet, mad.MethodSet, mad.MethodGetTable, mad.MethodGetTraceTable, mad.MethodGetMulti, mad.MethodDelete:
		return true
	default:
		return false
	}
}

// sees reports whether the requester shares a partition with an end port.
func (q *query) sees(id fabric.PortID) bool {
	return id == q.requester || sharedKey(q.Ports[q.requester].PKeys, q.Ports[id].PKeys, 0) != 0
}

// sharedKey is the first of the keys in ours with which their holder can talk
// to the holder of theirs, or 0. A valid only restricts the search to its partition.
func sharedKey(ours, theirs []ib.PKey, only ib.PKey) ib.PKey {
	for _, key := range ours {
		if key.IsValid() && (!only.IsValid() || key.SamePartition(only)) && slices.ContainsFunc(theirs, key.MayTalk) {
			return key
		}
	}
	return 0
}
