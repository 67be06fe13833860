package sa

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The first InfiniHost adapter, Tavor, is fastest at an MTU below its largest.
const (
	tavorDevice = 0x5a44
	tavorMTU    = ib.MTU1024
)

// tavorVendors are Mellanox, Topspin, SilverStorm and Voltaire.
var tavorVendors = []uint32{0x0002c9, 0x0005ad, 0x00066a, 0x0008f1}

func (v *View) isTavor(end *endpoint) bool {
	info := &v.NodeOf(end.Port).Info
	return info.DeviceID == tavorDevice && slices.Contains(tavorVendors, info.VendorID)
}

// chooseMTU is the MTU to give for a route that can carry most. A quirk yields to what the query asks.
func (p *pathQuery) chooseMTU(most ib.MTU, source, target *endpoint) (ib.MTU, bool) {
	wantsLargest := p.mask.Has(mad.PathMTUSelector|mad.PathMTU) && p.mtu.selector == mad.Best
	if p.Rules.Quirks && !wantsLargest && (p.isTavor(source) || p.isTavor(target)) {
		if mtu, ok := p.mtu.chooseMTU(min(most, tavorMTU)); ok {
			return mtu, true
		}
	}
	return p.mtu.chooseMTU(most)
}
