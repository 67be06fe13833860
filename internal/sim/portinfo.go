package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

func (c *call) portInfo() mad.Status {
	p := c.at.addressed(c.request.Modifier &^ mad.ExtendedSpeedsModifier)
	if p == nil {
		return c.badModifier()
	}
	status, reregistered := mad.StatusOK, p.reregisters
	if c.isSet() {
		status = c.setPortInfo(p)
	}
	info := p.info
	if !info.IsUp() && p.node.GarbageWhenDown {
		info = p.garbage()
	}
	if c.hidesKey(p) {
		info.MKey = 0
	}
	if c.hidesSpeeds() {
		info.ExtSpeedActive, info.ExtSpeedSupported, info.ExtSpeedEnabled = 0, 0, 0
		info.Ext2SpeedActive, info.Ext2SpeedSupported, info.Ext2SpeedEnabled = 0, 0, 0
	}
	// The reply repeats the command, which punishes a manager that writes its replies back.
	info.LocalPort, info.ClientReregister = c.at.number, p.reregisters != reregistered
	c.write(&info)
	return status
}

func (c *call) knowsExtendedSpeeds() bool { return c.request.Modifier&mad.ExtendedSpeedsModifier != 0 }

func (c *call) hidesSpeeds() bool {
	from := c.at.node.HideSpeeds
	return !c.knowsExtendedSpeeds() && (from == Everyone || from == Managers && c.request.sender.isSM)
}

// garbage is a Down port's PortInfo: plausible, and wrong but for the two states.
func (p *port) garbage() mad.PortInfo {
	noise := scramble(p.node.salt + uint64(p.number))
	info := mad.PortInfo{
		State: p.info.State, PhysState: p.info.PhysState, DownDefault: ib.PhysPolling,
		LID: ib.LID(noise%64) + 1, MasterSMLID: ib.LID(noise>>8%64) + 1, LMC: ib.LMC(noise >> 16 % 8),
		MTUCap: ib.MTU(noise >> 20 % 3), NeighborMTU: ib.MTU(noise >> 24 % 8),
		VLCap: ib.VLs(noise >> 28 % 3), OperationalVLs: ib.VLs(noise >> 32 % 8),
		WidthSupported: ib.Width1x, WidthEnabled: ib.Width1x, WidthActive: ib.Width1x,
		SpeedSupported: mad.SpeedSDR, SpeedEnabled: mad.SpeedSDR, SpeedActive: mad.SpeedSDR,
		HOQLife: uint8(noise >> 36 % 32), SubnetTimeout: uint8(noise >> 44 % 32),
	}
	// A local tool must see the capabilities to know which speeds it may enable.
	info.CapMask, info.CapMask2 = p.info.CapMask, p.info.CapMask2
	return info
}

// scramble turns neighbouring numbers into unrelated ones.
func scramble(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * odd
	x = (x ^ x>>29) * odd
	return x ^ x>>32
}

func (c *call) extPortInfo() mad.Status {
	p := c.at.addressed(c.request.Modifier)
	if p == nil {
		return c.badModifier()
	}
	var asked mad.ExtPortInfo
	if c.read(&asked); c.isSet() && asked.Change {
		if asked.FDR10Enabled && !p.fdr10.supported {
			return c.refuse(p, RuleSpeed, "FDR10 is not supported")
		}
		p.fdr10.enabled = asked.FDR10Enabled
	}
	var info mad.ExtPortInfo
	if record := p.node.record; record != nil {
		record.Get(p.number, uint32(p.number), &info)
	}
	info.FDR10Supported, info.FDR10Enabled, info.FDR10Active, info.FNM = p.fdr10.supported, p.fdr10.enabled, p.fdr10.active, p.profile().FNM
	return c.succeed(&info)
}
