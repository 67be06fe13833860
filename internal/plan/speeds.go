package plan

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// SpeedPolicy is the speeds to enable, as PortInfo's three fields take them. Zero leaves a field as it is.
type SpeedPolicy struct {
	Base      mad.BaseSpeeds
	Extended  mad.ExtSpeeds
	Extended2 mad.Ext2Speeds
	FDR10     FDR10Policy
}

// FDR10Policy is what to do about FDR10, on the ports that support it.
type FDR10Policy uint8

// The values are those of OpenSM's option.
const (
	// IgnoreFDR10 does not even ask about it.
	IgnoreFDR10 FDR10Policy = iota
	EnableFDR10
	DisableFDR10
)

// FDR10MattersEverywhere is false if only a link that now shows as QDR can gain or lose by FDR10's setting.
func (p *SpeedPolicy) FDR10MattersEverywhere() bool {
	return p.FDR10 == DisableFDR10 || p.Extended == mad.NoExtSpeeds
}

// planPace plans the enabled widths and speeds, which take effect when the link next trains.
func (s *Settings) planPace(id fabric.PortID, want *mad.PortInfo) {
	own := s.supported(id)
	peer := own
	if far := s.Fabric.Port(id).Peer; far != fabric.NoPort && s.Fabric.Port(far).Info.IsUp() {
		peer = s.supported(far)
	}
	speeds := &s.Policy.Speeds
	enable(&want.WidthEnabled, s.Policy.Widths, own.widths, peer.widths)
	enable(&want.SpeedEnabled, speeds.Base, own.base, peer.base)
	enable(&want.Ext2SpeedEnabled, speeds.Extended2, own.extended2, peer.extended2)
	if speeds.Extended != mad.NoExtSpeeds {
		enable(&want.ExtSpeedEnabled, speeds.Extended, own.extended, peer.extended)
	} else if own.extended != 0 {
		want.ExtSpeedEnabled = mad.NoExtSpeeds
	}
}

// enable leaves a link alone unless both ends can do something that is asked: it might never train again.
func enable[T ~uint8](enabled *T, asked, own, peer T) {
	if asked&own&peer != 0 {
		*enabled = asked & own
	}
}

// widthsAndSpeeds are the widths and speeds that a port supports.
type widthsAndSpeeds struct {
	widths    ib.Width
	base      mad.BaseSpeeds
	extended  mad.ExtSpeeds
	extended2 mad.Ext2Speeds
}

// supported leaves out what the node does not declare. A switch does that on port 0, for all of its ports.
func (s *Settings) supported(id fabric.PortID) widthsAndSpeeds {
	info, declarer := &s.Fabric.Port(id).Info, &s.Fabric.Port(s.Fabric.EndOf(id)).Info
	p := widthsAndSpeeds{widths: info.WidthSupported, base: info.SpeedSupported}
	if s.Policy.Widths != AllWidths && !declarer.HasCap2(mad.Cap2Width2x) {
		p.widths &^= ib.Width2x
	}
	if declarer.CapMask.Has(mad.CapExtendedSpeeds) {
		p.extended = info.ExtSpeedSupported
		if declarer.HasCap2(mad.Cap2Ext2Speeds) {
			p.extended2 = info.Ext2SpeedSupported
		}
	}
	return p
}
