package sa

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// query is one request, and its answer so far. A goroutine uses the same one
// for request after request, so a handler keeps no part of it.
type query struct {
	*View
	server *Server
	state  *state
	header mad.SAHeader
	// data is all that follows the header, padded to at least the size of a packet.
	data      []byte
	peer      transport.Address
	requester fabric.PortID
	// trusted says that the request carries the SA's key.
	trusted bool
	answer  table

	padded [mad.Size]byte
}

// methods has one attribute's handlers. They run on several goroutines at once, and an error is a mad.Status.
type methods = map[mad.Method]func(*query) error

func readOnly(handler func(*query) error) methods {
	return methods{mad.MethodGet: handler, mad.MethodGetTable: handler}
}

var handlers = func() map[mad.AttrID]methods {
	all := map[mad.AttrID]methods{
		mad.AttrClassPortInfo:  {mad.MethodGet: classPortInfo},
		mad.AttrNodeRecord:     readOnly(nodeRecords),
		mad.AttrPortInfoRecord: readOnly(portInfoRecords),
		mad.AttrPathRecord:     readOnly(pathRecords),
	}
	maps.Copy(all, stateHandlers)
	return all
}()

func (s *Server) newQuery() *query { return &query{server: s, state: s.state} }

// respond returns the response to a request, which is good until q is next used.
func (q *query) respond(request transport.Packet) []byte {
	whole := request.MAD
	if len(whole) < mad.Size {
		// A sender may leave off the unused end of a packet.
		whole = q.padded[:]
		clear(whole[copy(whole, request.MAD):])
	}
	q.header = mad.PeekSAHeader(whole)
	q.View, q.peer, q.data = q.server.View(), request.Peer, whole[mad.SAHeaderSize:]
	q.answer.reset(q.header.Method)
	if len(request.MAD) < mad.SAHeaderSize {
		return q.answer.response(&q.header, mad.StatusRequestInvalid)
	}
	return q.answer.response(&q.header, statusOf(q.run()))
}

// release lets go of what an idle goroutine should not hold.
func (q *query) release() {
	q.View, q.data = nil, nil
	q.answer.release()
}

func statusOf(err error) mad.Status {
	if err == nil {
		return mad.StatusOK
	}
	if status, ok := errors.AsType[mad.Status](err); ok {
		return status
	}
	return mad.StatusRequestInvalid
}

func (q *query) run() error {
	h := &q.header
	handler := handlers[h.Attr][h.Method]
	switch {
	case h.BaseVersion != mad.BaseVersion || h.ClassVersion != mad.SAVersion:
		return mad.StatusBadVersion
	case !isSAMethod(h.Method):
		return mad.StatusUnsupportedMethod
	case handler == nil:
		return mad.StatusUnsupportedAttribute
	case q.View == nil:
		return mad.StatusBusy
	}
	if q.requester = q.ByLID(q.peer.LID); q.requester == fabric.NoPort {
		return mad.StatusDenied
	}
	if q.trusted = h.Key != 0; q.trusted && h.Key != q.Rules.Key {
		q.server.wrongKey.log(q.server.options.Log, fault.WrongSAKey, func() string {
			return fmt.Sprintf("refused a request from %s, whose key is not sa_key", q.PortName(q.requester))
		})
		return mad.StatusRequestInvalid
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

// sees reports whether the requester may know of an end port: it is trusted, or shares a partition with it.
func (q *query) sees(id fabric.PortID) bool {
	return q.trusted || id == q.requester || sharedKey(q.Keys(q.requester), q.Keys(id), 0) != 0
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
