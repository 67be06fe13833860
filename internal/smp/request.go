package smp

import (
	"encoding/binary"
	"errors"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// request is encoded only when its turn comes, which keeps a long queue small.
type request struct {
	client   *Client
	route    mad.Route
	attr     mad.Attribute
	done     func(error)
	key      ib.MKey
	modifier uint32
	status   mad.Status
	method   mad.Method
	// changesKey marks the one kind of Set that may carry another key than it writes.
	changesKey bool
	// hasData marks a Get that carries attr.
	hasData bool
}

// submit reuses a request that has finished.
func (c *Client) submit(r request) {
	held := c.spare
	if held == nil {
		held = new(request)
	}
	*held, c.spare = r, nil
	held.client = c
	c.requester.Submit(held)
}

// Device differs by key, so that silence to one does not have the next given up unsent.
func (r *request) Device() string {
	if r.key == 0 {
		return string(r.route)
	}
	return string(binary.BigEndian.AppendUint64([]byte(r.route.Then(ib.NoRoute)), uint64(r.key)))
}

// IsProbe holds for NodeInfo, which each of a switch's neighbours asks it for by a route of its own.
func (r *request) IsProbe() bool { return r.attr.ID() == mad.AttrNodeInfo }

func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	p := mad.NewDirectedSMP(r.route, r.method, r.attr.ID(), r.modifier)
	p.TID, p.MKey = mad.TID(tid), r.key
	mad.Encode(&p, buf)
	if r.method == mad.MethodSet || r.hasData {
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
	done := r.done
	r.client.spare = r
	done(err)
}

// Refused reports whether err is a device's own refusal, rather than silence.
func Refused(err error) bool {
	var status mad.Status
	return errors.As(err, &status)
}
