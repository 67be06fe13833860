package acm

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// wellKnownSA is the GUID at which a virtual function, which must send a GRH, reaches the SA.
const wellKnownSA ib.GUID = 0x0200_0000_0000_0002

// request is one exchange with the SA. The answer overwrites its record.
type request struct {
	port    *port
	message []byte
	record  mad.Attribute
	status  mad.Status
	done    func(error)
	// withGRH is how the last try was sent, and resent says that the other way has been tried.
	withGRH, resent bool
}

// submit is called with mu held. done is called without it, unless the port ends first.
func (p *port) submit(method mad.Method, record mad.Attribute, mask mad.ComponentMask, done func(error)) {
	p.backlog = append(p.backlog, &request{port: p, message: mad.NewSARequest(method, record, mask), record: record, done: done})
	signal(p.more)
}

func (p *port) feed(requester *transport.Requester) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.backlog {
		requester.Submit(r)
	}
	p.backlog = nil
}

// Device is each request's own, as the SA serves many at once.
func (r *request) Device() string { return fmt.Sprintf("%p", r) }

// Encode addresses each try to the manager of the moment.
func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	clear(buf[copy(buf, r.message):])
	header := mad.PeekSAHeader(buf)
	header.TID = mad.TID(tid)
	mad.Encode(&header, buf)

	status := r.port.status.Load()
	to := transport.Address{LID: status.ManagerLID, QP: ib.QP1, SL: status.ManagerSL, PKeyIndex: managementIndex(status.PKeys)}
	if r.withGRH = r.port.needsGRH; r.withGRH && len(status.GIDs) > 0 {
		to.HasGlobal, to.Global = true, transport.GlobalRoute{GID: ib.MakeGID(status.GIDs[0].Prefix(), wellKnownSA)}
	}
	return to
}

// managementIndex is that of the default partition, as a full member if the port is one.
func managementIndex(keys []ib.PKey) ib.PKeyIndex {
	if i := slices.Index(keys, ib.DefaultPKey); i >= 0 {
		return ib.PKeyIndex(i)
	}
	return ib.PKeyIndex(max(slices.IndexFunc(keys, ib.DefaultPKey.SamePartition), 0))
}

// Accept lets a request that met a busy SA wait out its timeout, and be repeated.
func (r *request) Accept(response []byte) bool {
	var h mad.SAHeader
	if mad.Decode(&h, response) != nil || h.Class != mad.ClassSA || h.Attr != r.record.ID() || h.Status&mad.StatusBusy != 0 {
		return false
	}
	r.status = h.Status
	return h.Status != mad.StatusOK || mad.Decode(r.record, response[mad.SAHeaderSize:]) == nil
}

func (r *request) Finish(err error) {
	switch p := r.port; {
	case err != nil && !errors.Is(err, transport.ErrNoAnswer) && !r.resent:
		// Nothing but the kernel's refusal tells that a port needs a GRH.
		r.resent, p.needsGRH = true, !r.withGRH
		p.mu.Lock()
		defer p.mu.Unlock()
		p.backlog = append(p.backlog, r)
		signal(p.more)
	case err == nil && r.status != mad.StatusOK:
		r.done(r.status)
	default:
		r.done(err)
	}
}

func statusOf(err error) wire.Status {
	switch refusal, refused := errors.AsType[mad.Status](err); {
	case err == nil:
		return wire.OK
	case refusal == mad.StatusNoResources:
		return wire.NoMemory
	case refused:
		// Managers differ in the status by which they say that a peer is unknown.
		return wire.NoData
	case errors.Is(err, transport.ErrNoAnswer):
		return wire.TimedOut
	default:
		return wire.NotConnected
	}
}

// maskOf has the fields of a record that are not zero.
func maskOf(r *mad.PathRecord) (mask mad.ComponentMask) {
	for _, field := range [...]struct {
		component mad.ComponentMask
		isSet     bool
	}{
		{mad.PathServiceID, r.ServiceID != 0}, {mad.PathDGID, r.DGID != ib.GID{}}, {mad.PathSGID, r.SGID != ib.GID{}},
		{mad.PathDLID, r.DLID != 0}, {mad.PathSLID, r.SLID != 0}, {mad.PathFlowLabel, r.FlowLabel != 0}, {mad.PathHopLimit, r.HopLimit != 0},
		{mad.PathTrafficClass, r.TrafficClass != 0}, {mad.PathReversible, r.Reversible}, {mad.PathNumPaths, r.NumPaths != 0},
		{mad.PathPKey, r.PKey != 0}, {mad.PathQoSClass, r.QoSClass != 0}, {mad.PathSL, r.SL != 0},
		{mad.PathMTUSelector, r.MTUSelector != 0}, {mad.PathMTU, r.MTU != 0}, {mad.PathRateSelector, r.RateSelector != 0}, {mad.PathRate, r.Rate != 0},
		{mad.PathLifetimeSelector, r.LifetimeSelector != 0}, {mad.PathLifetime, r.Lifetime != 0},
	} {
		if field.isSet {
			mask |= field.component
		}
	}
	return mask
}
