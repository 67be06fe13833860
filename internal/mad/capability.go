package mad

import "weft/internal/ib"

// CapMask is a set of a port's capabilities.
type CapMask uint32

// The capabilities that weft or its simulator acts on.
const (
	CapIsSM             CapMask = 1 << 1
	CapNotice           CapMask = 1 << 2
	CapTrap             CapMask = 1 << 3
	CapSLMapping        CapMask = 1 << 6
	CapSMDisabled       CapMask = 1 << 10
	CapSystemImageGUID  CapMask = 1 << 11
	CapExtendedSpeeds   CapMask = 1 << 14
	CapHasMask2         CapMask = 1 << 15
	CapMaskNotice       CapMask = 1 << 22
	CapClientReregister CapMask = 1 << 25
	CapMulticastFDBTop  CapMask = 1 << 30
)

// Has reports whether m holds all of want.
func (m CapMask) Has(want CapMask) bool { return m&want == want }

// CapMask2 continues CapMask. It has a meaning only with CapHasMask2.
type CapMask2 uint16

// The capabilities of the second mask.
const (
	Cap2PortInfoExtended CapMask2 = 0x0002
	Cap2PortStates       CapMask2 = 0x0008
	Cap2Width2x          CapMask2 = 0x0010
	Cap2HDR              CapMask2 = 0x0020
	Cap2NDR              CapMask2 = 0x0400
	Cap2Ext2Speeds       CapMask2 = 0x0800
	Cap2XDR              CapMask2 = 0x1000
)

// HasCap2 reports whether the port has a second mask that holds all of want.
func (p *PortInfo) HasCap2(want CapMask2) bool {
	return p.CapMask.Has(CapHasMask2) && p.CapMask2&want == want
}

// BaseSpeeds is a set of the speeds up to QDR. FDR10 shows as QDR.
type BaseSpeeds uint8

// ExtSpeeds is a set of the speeds from FDR to NDR.
type ExtSpeeds uint8

// Ext2Speeds is a set of the speeds from XDR on.
type Ext2Speeds uint8

// The bit of each speed in its own field.
const (
	SpeedSDR BaseSpeeds = 1
	SpeedDDR BaseSpeeds = 2
	SpeedQDR BaseSpeeds = 4
	SpeedFDR ExtSpeeds  = 1
	SpeedEDR ExtSpeeds  = 2
	SpeedHDR ExtSpeeds  = 4
	SpeedNDR ExtSpeeds  = 8
	SpeedXDR Ext2Speeds = 1
)

// Values of PortInfo's enabled fields that are commands, not sets. Zero is "no change".
const (
	AllBaseSpeeds BaseSpeeds = 15
	NoExtSpeeds   ExtSpeeds  = 30
	AllExtSpeeds  ExtSpeeds  = 31
	AllExt2Speeds Ext2Speeds = 7
)

// EnabledExtSpeeds is the extended speeds that are on. A device may show none as 0 or as the command for it.
func (p *PortInfo) EnabledExtSpeeds() ExtSpeeds {
	if p.ExtSpeedEnabled == NoExtSpeeds {
		return 0
	}
	return p.ExtSpeedEnabled & p.ExtSpeedSupported
}

var (
	baseSpeeds = [16]ib.Speed{SpeedSDR: ib.SDR, SpeedDDR: ib.DDR, SpeedQDR: ib.QDR}
	extSpeeds  = [16]ib.Speed{SpeedFDR: ib.FDR, SpeedEDR: ib.EDR, SpeedHDR: ib.HDR, SpeedNDR: ib.NDR}
)

// ActiveSpeed is the speed that the link runs at. The newer fields are
// reserved unless declared, and declarer is the port that declares them: p
// itself, or port 0 on a switch.
func (p *PortInfo) ActiveSpeed(declarer *PortInfo) ib.Speed {
	if declarer.HasCap2(Cap2Ext2Speeds) && p.Ext2SpeedActive == SpeedXDR {
		return ib.XDR
	}
	if speed := extSpeeds[p.ExtSpeedActive&15]; speed != 0 && declarer.CapMask.Has(CapExtendedSpeeds) {
		return speed
	}
	return baseSpeeds[p.SpeedActive&15]
}
