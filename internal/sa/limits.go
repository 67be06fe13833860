package sa

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// limits are the largest MTU and rate that a route can carry.
type limits struct {
	mtu  ib.MTU
	rate ib.Rate
}

func (l limits) meet(other limits) limits {
	return limits{mtu: min(l.mtu, other.mtu), rate: l.rate.Slower(other.rate)}
}

func (v *View) portLimits(id fabric.PortID) limits {
	p := &v.Ports[id]
	l := limits{mtu: p.MTUCap(), rate: v.Rate(id)}
	if p.Num != 0 && p.Info.NeighborMTU.IsValid() {
		l.mtu = min(l.mtu, p.Info.NeighborMTU)
	}
	return l
}

// routeLimits are the least along the route that the switches really hold, if there is one.
func (v *View) routeLimits(source, target fabric.PortID, dlid ib.LID) (limits, bool) {
	l := v.portLimits(source).meet(v.portLimits(target))
	arrives := v.Walk(source, target, dlid, func(out fabric.PortID) {
		l = l.meet(v.portLimits(out)).meet(v.portLimits(v.Ports[out].Peer))
	})
	return l, arrives
}

// applySelectors lowers the record's MTU, rate and lifetime to what the query
// asks for, and reports whether that can be met.
func (p *pathQuery) applySelectors(record *mad.PathRecord) bool {
	mtu, rate, lifetime := int(record.MTU), record.Rate.Mbps(), int(record.Lifetime)
	if p.mask.Has(mad.PathMTUSelector | mad.PathMTU) {
		mtu = choose(mtu, p.want.MTUSelector, int(p.want.MTU))
	}
	if p.mask.Has(mad.PathRateSelector | mad.PathRate) {
		rate = choose(rate, p.want.RateSelector, p.want.Rate.Mbps())
	}
	if p.mask.Has(mad.PathLifetimeSelector | mad.PathLifetime) {
		lifetime = choose(lifetime, p.want.LifetimeSelector, int(p.want.Lifetime))
	}
	record.MTU, record.Rate, record.Lifetime = ib.MTU(mtu), ib.RateAtMost(rate), uint8(lifetime)
	return mtu >= int(ib.MTU256) && record.Rate.IsValid() && lifetime >= 0
}

// choose is the largest value up to most that meets the selector, or -1.
func choose(most int, selector mad.Selector, bound int) int {
	switch {
	case selector == mad.LessThan:
		return min(most, bound-1)
	case selector == mad.Exactly && most >= bound:
		return bound
	case selector == mad.GreaterThan && most > bound, selector == mad.Best:
		return most
	default:
		return -1
	}
}
