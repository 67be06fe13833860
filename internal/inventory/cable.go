package inventory

import (
	"errors"
	"math"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// End is one end of a cable.
type End struct {
	Port ib.PortNum
	// Peer is nil for a port without a link.
	Peer     *fabric.Node
	PeerPort ib.PortNum
	Speed    ib.Speed
	// Module is nil if ModuleUnknown says why.
	Module        *Module
	ModuleUnknown error
	// BER is nil if BERUnknown says why, and on a port without a link.
	BER        *BER
	BERUnknown error

	// lanes are those that the link should have, and isNarrow says that it runs on fewer.
	lanes    int
	isNarrow bool
}

// Module is a cable's plug, or a transceiver.
type Module struct {
	// Type is copper, active copper, active optical, transceiver, internal or other.
	Type                           string
	Vendor, Part, Revision, Serial string
	// Metres is zero if the module does not say, as a transceiver cannot.
	Metres float64
	// Temperature is in °C, Voltage in volts, and the powers in dBm, with a value for each lane.
	Temperature, Voltage, RxPower, TxPower Gauge
}

// Gauge is one of a module's readings. It has no Values if the module does not measure it.
type Gauge struct {
	Values []float64
	// Low and High are the module's own alarm limits. They are equal if it has none.
	Low, High float64
}

// BER is the bit error rates of what a port receives, since its counters were last cleared.
type BER struct {
	// Raw is before error correction, Effective after it, and Symbol after retransmission too.
	Raw, Effective, Symbol float64
	// HasSymbol is false on older firmware.
	HasSymbol bool
	Over      time.Duration
}

// dark is the power of a lane without light, in dBm.
const dark = -40

var (
	errUnplugged = errors.New("the device sees no module, as on a link inside a chassis")
	errNoBits    = errors.New("the device has counted no bits")
)

func moduleOf(info *mad.ModuleInfo, end *End) (*Module, error) {
	switch {
	case info.Type > mad.LastCableType:
		return nil, implausible("cable type %d", info.Type)
	case info.Form == mad.FormBackplane || info.Form == mad.FormChipToChip:
		return &Module{Type: "internal"}, nil
	case info.Type == mad.CableUnplugged:
		return nil, errUnplugged
	}
	m := &Module{Type: typeOf(info), Metres: info.Metres()}
	for text, field := range map[*string][]byte{&m.Vendor: info.Vendor[:], &m.Part: info.Part[:], &m.Serial: info.Serial[:]} {
		var isText bool
		if *text, isText = textOf(field); !isText {
			return nil, implausible("the vendor, part or serial is no text")
		}
	}
	if m.Vendor == "" && m.Part == "" {
		return nil, implausible("it names no vendor or part")
	}
	if revision, isText := textOf(info.Revision[:]); isText {
		m.Revision = revision
	}
	// Zero is what a module without the sensor gives.
	if t := celsius(info.Temperature); t != 0 && t > -60 {
		m.Temperature = gaugeOf([]uint16{info.Temperature}, info.TemperatureAlarm, celsius)
	}
	if info.Voltage != 0 {
		m.Voltage = gaugeOf([]uint16{info.Voltage}, info.VoltageAlarm, volts)
	}
	if info.Type != mad.CablePassive && !info.IsCopper() {
		m.RxPower, m.TxPower = powerOf(info.RxPower[:end.lanes], info.RxAlarm, end), powerOf(info.TxPower[:end.lanes], info.TxAlarm, end)
	}
	return m, nil
}

func typeOf(info *mad.ModuleInfo) string {
	switch {
	case info.Type == mad.CablePassive:
		return "copper"
	case info.Type == mad.CableActive && info.IsCopper():
		return "active copper"
	case info.Type == mad.CableActive:
		return "active optical"
	case info.Type == mad.CableTransceiver:
		return "transceiver"
	default:
		return "other"
	}
}

func hundredths(value float64) float64 { return math.Round(value*100) / 100 }
func celsius(raw uint16) float64       { return hundredths(float64(int16(raw)) / 256) }
func volts(raw uint16) float64         { return float64(raw) / 10000 }
func fromWholeDBm(raw uint16) float64  { return float64(int16(raw)) }

func fromMicrowatts(raw uint16) float64 {
	return max(hundredths(10*math.Log10(float64(raw)/1000)), dark)
}

func gaugeOf(values []uint16, alarm mad.Alarm, convert func(uint16) float64) (g Gauge) {
	for _, raw := range values {
		g.Values = append(g.Values, convert(raw))
	}
	if low, high := convert(alarm.Low), convert(alarm.High); low < high {
		g.Low, g.High = low, high
	}
	return g
}

// powerOf tells the unit by the upper alarm limit, since firmware may ignore the request for µW and not say so.
func powerOf(lanes []uint16, alarm mad.Alarm, end *End) Gauge {
	const brightest = 20 // dBm
	var g Gauge
	switch high := int16(alarm.High); {
	case alarm == mad.Alarm{}:
		return Gauge{}
	case high >= dark && high <= brightest:
		g = gaugeOf(lanes, alarm, fromWholeDBm)
	default:
		g = gaugeOf(lanes, alarm, fromMicrowatts)
	}
	lowest, highest := slices.Min(g.Values), slices.Max(g.Values)
	// A lane that carries a link is not dark. Then the module does not measure it, or these are another port's lanes.
	contradicted := end.Peer != nil && (highest == dark || lowest == dark && !end.isNarrow)
	if contradicted || lowest < dark || highest > brightest {
		return Gauge{}
	}
	return g
}

func berOf(s *mad.PhyStatistics) (*BER, error) {
	const century = 100 * 365 * 24 * time.Hour
	ber := &BER{
		Raw: s.Raw.Rate(), Effective: s.Effective.Rate(), Symbol: s.Symbol.Rate(),
		HasSymbol: s.Symbol.Magnitude != 0, Over: time.Duration(s.Milliseconds) * time.Millisecond,
	}
	switch {
	case s.Bits == 0:
		return nil, errNoBits
	case s.Milliseconds > uint64(century.Milliseconds()) || s.CorrectedBits > s.Bits || s.EffectiveErrors > s.Bits:
		return nil, implausible("%d bits corrected and %d wrong, of %d in %d ms", s.CorrectedBits, s.EffectiveErrors, s.Bits, s.Milliseconds)
	case s.Raw.Magnitude == 0 && s.Effective.Magnitude == 0:
		// Firmware from before these fields has the counts only.
		if s.EffectiveErrors == 0 && s.SymbolErrors <= s.Bits {
			ber.Effective = float64(s.SymbolErrors) / float64(s.Bits)
		} else {
			ber.Effective = float64(s.EffectiveErrors) / float64(s.Bits)
		}
		ber.Raw = float64(s.CorrectedBits)/float64(s.Bits) + ber.Effective
	}
	if worst := max(ber.Raw, ber.Effective, ber.Symbol); worst > 0.5 {
		return nil, implausible("a bit error rate of %g", worst)
	}
	return ber, nil
}
