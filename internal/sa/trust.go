package sa

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/transport"
)

// TrustModel is NVIDIA's enhanced one, for requesters that lack sa_key. Each field is named after its option, which begins with sa_etm_.
type TrustModel struct {
	// On (sa_enhanced_trust_model) drops what a host has no need to ask. Without it the other fields do not count.
	On bool
	// AllowProxies (allow_untrusted_proxy_requests) lets a port join and register for another.
	AllowProxies bool
	// AllowAliases (allow_untrusted_guidinfo_rec) lets it change its alias GUIDs.
	AllowAliases bool
	// AllowAliasesByVF (allow_guidinfo_rec_by_vf) does so for a virtual function, even with the key.
	AllowAliasesByVF bool
	// Limits (max_num_mcgs, _srvcs and _event_subs) are for each endpoint.
	Limits registry.Limits
}

// dropError is why a request gets no response.
type dropError struct {
	code fault.Code
	why  string
}

func (e *dropError) Error() string { return e.why }

var (
	errUntrusted = &dropError{fault.SAUntrusted, "sa_enhanced_trust_model allows it only with sa_key"}
	errProxy     = &dropError{fault.SAUntrusted, "it is for another port, and sa_etm_allow_untrusted_proxy_requests is FALSE"}
	errByVF      = &dropError{fault.SAUntrusted, "it comes from a virtual function, and sa_etm_allow_guidinfo_rec_by_vf is FALSE"}
	errSpoofed   = &dropError{fault.SpoofedGID, "the source GID in its GRH is not one that is in service on that LID"}
)

func (q *query) warnOf(refusal *dropError) {
	w := &q.server.untrusted
	if refusal == errSpoofed {
		w = &q.server.spoofed
	}
	w.log(q.server.options.Log, refusal.code, func() string {
		return fmt.Sprintf("dropped a request (method 0x%02x, attribute 0x%04x) from %s: %s", uint8(q.header.Method), uint16(q.header.Attr), q.senderName(&q.peer), refusal.why)
	})
}

func (v *View) trusts(h *mad.SAHeader) bool { return h.Key != 0 && h.Key == v.trustedKey() }

// sender goes by the LID, and among the vports that share one by the GRH.
func (v *View) sender(from *transport.Address) (e fabric.Endpoint, byAlias bool, err error) {
	if e = v.EndpointByLID(from.LID); e == fabric.NoEndpoint {
		return e, false, errNotYet
	}
	guid := from.Global.GID.GUID()
	if !from.HasGlobal || guid == v.GUIDOf(e) {
		return e, false, nil
	}
	switch named := v.EndpointByGUID(guid); {
	case named.Port == e.Port && v.LIDsOf(named).Has(from.LID):
		return named, false, nil
	case v.hasGUID(e, guid):
		return e, true, nil
	// A function that is not served must not pass for its host. A router sends for others.
	case v.Port(e.Port).Virtualization.IsOn() || v.Rules.CheckSGID && v.NodeOf(e.Port).Info.Type != ib.Router:
		return e, false, errSpoofed
	default:
		return e, false, nil
	}
}

// hasGUID counts the aliases that are in force.
func (v *View) hasGUID(e fabric.Endpoint, guid ib.GUID) bool {
	return guid == v.GUIDOf(e) || guid != 0 && slices.Contains(v.Aliases[v.GUIDOf(e)], guid)
}

func (v *View) senderName(from *transport.Address) string {
	if e, _, _ := v.sender(from); e != fabric.NoEndpoint {
		return v.EndpointName(e)
	}
	return fmt.Sprintf("LID %d", from.LID)
}

// isBarred reports whether the trust model drops a request for its method and attribute.
func (q *query) isBarred() bool {
	if q.View == nil || !q.Rules.Trust.On || q.trusts(&q.header) {
		return false
	}
	h := &q.header
	changes := h.Method == mad.MethodSet || h.Method == mad.MethodDelete
	switch h.Attr {
	case mad.AttrClassPortInfo:
		return h.Method != mad.MethodGet
	case mad.AttrPathRecord:
		return h.Method != mad.MethodGet && h.Method != mad.MethodGetTable || !namesBothEnds(h.Mask)
	case mad.AttrMCMemberRecord, mad.AttrServiceRecord:
		return h.Method != mad.MethodGet && !changes
	case mad.AttrInformInfo:
		return h.Method != mad.MethodSet
	case mad.AttrGUIDInfoRecord:
		return !changes || !q.Rules.Trust.AllowAliases
	default:
		return true
	}
}

// checkProxy is the part of the trust model that goes by who has asked.
func (q *query) checkProxy() error {
	model, h := &q.Rules.Trust, &q.header
	if !model.On || h.Method != mad.MethodSet && h.Method != mad.MethodDelete {
		return nil
	}
	if h.Attr == mad.AttrGUIDInfoRecord && !model.AllowAliasesByVF && (q.requester.IsVirtual() || q.byAlias) {
		return errByVF
	}
	var member mad.MCMemberRecord
	var service mad.ServiceRecord
	switch {
	case q.trusted || model.AllowProxies:
	case h.Attr == mad.AttrMCMemberRecord && mad.Decode(&member, q.data) == nil && !q.hasGUID(q.requester, member.PortGID.GUID()),
		h.Attr == mad.AttrServiceRecord && mad.Decode(&service, q.data) == nil && !q.hasGUID(q.requester, service.GID.GUID()):
		return errProxy
	}
	return nil
}

// limits are those for what the requester registers.
func (q *query) limits() registry.Limits {
	if !q.Rules.Trust.On || q.trusted {
		return registry.Limits{}
	}
	return q.Rules.Trust.Limits
}

// ratePeriod is what sa_rate_threshold counts in.
const ratePeriod = 100 * time.Millisecond

// rateLimiter counts each endpoint's requests of this period. Its zero value is ready.
type rateLimiter struct {
	// mu guards the rest.
	mu     sync.Mutex
	began  time.Time
	counts map[turn]uint32
}

func (r *rateLimiter) admits(e turn, most uint32) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.Sub(r.began) >= ratePeriod {
		r.began, r.counts = now, map[turn]uint32{}
	}
	if r.counts[e] >= most {
		return false
	}
	r.counts[e]++
	return true
}

// isOverRate counts a request once, as it arrives. One that is over the threshold gets no response, so that its sender asks again.
func (s *Server) isOverRate(p transport.Packet) bool {
	view := s.view.Load()
	if view == nil || view.Rules.MaxRequests == 0 || len(p.MAD) >= mad.SAHeaderSize && view.trusts(new(mad.PeekSAHeader(p.MAD))) {
		return false
	}
	if s.rate.admits(view.turnOf(&p.Peer), view.Rules.MaxRequests) {
		return false
	}
	s.dropForLoad(p, true)
	return true
}
