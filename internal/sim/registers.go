package sim

import (
	"fmt"
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

func (c *call) accessRegister() mad.Status {
	switch c.request.Modifier {
	case uint32(mad.RegisterPDDR):
		return c.moduleInfo()
	case uint32(mad.RegisterPPCNT):
		return c.phyStatistics()
	default:
		return mad.StatusUnknownRegister
	}
}

// indexed is nil if there is no such port. A switch's local numbers run backwards, so that whoever confuses the two is found out.
func (nd *node) indexed(index mad.PortIndex) *port {
	number := uint32(index.Port)
	switch {
	case number == 0 || number >= uint32(len(nd.ports)) || index.Numbering > mad.IBNumbering:
		return nil
	case nd.isSwitch() && index.Numbering == mad.LocalNumbering:
		number = uint32(len(nd.ports)) - number
	}
	return nd.port(number)
}

// laterBlock answers for the end of a register, where the simulator has nothing to say.
func (c *call) laterBlock() mad.Status {
	const blockWord = 4
	clear(c.data()[blockWord:])
	return mad.StatusOK
}

func (c *call) moduleInfo() mad.Status {
	var asked mad.ModuleInfo
	c.read(&asked)
	p := c.at.node.indexed(asked.PortIndex)
	switch {
	case p == nil || asked.Page != mad.ModulePage:
		return mad.StatusInvalidField
	case asked.Block > 0:
		return c.laterBlock()
	}
	info := mad.ModuleInfo{PortIndex: asked.PortIndex, Page: asked.Page, Microwatts: asked.Microwatts, Type: mad.CableUnplugged}
	if p.peer != nil {
		describeCable(&info, p.cable(), p.profile().Speed >= ib.NDR, p.info.IsUp())
	}
	return c.succeed(&info)
}

func describeCable(info *mad.ModuleInfo, cable Cable, isOSFP, isUp bool) {
	const passiveCopper = 0x0a
	copy(info.Vendor[:], fmt.Sprintf("%-16s", cable.Vendor))
	copy(info.Part[:], fmt.Sprintf("%-16s", cable.Part))
	copy(info.Serial[:], fmt.Sprintf("%-16s", cable.Serial))
	copy(info.Revision[2:], "A1")
	info.Type, info.Technology, info.Length = mad.CablePassive, passiveCopper<<4, uint8(math.Round(cable.Metres))
	if isOSFP {
		info.Form, info.Technology = mad.FormOSFP, passiveCopper
		// CMIS has six bits, and a power of ten from 0.1 m on.
		steps, power := cable.Metres*10, uint8(0)
		for ; math.Round(steps) > 63; power++ {
			steps /= 10
		}
		info.Length = power<<6 | uint8(math.Round(steps))
	}
	if !cable.Optical {
		return
	}
	degrees := func(celsius float64) uint16 { return uint16(int16(math.Round(celsius * 256))) }
	power := func(dBm float64) uint16 {
		if cable.WholeDBm || !info.Microwatts {
			return uint16(int16(math.Round(dBm)))
		}
		return uint16(math.Round(1000 * math.Pow(10, dBm/10)))
	}
	info.Type, info.Technology = mad.CableActive, 0
	info.Temperature, info.TemperatureAlarm = degrees(cable.Temperature), mad.Alarm{High: degrees(80), Low: degrees(-10)}
	info.Voltage, info.VoltageAlarm = 32800, mad.Alarm{High: 35000, Low: 31000}
	info.RxAlarm, info.TxAlarm = mad.Alarm{High: power(5), Low: power(-13)}, mad.Alarm{High: power(5), Low: power(-11)}
	for lane := range cable.RxPower {
		info.RxPower[lane], info.TxPower[lane] = power(cable.RxPower[lane]), power(cable.TxPower[lane])
		if !isUp {
			info.RxPower[lane] = power(-40)
		}
	}
}

func (c *call) phyStatistics() mad.Status {
	var asked mad.PhyStatistics
	c.read(&asked)
	p := c.at.node.indexed(asked.PortIndex)
	switch {
	case p == nil || asked.Group != mad.PhysicalStatistics:
		return mad.StatusInvalidField
	case asked.Clear:
		return c.refuse(p, RuleHeader, "a Get asks to clear the physical layer's counters")
	case asked.Block > 0:
		return c.laterBlock()
	}
	s := mad.PhyStatistics{PortIndex: asked.PortIndex, Group: asked.Group}
	if p.peer != nil && p.info.IsUp() {
		cable, over := p.cable(), c.network.uptime(p.node)
		bits := (1 + float64(over.Milliseconds())) * 1e3 * float64(ib.RateOf(p.info.WidthActive, p.info.ActiveSpeed(&p.end().info)).Mbps())
		bits = min(bits, 1<<63)
		s.Milliseconds, s.Bits = uint64(over.Milliseconds()), uint64(bits)
		s.CorrectedBits, s.EffectiveErrors, s.SymbolErrors = uint64(bits*cable.RawBER), uint64(bits*cable.EffectiveBER), uint64(bits*cable.SymbolBER)
		s.Raw, s.Effective, s.Symbol = berField(cable.RawBER), berField(cable.EffectiveBER), berField(cable.SymbolBER)
	}
	return c.succeed(&s)
}

// berField keeps one digit.
func berField(rate float64) mad.BER {
	if rate < 1e-99 {
		return mad.NoBitErrors
	}
	magnitude := math.Ceil(-math.Log10(rate) - 1e-9)
	return mad.BER{Coefficient: uint8(math.Round(rate * math.Pow(10, magnitude))), Magnitude: uint8(magnitude)}
}
