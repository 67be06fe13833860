package fabric

import "weft/internal/ib"

// Limits are what a port, a link or a route can carry.
type Limits struct {
	MTU  ib.MTU
	Rate ib.Rate
	// Dropped has a bit for each service level that is discarded on the way.
	Dropped uint16
}

// Narrow lowers the MTU and the rate to those of other.
func (l *Limits) Narrow(other Limits) {
	l.MTU, l.Rate = min(l.MTU, other.MTU), l.Rate.Slower(other.Rate)
}

// Drops reports whether a service level is discarded.
func (l *Limits) Drops(sl ib.SL) bool { return l.Dropped>>sl&1 != 0 }

// PortLimits are the MTU and rate of one port on its link.
func (s *Snapshot) PortLimits(id PortID) Limits {
	return Limits{MTU: s.summary(id).mtu, Rate: s.summary(id).rate}
}

// linkMTU is the largest MTU that a port can use on its link.
func (p *Port) linkMTU() ib.MTU {
	if p.Num != 0 && p.Info.NeighborMTU.IsValid() {
		return min(p.MTUCap(), p.Info.NeighborMTU)
	}
	return p.MTUCap()
}

// droppedSLs has a bit for each service level that a port discards when it leaves by it.
func (p *Port) droppedSLs(fromPort0 bool) (dropped uint16) {
	if p.VLTables == nil || !p.VLTables.HasSLToVL {
		return 0
	}
	table := &p.VLTables.SLToVL
	if fromPort0 {
		table = &p.VLTables.FromPort0
	}
	for sl, vl := range table {
		if vl == ib.DropVL {
			dropped |= 1 << sl
		}
	}
	return dropped
}
