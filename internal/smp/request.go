package smp

import (
	"errors"

	"weft/internal/mad"
	"weft/internal/transport"
)

// request is encoded only when its turn comes, which keeps a long queue small.
type request struct {
	route    mad.Route
	attr     mad.Attribute
	done     func(error)
	modifier uint32
	status   mad.Status
	method   mad.Method
}

func (r *request) Device() string { return string(r.route) }

func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	p := mad.NewDirectedSMP(r.route, r.method, r.attr.ID(), r.modifier)
	p.TID = mad.TID(tid)
	mad.Encode(&p, buf)
	if r.method == mad.MethodSet {
		mad.Encode(r.attr, buf[mad.SMPDataOffset:][:mad.SMPDataSize])
	}
	return transport.Directed()
}

func (r *request) Accept(response []byte) bool {
	var h mad.Header
	if len(response) < mad.SMPDataOffset+mad.SMPDataSize || mad.Decode(&h, response) != nil {
		return false
	}
	if h.Class != mad.ClassDirectedSMP || h.Method != mad.MethodGetResp || h.Attr != r.attr.ID() {
		return false
	}
	// A busy agent has dropped the request, so it is repeated like a lost one.
	if h.Status&mad.StatusBusy != 0 {
		return false
	}
	r.status = h.Status
	return h.Status != mad.StatusOK || mad.Decode(r.attr, response[mad.SMPDataOffset:]) == nil
}

func (r *request) Finish(err error) {
	if err == nil && r.status != mad.StatusOK {
		err = r.status
	}
	r.done(err)
}

// Refused reports whether err is a device's own refusal, rather than silence.
func Refused(err error) bool {
	var status mad.Status
	return errors.As(err, &status)
}
