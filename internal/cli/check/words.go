package check

import (
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %s", n, plural(noun))
}

func plural(noun string) string {
	if strings.HasSuffix(noun, "ch") {
		return noun + "es"
	}
	return noun + "s"
}

func mtu(m ib.MTU) string { return fmt.Sprintf("%d (%d bytes)", m, m.Bytes()) }

func rate(r ib.Rate) string { return fmt.Sprintf("%d (%s)", uint8(r), r) }

// duration spells out a time code, which stands for 4.096 µs × 2^code.
func duration(code uint8) string {
	switch seconds := math.Ldexp(4.096e-6, int(code)); {
	case seconds < 1e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 1:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case seconds < 100:
		return fmt.Sprintf("%.3g s", seconds)
	default:
		return fmt.Sprintf("%.0f s", seconds)
	}
}

// lifetime spells out the time code of a switch, where those past 19 are for ever.
func lifetime(code uint8) string {
	if code > 19 {
		return "without limit"
	}
	return "for up to " + duration(code)
}
