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
	var mtuOK, rateOK bool
	record.MTU, mtuOK = p.bound(mad.PathMTUSelector|mad.PathMTU, p.want.MTUSelector, int(p.want.MTU)).chooseMTU(record.MTU)
	record.Rate, rateOK = p.bound(mad.PathRateSelector|mad.PathRate, p.want.RateSelector, p.want.Rate.Mbps()).chooseRate(p.Rules.capRate(record.Rate))
	lifetime, ok := p.bound(mad.PathLifetimeSelector|mad.PathLifetime, p.want.LifetimeSelector, int(p.want.Lifetime)).choose(int(record.Lifetime))
	record.Lifetime = uint8(lifetime)
	return mtuOK && rateOK && ok
}
