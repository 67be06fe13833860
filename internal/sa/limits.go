package sa

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// dropLane is the lane to which a service level is mapped to discard its packets.
const dropLane ib.VL = 15

// limits are what a route can carry.
type limits struct {
	mtu  ib.MTU
	rate ib.Rate
	// dropped has a bit for each service level that is discarded on the way.
	dropped uint16
	links   int
}

// portLimits are the MTU and rate of one port on its link.
func (v *View) portLimits(id fabric.PortID) limits {
	p := &v.Ports[id]
	l := limits{mtu: p.MTUCap(), rate: v.Rate(id)}
	if p.Num != 0 && p.Info.NeighborMTU.IsValid() {
		l.mtu = min(l.mtu, p.Info.NeighborMTU)
	}
	return l
}

func (l *limits) narrow(to limits) { l.mtu, l.rate = min(l.mtu, to.mtu), l.rate.Slower(to.rate) }

func (l *limits) passLink(v *View, out fabric.PortID) {
	l.narrow(v.portLimits(out))
	l.narrow(v.portLimits(v.Ports[out].Peer))
	l.leaveBy(&v.Ports[out], false)
	l.links++
}

// leaveBy notes the service levels that a port discards.
func (l *limits) leaveBy(p *fabric.Port, fromPort0 bool) {
	if p.Lanes == nil || !p.Lanes.HasSLToVL {
		return
	}
	table := &p.Lanes.SLToVL
	if fromPort0 {
		table = &p.Lanes.FromPort0
	}
	for sl, vl := range table {
		if vl == dropLane {
			l.dropped |= 1 << sl
		}
	}
}

// routeLimits are the least along the route that the switches really hold, if there is one.
func (v *View) routeLimits(source, target fabric.PortID, dlid ib.LID) (limits, bool) {
	l := limits{mtu: v.Ports[source].MTUCap(), rate: v.Rate(source)}
	l.narrow(limits{mtu: v.Ports[target].MTUCap(), rate: v.Rate(target)})
	if onSwitch := v.OnSwitch(target); onSwitch || source == target {
		l.leaveBy(&v.Ports[target], onSwitch && source == target)
	}
	arrives := v.Walk(source, target, dlid, func(out fabric.PortID) { l.passLink(v, out) })
	return l, arrives
}

// knownRate is the fastest rate up to the given one whose code a port's driver can be expected to
// know. The codes that came with 2x links, HDR, NDR and XDR go only to ports that have those.
func knownRate(port *mad.PortInfo, rate ib.Rate) ib.Rate {
	for rate.IsValid() && !knowsRate(port, rate) {
		rate = ib.RateAtMost(rate.Mbps() - 1)
		if rate.Mbps() == 25_000 && !port.CapMask.Has(mad.CapExtendedSpeeds) {
			rate = ib.RateAtMost(rate.Mbps() - 1)
		}
	}
	return rate
}

func knowsRate(port *mad.PortInfo, rate ib.Rate) bool {
	switch rate.Mbps() {
	case 28_000:
		return port.HasCap2(mad.Cap2Width2x)
	case 50_000:
		return port.HasCap2(mad.Cap2Width2x) || port.HasCap2(mad.Cap2HDR)
	case 400_000, 600_000:
		return port.HasCap2(mad.Cap2HDR) || port.HasCap2(mad.Cap2NDR) || port.HasCap2(mad.Cap2XDR)
	case 800_000, 1_200_000:
		return port.HasCap2(mad.Cap2NDR) || port.HasCap2(mad.Cap2XDR)
	case 1_600_000, 2_400_000:
		return port.HasCap2(mad.Cap2XDR)
	default:
		return true
	}
}
