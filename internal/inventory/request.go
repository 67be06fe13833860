package inventory

import (
	"errors"
	"fmt"

	"weft/internal/mad"
	"weft/internal/transport"
)

// request is one Get in the vendor class. It implements transport.Request.
type request struct {
	visit *visit
	// payload is sent, and replaced by the answer.
	payload mad.Attribute
	done    func(error)

	outcome error
}

func (r *request) Device() string { return r.visit.name }

func (r *request) modifier() uint32 {
	if register, ok := r.payload.(mad.Register); ok {
		return uint32(register.Register())
	}
	return 0
}

func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	clear(buf)
	mad.Encode(&mad.Header{
		BaseVersion: mad.BaseVersion, Class: mad.ClassVendor, ClassVersion: mad.VendorVersion,
		Method: mad.MethodGet, Attr: r.payload.ID(), Modifier: r.modifier(), TID: mad.TID(tid),
	}, buf)
	mad.Encode(r.payload, buf[mad.VendorDataOffset:])
	return r.visit.to
}

// Accept changes the payload only when it ends the request, so no repeat carries a device's bits back to it.
func (r *request) Accept(response []byte) bool {
	var h mad.Header
	if mad.Decode(&h, response) != nil || h.Class != mad.ClassVendor || h.Method != mad.MethodGetResp {
		return false
	}
	switch {
	case h.Status&mad.StatusBusy != 0:
		r.outcome = errBusy
		return false
	case h.Status != mad.StatusOK:
		r.outcome = fmt.Errorf("it refuses: %w", h.Status)
	case h.Attr != r.payload.ID() || h.Modifier != r.modifier():
		r.outcome = implausible("it is to another question")
	case mad.Decode(r.payload, response[min(len(response), mad.VendorDataOffset):]) != nil:
		r.outcome = implausible("it has only %d bytes", len(response))
	default:
		r.outcome = nil
	}
	return true
}

func (r *request) Finish(err error) {
	switch {
	case err == nil || r.outcome != nil:
		err = r.outcome
	case errors.Is(err, transport.ErrNoAnswer):
		err = errSilent
	}
	r.done(err)
}
