package fabric

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// FDR10 is what a port's extended PortInfo says.
type FDR10 struct{ Known, Supported, Enabled, Active bool }

// WidthAndSpeed is a width and a speed.
type WidthAndSpeed struct {
	Width ib.Width
	Speed ib.Speed
}

func (p WidthAndSpeed) String() string { return p.Width.String() + " " + p.Speed.String() }

// Throttled reports whether a port's link runs below the best width or speed that both ends enable.
func (f *Fabric) Throttled(id PortID) (runs, best WidthAndSpeed, throttled bool) {
	if f.LinkState(id) < ib.StateInit {
		return runs, best, false
	}
	p := f.Port(id)
	// An end that does not declare extended speeds shows them as QDR.
	runs = WidthAndSpeed{p.Info.WidthActive, max(f.Speed(id), f.Speed(p.Peer))}
	best = runs
	for _, width := range [...]ib.Width{ib.Width2x, ib.Width4x, ib.Width8x, ib.Width12x} {
		if width.Lanes() > best.Width.Lanes() && f.enablesWidth(id, width) && f.enablesWidth(p.Peer, width) {
			best.Width = width
		}
	}
	for speed := runs.Speed + 1; speed <= ib.XDR; speed++ {
		if f.enablesSpeed(id, speed) && f.enablesSpeed(p.Peer, speed) {
			best.Speed = speed
		}
	}
	return runs, best, best != runs && runs.Width.Lanes() > 0 && runs.Speed != 0
}

func (f *Fabric) enablesWidth(id PortID, width ib.Width) bool {
	info := &f.Port(id).Info
	return info.WidthEnabled&info.WidthSupported&width != 0 && (width != ib.Width2x || f.Port(f.EndOf(id)).Info.HasCap2(mad.Cap2Width2x))
}

func (f *Fabric) enablesSpeed(id PortID, speed ib.Speed) bool {
	p, declarer := f.Port(id), &f.Port(f.EndOf(id)).Info
	base := p.Info.SpeedEnabled & p.Info.SpeedSupported
	var extended mad.ExtSpeeds
	if declarer.CapMask.Has(mad.CapExtendedSpeeds) {
		extended = p.Info.EnabledExtSpeeds()
	}
	switch speed {
	case ib.DDR:
		return base&mad.SpeedDDR != 0
	case ib.QDR:
		return base&mad.SpeedQDR != 0
	case ib.FDR10:
		return base&mad.SpeedQDR != 0 && p.FDR10.Enabled
	case ib.FDR:
		return extended&mad.SpeedFDR != 0
	case ib.EDR:
		return extended&mad.SpeedEDR != 0
	case ib.HDR:
		return extended&mad.SpeedHDR != 0
	case ib.NDR:
		return extended&mad.SpeedNDR != 0
	case ib.XDR:
		return extended != 0 && declarer.HasCap2(mad.Cap2Ext2Speeds) && p.Info.Ext2SpeedEnabled&p.Info.Ext2SpeedSupported&mad.SpeedXDR != 0
	default:
		return false
	}
}
