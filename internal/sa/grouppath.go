package sa

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/mad"
)

// linkLocalScope is the scope of an MGID that no router forwards.
const linkLocalScope = 2

// addGroupPath answers a query whose DGID is a multicast group. What the group does not decide stays as it was asked.
func (p *pathQuery) addGroupPath() error {
	if !p.mayDawdle() {
		return nil
	}
	group, ok := p.state.group(p.want.DGID)
	if !ok || !p.trusted && !slices.ContainsFunc(p.Keys(p.requester), group.PKey.SamePartition) || !p.startsAtMember() {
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

// startsAtMember reports whether each source that the query names is a visible member of the group.
func (p *pathQuery) startsAtMember() bool {
	isMember := func(id fabric.PortID) bool {
		return id != fabric.NoPort && p.sees(id) && p.state.isMember(p.want.DGID, p.Ports[id].GUID)
	}
	return (!p.mask.Has(mad.PathSGID) || isMember(p.ownerOf(p.want.SGID.GUID()))) &&
		(!p.mask.Has(mad.PathSLID) || isMember(p.ByLID(p.want.SLID)))
}
