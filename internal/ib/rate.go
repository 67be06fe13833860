package ib

import "fmt"

// Rate is the SA's code for a data rate. The codes are not in order of speed:
// compare them by Mbps.
type Rate uint8

// SlowestRate is 2.5 Gb/s, one SDR lane.
const SlowestRate Rate = 2

var rateMbps = [...]int{
	2: 2500, 3: 10_000, 4: 30_000, 5: 5000, 6: 20_000, 7: 40_000, 8: 60_000, 9: 80_000, 10: 120_000,
	11: 14_000, 12: 56_000, 13: 112_000, 14: 168_000, 15: 25_000, 16: 100_000, 17: 200_000, 18: 300_000,
	19: 28_000, 20: 50_000, 21: 400_000, 22: 600_000, 23: 800_000, 24: 1_200_000, 25: 1_600_000, 26: 2_400_000,
}

// Mbps is the nominal rate, or 0 for an undefined code.
func (r Rate) Mbps() int {
	if int(r) >= len(rateMbps) {
		return 0
	}
	return rateMbps[r]
}

// IsValid reports whether r is a defined code.
func (r Rate) IsValid() bool { return r.Mbps() != 0 }

// Slower is whichever of the two rates is the slower.
func (r Rate) Slower(other Rate) Rate {
	if other.Mbps() < r.Mbps() {
		return other
	}
	return r
}

// RateAtMost is the fastest rate that does not exceed mbps, or 0 if there is none.
func RateAtMost(mbps int) Rate {
	var best Rate
	for code, candidate := range rateMbps {
		if candidate <= mbps && candidate > best.Mbps() {
			best = Rate(code)
		}
	}
	return best
}

// RateOf is the rate of a link. One that reports nonsense counts as the slowest.
func RateOf(width Width, speed Speed) Rate {
	if speed > XDR {
		return SlowestRate
	}
	return linkRates[speed][width]
}

// linkRates is worked out once, as every sweep asks about every port.
var linkRates = func() (rates [XDR + 1][1 << 8]Rate) {
	for speed := range rates {
		for width := range rates[speed] {
			rates[speed][width] = max(RateAtMost(Width(width).Lanes()*Speed(speed).LaneMbps()), SlowestRate)
		}
	}
	return rates
}()

func (r Rate) String() string { return fmt.Sprintf("%g Gb/s", float64(r.Mbps())/1000) }
