package sa

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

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
