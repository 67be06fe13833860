package intent

import (
	"cmp"
	"fmt"
	"math"

	"weft/internal/ib"
)

// Flags are a partition's mtu, rate and sl, as in a partition file. Zero stands for the default of each.
type Flags struct {
	MTU  ib.MTU
	Rate ib.Rate
	SL   ib.SL
}

const maxSL = 15

// or takes from others what f leaves at zero.
func (f Flags) or(others Flags) Flags {
	return Flags{cmp.Or(f.MTU, others.MTU), cmp.Or(f.Rate, others.Rate), cmp.Or(f.SL, others.SL)}
}

func (f Flags) check() error {
	if f.MTU != 0 && !f.MTU.IsValid() || f.Rate != 0 && !f.Rate.IsValid() || f.SL > maxSL {
		return fmt.Errorf("there is no such MTU, rate or SL: %d, %d, %d", f.MTU, f.Rate, f.SL)
	}
	return nil
}

// FlagsOf reads an MTU in bytes, a rate in Gb/s and an SL. Zero stays zero.
func FlagsOf(mtu int, gbps float64, sl int) (f Flags, err error) {
	for code := ib.MTU256; code <= ib.MTU4096; code++ {
		if code.Bytes() == mtu {
			f.MTU = code
		}
	}
	f.Rate, f.SL = ib.RateAtMost(int(math.Max(0, math.Min(1000*gbps, math.MaxInt32)))), ib.SL(sl)
	switch {
	case f.MTU.Bytes() != mtu:
		return Flags{}, fmt.Errorf("%d is no MTU: expected 256, 512, 1024, 2048 or 4096 bytes", mtu)
	case f.Gbps() != gbps:
		return Flags{}, fmt.Errorf("%g Gb/s is no InfiniBand rate: expected one such as 2.5, 10, 40, 56, 100, 200, 400 or 800", gbps)
	case sl < 0 || sl > maxSL:
		return Flags{}, fmt.Errorf("%d is no SL: expected 0 to %d", sl, maxSL)
	}
	return f, nil
}

// Gbps is the rate, or zero.
func (f Flags) Gbps() float64 { return float64(f.Rate.Mbps()) / 1000 }
