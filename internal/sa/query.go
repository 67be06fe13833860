package sa

import (
	"errors"
	"fmt"
	"maps"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/subnet"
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
	requester fabric.Endpoint
	// byAlias says that the GRH has one of the requester's aliases.
	byAlias bool
	// trusted says that the request carries the SA's key, and that this counts.
	trusted bool
	// atOnce says that the query runs on the receiving goroutine.
	atOnce bool
	answer table
	// news waits until the state's lock is given up.
	news *subnet.JoinRefused

	// padded and paths are here so that a path query allocates nothing.
	padded [mad.Size]byte
	paths  pathQuery
}

// methods has one attribute's handlers. They run on several goroutines at once, and an error is a mad.Status.
type methods = map[mad.Method]func(*query) error

func readOnly(handler func(*query) error) methods {
	return methods{mad.MethodGet: handler, mad.MethodGetTable: handler}
}

// onlyMethod calls a request by any other method invalid, as OpenSM does for these attributes.
func onlyMethod(method mad.Method, handler func(*query) error) methods {
	all := methods{}
	for _, other := range []mad.Method{mad.MethodGet, mad.MethodGetTable, mad.MethodGetMulti, mad.MethodSet, mad.MethodDelete} {
		all[other] = func(*query) error { return mad.StatusRequestInvalid }
	}
	all[method] = handler
	return all
}

var handlers = func() map[mad.AttrID]methods {
	all := map[mad.AttrID]methods{
		mad.AttrClassPortInfo:        onlyMethod(mad.MethodGet, classPortInfo),
		mad.AttrNodeRecord:           readOnly(nodeRecords),
		mad.AttrPortInfoRecord:       readOnly(portInfoRecords),
		mad.AttrSwitchInfoRecord:     readOnly(switchInfoRecords),
		mad.AttrSMInfoRecord:         readOnly(smInfoRecords),
		mad.AttrLinkRecord:           readOnly(linkRecords),
		mad.AttrLinearTableRecord:    readOnly(linearTableRecords),
		mad.AttrMulticastTableRecord: readOnly(multicastTableRecords),
		mad.AttrPKeyTableRecord:      readOnly(pKeyTableRecords),
		mad.AttrSLToVLRecord:         readOnly(slToVLRecords),
		mad.AttrVLArbRecord:          readOnly(vlArbRecords),
		mad.AttrMultiPathRecord:      onlyMethod(mad.MethodGetMulti, multiPathRecords),
		mad.AttrPathRecord:           readOnly(pathRecords),
	}
	maps.Copy(all, stateHandlers)
	return all
}()

func (s *Server) newQuery() *query { return &query{server: s, state: s.state} }

// respond returns the response to a request, which is good until q is next used, or nil for none.
func (q *query) respond(request transport.Packet, budget int) []byte {
	q.read(request, budget)
	return q.response(len(request.MAD))
}

func (q *query) read(request transport.Packet, budget int) {
	whole := request.MAD
	if len(whole) < mad.Size {
		// A sender may leave off the unused end of a packet.
		whole = q.padded[:]
		clear(whole[copy(whole, request.MAD):])
	}
	q.header = mad.PeekSAHeader(whole)
	q.View, q.peer, q.data = q.server.view.Load(), request.Peer, whole[mad.SAHeaderSize:]
	q.answer.reset(q.header.Method, budget)
}

func (q *query) hasWrongKey() bool {
	return q.View != nil && q.header.Key != 0 && q.header.Key != q.Rules.Key
}

// errNotYet is for a request that may be answered after the next sweep. It gets no response, so that its sender asks again.
var errNotYet = errors.New("there is no view, or the requester is not in it")

// response answers the request that has been read, which had that many bytes.
func (q *query) response(size int) []byte {
	switch {
	case size < mad.SAHeaderSize:
		return q.answer.response(&q.header, mad.StatusRequestInvalid, nil)
	case q.hasWrongKey():
		// The specification has such a request dropped, and osmtest fails an SA that answers it.
		q.server.wrongKey.log(q.server.options.Log, fault.WrongSAKey, q.describeWrongKey)
		return nil
	}
	err := q.run()
	if refusal, ok := errors.AsType[*dropError](err); ok && q.mayDawdle() {
		q.warnOf(refusal)
		return nil
	} else if ok || errors.Is(err, errNotYet) {
		return nil
	}
	return q.answer.response(&q.header, statusOf(err), q.data)
}

func (q *query) describeWrongKey() string {
	return fmt.Sprintf("dropped a request from %s, whose key is not sa_key", q.senderName(&q.peer))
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
	case q.isBarred():
		return errUntrusted
	case h.BaseVersion != mad.BaseVersion || h.ClassVersion != mad.SAVersion:
		return mad.StatusBadVersion
	case !isSAMethod(h.Method):
		return mad.StatusUnsupportedMethod
	case handler == nil:
		return mad.StatusUnsupportedAttribute
	}
	if err := q.identify(); err != nil {
		return err
	}
	if err := q.checkProxy(); err != nil {
		return err
	}
	return handler(q)
}

// identify finds the requester in the view.
func (q *query) identify() error {
	if q.View == nil {
		return errNotYet
	}
	q.trusted = q.trusts(&q.header)
	var err error
	q.requester, q.byAlias, err = q.sender(&q.peer)
	return err
}

func isSAMethod(m mad.Method) bool {
	switch m {
	case mad.MethodGet, mad.MethodSet, mad.MethodGetTable, mad.MethodGetTraceTable, mad.MethodGetMulti, mad.MethodDelete:
		return true
	default:
		return false
	}
}
