package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
)

// Kind is what is odd about an Outlier.
type Kind string

// The kinds.
const (
	KindBER         Kind = "ber"
	KindRawBER      Kind = "raw-ber"
	KindRxPower     Kind = "rx-power"
	KindTxPower     Kind = "tx-power"
	KindTemperature Kind = "temperature"
	KindVoltage     Kind = "voltage"
	KindFirmware    Kind = "firmware"
)

// Outlier is a device or a cable end that deserves a look.
type Outlier struct {
	Device *Device
	// End is nil if it is about the whole device.
	End  *End
	Kind Kind
	// OverLimit says that a limit is passed. Otherwise it only differs from its like.
	OverLimit bool
	// Text has the value, and what it was held against.
	Text string
}

const (
	// berLimit is ibdiagnet's default for the errors that get through.
	berLimit = 1e-12
	// rawBERLimit is what RS(544,514), the strongest of these links' codes, is made to correct.
	rawBERLimit = 2.4e-4
)

// gauges are a module's readings that have alarm limits.
var gauges = []struct {
	kind       Kind
	name, unit string
	of         func(*Module) *Gauge
}{
	{KindRxPower, "receive power", "dBm", func(m *Module) *Gauge { return &m.RxPower }},
	{KindTxPower, "transmit power", "dBm", func(m *Module) *Gauge { return &m.TxPower }},
	{KindTemperature, "temperature", "°C", func(m *Module) *Gauge { return &m.Temperature }},
	{KindVoltage, "supply", "V", func(m *Module) *Gauge { return &m.Voltage }},
}

// Outliers has those over a limit first, and each kind once for an end. What is unknown is not judged.
func Outliers(devices []Device) []Outlier {
	var found, ends []Outlier
	for i := range devices {
		for j := range devices[i].Ends {
			ends = append(ends, Outlier{Device: &devices[i], End: &devices[i].Ends[j]})
		}
	}
	for _, at := range ends {
		found = append(found, overLimits(at)...)
	}
	for _, c := range comparisons {
		found = append(found, c.outliers(ends)...)
	}
	type key struct {
		*End
		Kind
	}
	seen := map[key]bool{}
	found = slices.DeleteFunc(found, func(o Outlier) bool {
		again := seen[key{o.End, o.Kind}]
		seen[key{o.End, o.Kind}] = true
		return again
	})
	return append(found, oddFirmware(devices)...)
}

// delivered is the rate of the errors that reach the link layer: the symbol BER from HDR on, and else the effective one.
func (e *End) delivered() (name string, rate float64) {
	if e.Speed >= ib.HDR && e.BER.HasSymbol {
		return "symbol", e.BER.Symbol
	}
	return "effective", e.BER.Effective
}

func overLimits(at Outlier) (found []Outlier) {
	add := func(kind Kind, format string, args ...any) {
		at.Kind, at.OverLimit, at.Text = kind, true, fmt.Sprintf(format, args...)
		found = append(found, at)
	}
	if at.End.BER != nil {
		if name, rate := at.End.delivered(); rate > berLimit {
			add(KindBER, "%s BER is %.2g, above the limit of %g", name, rate, berLimit)
		}
		if raw := at.End.BER.Raw; raw > rawBERLimit {
			add(KindRawBER, "raw BER is %.1e, above the %.1e that FEC is made to correct", raw, rawBERLimit)
		}
	}
	for _, gauge := range gauges {
		isPower := gauge.kind == KindRxPower || gauge.kind == KindTxPower
		// Without a link, darkness is no fault of the cable's.
		if at.End.Module == nil || isPower && at.End.Peer == nil {
			continue
		}
		switch g := gauge.of(at.End.Module); {
		case g.Low == g.High:
		case slices.Min(g.Values) < g.Low:
			add(gauge.kind, "%s is %.3g %s%s, below the module's alarm limit of %.3g", gauge.name, slices.Min(g.Values), gauge.unit, g.laneOf(slices.Min(g.Values)), g.Low)
		case slices.Max(g.Values) > g.High:
			add(gauge.kind, "%s is %.3g %s%s, above the module's alarm limit of %.3g", gauge.name, slices.Max(g.Values), gauge.unit, g.laneOf(slices.Max(g.Values)), g.High)
		}
	}
	return found
}

func (g *Gauge) laneOf(value float64) string {
	if len(g.Values) == 1 {
		return ""
	}
	return fmt.Sprintf(" on lane %d", slices.Index(g.Values, value))
}

// oddFirmware finds the devices that lack the commonest version for their board. Of two as common, the newer counts.
func oddFirmware(devices []Device) (found []Outlier) {
	type board struct{ model, psid string }
	counts := map[board]map[Version]int{}
	for _, d := range devices {
		if d.Firmware != nil {
			b := board{d.Model, d.Firmware.PSID}
			if counts[b] == nil {
				counts[b] = map[Version]int{}
			}
			counts[b][d.Firmware.Version]++
		}
	}
	for i, d := range devices {
		if d.Firmware == nil {
			continue
		}
		usual, most, all := Version{}, 0, 0
		for version, count := range counts[board{d.Model, d.Firmware.PSID}] {
			if all += count; cmp.Or(count-most, version.Compare(usual)) > 0 {
				usual, most = version, count
			}
		}
		if d.Firmware.Version != usual {
			text := fmt.Sprintf("firmware is %v, where %d of %d %s with this PSID have %v", d.Firmware.Version, most, all, d.Model, usual)
			found = append(found, Outlier{Device: &devices[i], Kind: KindFirmware, Text: text})
		}
	}
	return found
}
