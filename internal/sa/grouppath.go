package sa

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/sa/registry"
)

// linkLocalScope is the scope of an MGID that no router forwards.
const linkLocalScope = 2

// addGroupPath answers a query whose DGID is a multicast group. What the group does not decide stays as it was asked.
func (p *pathQuery) addGroupPath() error {
	if !p.mayDawdle() {
		return nil
	}
	group, ok := p.visibleGroup()
	if !ok {
		return nil
	}
	r := &p.record
	*r = p.want
	r.DLID, r.PKey, r.SL, r.QoSClass = group.MLID, group.PKey, group.SL, 0
	r.RawTraffic, r.FlowLabel, r.HopLimit, r.TrafficClass = false, group.FlowLabel, group.HopLimit, group.TrafficClass
	r.Reversible, r.NumPaths = false, 1
	r.MTUSelector, r.RateSelector, r.LifetimeSelector = mad.Exactly, mad.Exactly, mad.Exactly
	r.MTU, r.Rate, r.Lifetime = group.MTU, p.Rules.capRate(group.Rate), group.Lifetime
	const compared = mad.PathDLID | mad.PathPKey | mad.PathSL | mad.PathFlowLabel | mad.PathHopLimit | mad.PathTrafficClass
	if !p.matcher(r, ^compared)(mad.Marshal(r)) || p.pathsPerPair() == 0 ||
		!p.mtu.allows(int(r.MTU)) || !p.rate.allows(r.Rate.Mbps()) || !p.lifetime.allows(int(r.Lifetime)) {
		return nil
	}
	if scope := r.DGID[1] & 0xf; scope != linkLocalScope {
		r.HopLimit = maxHopLimit
	}
	return p.answer.add(r, nil)
}

// visibleGroup is the group of the DGID, if the requester may know of it, and each source that the query names is a visible member.
func (p *pathQuery) visibleGroup() (mad.MCMemberRecord, bool) {
	sources := make([]fabric.Endpoint, 0, 2)
	if p.mask.Has(mad.PathSGID) {
		sources = append(sources, p.ownerOf(p.want.SGID.GUID()))
	}
	if p.mask.Has(mad.PathSLID) {
		sources = append(sources, p.visibleByLID(p.want.SLID, false))
	}
	p.state.mu.RLock()
	defer p.state.mu.RUnlock()
	g := p.state.groups.Find(p.want.DGID, func(g *registry.Group) bool {
		return p.seesGroup(g) && (!p.mask.Has(mad.PathPKey) || p.want.PKey.SamePartition(g.Record.PKey)) && !slices.ContainsFunc(sources, func(e fabric.Endpoint) bool {
			return e == fabric.NoEndpoint || !p.sees(e) || !g.HasPort(p.GUIDOf(e), p.state.aliases.Table(p.GUIDOf(e)))
		})
	})
	if g == nil {
		return mad.MCMemberRecord{}, false
	}
	return g.Record, true
}
