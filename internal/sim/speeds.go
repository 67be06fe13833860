package sim

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// allWidths in a Set enables every width that is supported.
const allWidths ib.Width = 255

var widthsDescending = [...]ib.Width{ib.Width12x, ib.Width8x, ib.Width4x, ib.Width2x, ib.Width1x}

// speedBits is a set of speeds, spread over PortInfo's three fields.
type speedBits struct {
	base mad.BaseSpeeds
	ext  mad.ExtSpeeds
	ext2 mad.Ext2Speeds
}

// activeBits is how each speed shows: the older fields hold the fastest that they can.
var activeBits = [...]speedBits{
	ib.SDR:   {base: mad.SpeedSDR},
	ib.DDR:   {base: mad.SpeedDDR},
	ib.QDR:   {base: mad.SpeedQDR},
	ib.FDR10: {base: mad.SpeedQDR},
	ib.FDR:   {base: mad.SpeedQDR, ext: mad.SpeedFDR},
	ib.EDR:   {base: mad.SpeedQDR, ext: mad.SpeedEDR},
	ib.HDR:   {base: mad.SpeedQDR, ext: mad.SpeedHDR},
	ib.NDR:   {base: mad.SpeedQDR, ext: mad.SpeedNDR},
	ib.XDR:   {base: mad.SpeedQDR, ext: mad.SpeedNDR, ext2: mad.SpeedXDR},
}

// speedCaps is what a node must declare for each of the newer speeds.
var speedCaps = [...]struct {
	speed ib.Speed
	caps  mad.CapMask2
}{{ib.HDR, mad.Cap2HDR}, {ib.NDR, mad.Cap2NDR}, {ib.XDR, mad.Cap2Ext2Speeds | mad.Cap2XDR}}

func (p *port) fastestSupported() ib.Speed {
	fastest := min(p.profile().Speed, ib.XDR)
	if fastest >= ib.FDR && !p.node.CapMask.Has(mad.CapExtendedSpeeds) {
		return ib.QDR
	}
	for _, need := range speedCaps {
		if !p.node.hasCap2(need.caps) {
			fastest = min(fastest, need.speed-1)
		}
	}
	return fastest
}

// resetSpeeds enables every width and speed that the port supports.
func (p *port) resetSpeeds() {
	info, fastest := &p.info, p.fastestSupported()
	for _, bits := range activeBits[:fastest+1] {
		info.SpeedSupported |= bits.base
		info.ExtSpeedSupported |= bits.ext
		info.Ext2SpeedSupported |= bits.ext2
	}
	info.WidthSupported = p.profile().Widths
	if !p.node.hasCap2(mad.Cap2Width2x) {
		info.WidthSupported &^= ib.Width2x
	}
	info.WidthEnabled, info.SpeedEnabled = info.WidthSupported, info.SpeedSupported
	info.ExtSpeedEnabled, info.Ext2SpeedEnabled = info.ExtSpeedSupported, info.Ext2SpeedSupported
	hasFDR10 := fastest == ib.FDR10 || fastest == ib.FDR
	p.fdr10.supported, p.fdr10.enabled, p.fdr10.active = hasFDR10, hasFDR10, false
}

func (p *port) enables(speed ib.Speed) bool {
	switch bits := activeBits[speed]; {
	case bits.ext2 != 0:
		return p.info.Ext2SpeedEnabled&bits.ext2 != 0 && p.info.ExtSpeedEnabled != 0
	case bits.ext != 0:
		return p.info.ExtSpeedEnabled&bits.ext != 0
	default:
		return p.info.SpeedEnabled&bits.base != 0 && (speed != ib.FDR10 || p.fdr10.enabled)
	}
}

// negotiate picks the best that both ends enable. Either result is zero if they share none.
func negotiate(a, b *port) (width ib.Width, speed ib.Speed) {
	for _, candidate := range slices.Backward(widthsDescending[:]) {
		if a.info.WidthEnabled&b.info.WidthEnabled&candidate != 0 {
			width = candidate
		}
	}
	for candidate := ib.SDR; candidate <= ib.XDR; candidate++ {
		if a.enables(candidate) && b.enables(candidate) {
			speed = candidate
		}
	}
	return width, speed
}

func (p *port) showRate(width ib.Width, speed ib.Speed) {
	bits := activeBits[speed]
	p.info.WidthActive, p.fdr10.active = width, speed == ib.FDR10
	p.info.SpeedActive, p.info.ExtSpeedActive, p.info.Ext2SpeedActive = bits.base, bits.ext, bits.ext2
}

func (p *port) activeSpeed() ib.Speed {
	if p.fdr10.active {
		return ib.FDR10
	}
	return p.info.ActiveSpeed(&p.end().info)
}

// enable applies one of the enabled fields of a Set, and reports whether its value is allowed.
func enable[T ~uint8](enabled *T, asked, supported, all T) bool {
	switch {
	case asked == 0:
	case asked == all:
		*enabled = supported
	case asked&^supported != 0:
		return false
	default:
		*enabled = asked
	}
	return true
}
