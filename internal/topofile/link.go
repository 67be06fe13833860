package topofile

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"weft/internal/ib"
)

// abilities is what one end of a cable can do. The link runs at the best that both can.
type abilities struct {
	widths ib.Width
	// speeds has bit n set for ib.Speed n.
	speeds uint16
}

// defaultAbilities are ibsim's.
var defaultAbilities = abilities{widths: ib.Width4x, speeds: 1 << ib.SDR}

// ibsim's s= mask counts from SDR, and its e= mask from FDR.
const (
	baseSpeeds     = 0b111
	extendedSpeeds = 0b1111
	allWidths      = 0b11111
)

// set applies one of ibsim's options, whose value is a mask as in PortInfo.
func (a *abilities) set(option string, mask uint64) error {
	switch option {
	case "w":
		if mask == 0 || mask > allWidths {
			return fmt.Errorf("width mask %d: expected a sum of 1 (1x), 2 (4x), 4 (8x), 8 (12x) and 16 (2x)", mask)
		}
		a.widths = ib.Width(mask)
	case "s":
		if mask > baseSpeeds {
			return fmt.Errorf("speed mask %d: expected a sum of 1 (SDR), 2 (DDR) and 4 (QDR)", mask)
		}
		if mask == 0 {
			mask = 1 << (ib.QDR - ib.SDR)
		}
		a.speeds = a.speeds&^(baseSpeeds<<ib.SDR) | uint16(mask)<<ib.SDR
	case "e":
		if mask > extendedSpeeds {
			return fmt.Errorf("extended speed mask %d: expected a sum of 1 (FDR), 2 (EDR), 4 (HDR) and 8 (NDR)", mask)
		}
		a.speeds = a.speeds&^(extendedSpeeds<<ib.FDR) | uint16(mask)<<ib.FDR
	default:
		return fmt.Errorf("unknown port option %s: expected w=, s= or e=", excerpt(option+"="))
	}
	return nil
}

// parseOptions reads any w=, s= and e= that come next.
func (a *abilities) parseOptions(s *scanner) error {
	for {
		rest := *s
		option := rest.word()
		if option == "" || !rest.accept("=") {
			return nil
		}
		mask, err := rest.number(cut(option, maxExcerpt), 255)
		if err == nil {
			err = a.set(option, mask)
		}
		if err != nil {
			return err
		}
		*s = rest
	}
}

// parseLink reads a link as ibnetdiscover reports it, such as 4xHDR or 4x HDR.
// It prints question marks for a value that is newer than itself: that part of a is kept.
func (a *abilities) parseLink(s *scanner) error {
	if !s.accept("???") && !s.accept("??") {
		text := s.digits()
		lanes, _ := strconv.Atoi(text)
		width, ok := ib.WidthOf(lanes)
		if !ok || !s.accept("x") && !s.accept("X") {
			return fmt.Errorf("link width is %s: expected 1x, 2x, 4x, 8x or 12x", excerpt(text))
		}
		a.widths = width | ib.Width1x
		if width == ib.Width12x {
			a.widths |= ib.Width4x
		}
	}
	name := s.field()
	if strings.HasPrefix(name, "?") {
		return nil
	}
	speed, ok := ib.ParseSpeed(name)
	if !ok {
		return fmt.Errorf("link speed is %s: expected SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR", excerpt(name))
	}
	a.speeds = speedsUpTo(speed)
	return nil
}

func speedsUpTo(speed ib.Speed) uint16 { return 2<<speed - 1<<ib.SDR }

// negotiate gives the link between two ends, or zero for what they do not share.
func negotiate(a, b abilities) (ib.Width, ib.Speed) {
	var best ib.Width
	for width := ib.Width1x; width <= ib.Width2x; width <<= 1 {
		if a.widths&b.widths&width != 0 && width.Lanes() > best.Lanes() {
			best = width
		}
	}
	return best, ib.Speed(max(bits.Len16(a.speeds&b.speeds)-1, 0))
}
