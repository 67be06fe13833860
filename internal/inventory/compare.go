package inventory

import (
	"fmt"
	"math"
	"slices"

	"weft/internal/ib"
)

const (
	// fewestAlike is the smallest group in which one can stand out.
	fewestAlike = 8
	// madToDeviation scales the median absolute deviation to a normal distribution's standard one.
	madToDeviation = 1.4826
	// harmlessRawBER is so far within what FEC corrects that a difference below it does not matter.
	harmlessRawBER = 1e-6
)

// comparison holds one reading against the same of like ends.
type comparison struct {
	kind Kind
	name string
	// badness rises as the reading gets worse. It is false for an end that lacks it.
	badness func(*End) (float64, bool)
	// gap is the least difference that matters, however alike the rest are, and floor the least badness.
	gap, floor float64
	show       func(badness float64) string
}

var comparisons = []comparison{
	{KindRawBER, "raw BER", rawDecades, 2, math.Log10(harmlessRawBER), func(b float64) string { return fmt.Sprintf("%.0e", math.Pow(10, b)) }},
	{KindRxPower, "the weakest lane's receive power", func(e *End) (float64, bool) { return dimness(&e.Module.RxPower) }, 3, math.Inf(-1), showPower},
	{KindTxPower, "the weakest lane's transmit power", func(e *End) (float64, bool) { return dimness(&e.Module.TxPower) }, 3, math.Inf(-1), showPower},
	{KindTemperature, "temperature", heat, 15, math.Inf(-1), func(b float64) string { return fmt.Sprintf("%.0f °C", b) }},
}

// rawDecades counts a link with no errors as one with very few, so that one bad link among clean ones stands out.
func rawDecades(e *End) (float64, bool) {
	const fewest = 1e-15
	if e.BER == nil {
		return 0, false
	}
	return math.Log10(max(e.BER.Raw, fewest)), true
}

func dimness(g *Gauge) (float64, bool) {
	if len(g.Values) == 0 {
		return 0, false
	}
	return -slices.Min(g.Values), true
}

func showPower(dimness float64) string { return fmt.Sprintf("%.1f dBm", -dimness) }

func heat(e *End) (float64, bool) {
	if values := e.Module.Temperature.Values; len(values) > 0 {
		return values[0], true
	}
	return 0, false
}

// alike is what ends must share to be compared. The model counts, as it decides the cooling and the receiver.
type alike struct {
	model, vendor, part string
	speed               ib.Speed
}

func (c *comparison) outliers(ends []Outlier) (found []Outlier) {
	type sample struct {
		at      Outlier
		group   alike
		badness float64
	}
	var samples []sample
	groups := map[alike][]float64{}
	for _, at := range ends {
		if at.End.Module == nil || at.End.Peer == nil {
			continue
		}
		if badness, known := c.badness(at.End); known {
			group := alike{at.Device.Model, at.End.Module.Vendor, at.End.Module.Part, at.End.Speed}
			samples, groups[group] = append(samples, sample{at, group, badness}), append(groups[group], badness)
		}
	}
	usual, bounds := map[alike]float64{}, map[alike]float64{}
	for group, values := range groups {
		middle, deviation := robustSpread(values)
		usual[group], bounds[group] = middle, max(middle+max(deviations(len(values))*deviation, c.gap), c.floor)
	}
	for _, s := range samples {
		if count := len(groups[s.group]); count >= fewestAlike && s.badness > bounds[s.group] {
			s.at.Kind = c.kind
			s.at.Text = fmt.Sprintf("%s is %s, where the median of %d like ends is %s", c.name, c.show(s.badness), count, c.show(usual[s.group]))
			found = append(found, s.at)
		}
	}
	return found
}

// deviations is two more than the worst of so many normal values reaches by chance: 4 for 8, and 6.7 for 50,000.
func deviations(count int) float64 { return math.Sqrt(2*math.Log(float64(count))) + 2 }

// robustSpread is the median and a standard deviation, which a minority of wild values moves little.
func robustSpread(values []float64) (middle, deviation float64) {
	middle = median(values)
	distances := make([]float64, len(values))
	for i, value := range values {
		distances[i] = math.Abs(value - middle)
	}
	return middle, madToDeviation * median(distances)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
