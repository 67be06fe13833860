package sa

import (
	"math/bits"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// endpoint is one end of a path: an endpoint, under one of its GIDs, with the LIDs that the query leaves it.
type endpoint struct {
	fabric.Endpoint
	lids ib.LIDRange
	gid  ib.GID
	// beyondRouter says that gid is in another subnet, and the endpoint a router that leads there.
	beyondRouter bool
}

// side is what a query says of one end of its paths.
type side struct {
	gid            ib.GID
	lid            ib.LID
	hasGID, hasLID bool
	isTarget       bool
}

// findEnds fills in sources and targets.
func (p *pathQuery) findEnds() error {
	var sourceOK, targetOK bool
	p.sources, sourceOK = p.appendEnds(p.sources[:0], side{
		gid: p.want.SGID, hasGID: p.mask.Has(mad.PathSGID), lid: p.want.SLID, hasLID: p.mask.Has(mad.PathSLID),
	})
	p.targets, targetOK = p.appendEnds(p.targets[:0], side{
		gid: p.want.DGID, hasGID: p.mask.Has(mad.PathDGID), lid: p.want.DLID, hasLID: p.mask.Has(mad.PathDLID), isTarget: true,
	})
	if !sourceOK || !targetOK {
		return mad.StatusRequestInvalid
	}
	return nil
}

// appendEnds adds the ends that a side names, and reports false if its GID and LID are of two
// ports. A port that the requester does not see is treated as one that does not exist.
func (p *pathQuery) appendEnds(ends []endpoint, s side) ([]endpoint, bool) {
	byLID := fabric.NoEndpoint
	if s.hasLID {
		byLID = p.visibleByLID(s.lid, s.isTarget)
	}
	switch {
	case s.hasGID:
		end, ok := p.endByGID(s.gid, s.isTarget)
		if ok && s.hasLID {
			if !end.lids.Has(s.lid) {
				return ends, byLID == fabric.NoEndpoint
			}
			end.lids = ib.LIDRange{Base: s.lid}
		}
		if ok {
			ends = append(ends, end)
		}
	case !s.hasLID:
		for e := range p.AllEndpoints {
			if p.sees(e) {
				ends = p.appendPort(ends, e, p.LIDsOf(e))
			}
		}
	case byLID != fabric.NoEndpoint:
		ends = p.appendPort(ends, byLID, ib.LIDRange{Base: s.lid})
	}
	return ends, true
}

// visibleByLID is NoEndpoint if there is none. A requester that shares a LID means itself by it, as a source.
func (p *pathQuery) visibleByLID(lid ib.LID, isTarget bool) fabric.Endpoint {
	if !isTarget && p.requester.IsVirtual() && p.LIDsOf(p.requester).Base == lid {
		return p.requester
	}
	if e := p.EndpointByLID(lid); e != fabric.NoEndpoint && p.sees(e) {
		return e
	}
	return fabric.NoEndpoint
}

// appendPort adds a port under each of its GIDs. A Get needs only the port's own.
func (p *pathQuery) appendPort(ends []endpoint, e fabric.Endpoint, lids ib.LIDRange) []endpoint {
	guid := p.GUIDOf(e)
	ends = append(ends, endpoint{Endpoint: e, lids: lids, gid: ib.MakeGID(p.Policy.Prefix, guid)})
	if p.answer.single || !p.lockState() {
		return ends
	}
	defer p.state.mu.RUnlock()
	for _, alias := range p.state.aliases.Table(guid) {
		if alias != 0 && alias != guid {
			ends = append(ends, endpoint{Endpoint: e, lids: lids, gid: ib.MakeGID(p.Policy.Prefix, alias)})
		}
	}
	return ends
}

// endByGID is the visible port that has a GID, or for a target in another subnet, the router that leads to it.
func (p *pathQuery) endByGID(gid ib.GID, isTarget bool) (endpoint, bool) {
	end := endpoint{Endpoint: fabric.NoEndpoint, gid: gid}
	switch {
	case p.isInSubnet(gid):
		end.Endpoint = p.ownerOf(gid.GUID())
		if isTarget {
			end.gid = ib.MakeGID(p.Policy.Prefix, gid.GUID())
		}
	case isTarget && !gid.IsMulticast() && p.mayDawdle():
		end.Port, end.beyondRouter = p.routerTo(gid.Prefix()), true
	}
	if end.Port == fabric.NoPort || !p.sees(end.Endpoint) {
		return end, false
	}
	end.lids = p.LIDsOf(end.Endpoint)
	return end, true
}

// isInSubnet reports whether a GID has the subnet's prefix, or is link-local (fe80::/10).
func (v *View) isInSubnet(gid ib.GID) bool {
	const scopeShift = 64 - 10
	return gid.Prefix() == v.Policy.Prefix || gid.Prefix()>>scopeShift == ib.DefaultPrefix>>scopeShift
}

// ownerOf is the endpoint that has a GUID as its own or as an alias, or NoEndpoint.
func (p *pathQuery) ownerOf(guid ib.GUID) fabric.Endpoint {
	e := p.EndpointByGUID(guid)
	if e == fabric.NoEndpoint && p.lockState() {
		defer p.state.mu.RUnlock()
		if owner, ok := p.state.aliases.Owner(guid); ok {
			return p.ByGUID(owner).Endpoint()
		}
	}
	return e
}

// routerTo is the router port that the first matching prefix route names, or NoPort.
func (v *View) routerTo(prefix ib.Prefix) fabric.PortID {
	for _, route := range v.Rules.PrefixRoutes {
		if route.Prefix != 0 && route.Prefix != prefix {
			continue
		}
		if route.Router == 0 {
			return v.firstRouter()
		}
		if id := v.ByGUID(route.Router); id != fabric.NoPort && v.NodeOf(id).Info.Type == ib.Router {
			return id
		}
		break
	}
	return fabric.NoPort
}

// firstRouter compares GUIDs from their last byte, so that a site keeps the router that OpenSM chose.
func (v *View) firstRouter() fabric.PortID {
	first := fabric.NoPort
	rank := func(id fabric.PortID) uint64 { return bits.ReverseBytes64(uint64(v.Port(id).GUID)) }
	for _, id := range v.Ends {
		if v.NodeOf(id).Info.Type == ib.Router && (first == fabric.NoPort || rank(id) < rank(first)) {
			first = id
		}
	}
	return first
}
