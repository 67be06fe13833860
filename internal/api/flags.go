package api

import (
	"fmt"
	"strconv"
	"strings"

	"weft/internal/ib"
)

// ParseMTU reads bytes, as in 4096 or 4k.
func ParseMTU(text string) (int, error) {
	for mtu := ib.MTU256; mtu <= ib.MTU4096; mtu++ {
		word, kilo := strings.ToLower(strings.TrimSpace(text)), strconv.FormatFloat(float64(mtu.Bytes())/1024, 'g', -1, 64)
		if word == strconv.Itoa(mtu.Bytes()) || word == kilo+"k" || word == kilo+"kb" {
			return mtu.Bytes(), nil
		}
	}
	return 0, Errorf(Invalid, "%.40q is no MTU: expected 256, 512, 1024, 2048 or 4096, or 1k, 2k or 4k", text)
}

// ParseRate reads Gb/s, as in 100 or 100G, or the name of a speed, which stands for four lanes of it.
func ParseRate(text string) (gbps float64, err error) {
	word := strings.ToLower(strings.TrimSpace(text))
	for speed := ib.SDR; speed <= ib.XDR; speed++ {
		if word == strings.ToLower(speed.String()) {
			return float64(ib.RateOf(ib.Width4x, speed).Mbps()) / 1000, nil
		}
	}
	for _, unit := range [...]string{"gb/s", "gbps", "gbit/s", "gb", "g"} {
		if number, has := strings.CutSuffix(word, unit); has {
			word = strings.TrimSpace(number)
			break
		}
	}
	for rate := ib.SlowestRate; rate.IsValid(); rate++ {
		if gbps = float64(rate.Mbps()) / 1000; word == strconv.FormatFloat(gbps, 'g', -1, 64) {
			return gbps, nil
		}
	}
	return 0, Errorf(Invalid, "%.40q is no rate: expected Gb/s such as 10, 56, 100, 200 or 400, or a speed such as EDR, and not a partition file's code", text)
}

func (f PartitionFlags) String() string {
	if f.MTU == 0 {
		return fmt.Sprintf("SL %d and no IPoIB", f.SL)
	}
	return fmt.Sprintf("SL %d and IPoIB at %d bytes and %g Gb/s", f.SL, f.MTU, f.Gbps)
}
