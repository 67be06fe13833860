package qos

import (
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/textfile"
)

const (
	maxSL      = 15
	maxWeights = 2 * mad.VLArbBlockSize
)

// Tables are the QoS options for one type of port.
type Tables struct {
	// HighLimit is -1 when it is not set.
	HighLimit int
	// MaxVLs is 0 when it is not set.
	MaxVLs uint8
	// Low and High are nil when they are not set. The entries past their ends are 0:0.
	Low, High []mad.VLWeight
	// SLToVL is nil when it is not set.
	SLToVL *mad.SLToVL
}

// DefaultTables are OpenSM's: each SL has its own VL, and VL 0 alone has high priority.
func DefaultTables() Tables {
	const weight = 4
	t := Tables{MaxVLs: ib.DataVLs, SLToVL: &mad.SLToVL{maxSL: 7}}
	for vl := range ib.VL(ib.DataVLs) {
		t.SLToVL[vl] = vl
		t.High = append(t.High, mad.VLWeight{VL: vl})
		t.Low = append(t.Low, mad.VLWeight{VL: vl, Weight: weight})
	}
	t.High[0].Weight, t.Low[0].Weight = weight, 0
	return t
}

// Or takes from fallback whatever t does not set.
func (t Tables) Or(fallback Tables) Tables {
	if t.HighLimit < 0 {
		t.HighLimit = fallback.HighLimit
	}
	if t.MaxVLs == 0 {
		t.MaxVLs = fallback.MaxVLs
	}
	if t.Low == nil {
		t.Low = fallback.Low
	}
	if t.High == nil {
		t.High = fallback.High
	}
	if t.SLToVL == nil {
		t.SLToVL = fallback.SLToVL
	}
	return t
}

// ParseArbitration reads up to 64 pairs of VL and weight, such as 0:64,1:128.
func ParseArbitration(text string) ([]mad.VLWeight, error) {
	list := entries(text)
	if len(list) > maxWeights {
		return nil, fmt.Errorf("expected at most %d pairs of VL and weight, found %d", maxWeights, len(list))
	}
	table := make([]mad.VLWeight, len(list))
	for i, entry := range list {
		left, right, _ := strings.Cut(entry, ":")
		lane, isLane := numberUpTo(left, ib.DataVLs-1)
		weight, isWeight := numberUpTo(right, math.MaxUint8)
		if !isLane || !isWeight {
			return nil, fmt.Errorf("entry %d: expected a VL from 0 to 14, ':' and a weight from 0 to 255, found %s", i+1, textfile.Quote(entry))
		}
		table[i] = mad.VLWeight{VL: ib.VL(lane), Weight: weight}
	}
	return table, nil
}

// ParseSLToVL reads the VLs of SL 0 onwards, such as 0,1,1. The SLs that are left out get VL 0.
func ParseSLToVL(text string) (*mad.SLToVL, error) {
	var table mad.SLToVL
	list := entries(text)
	if len(list) > len(table) {
		return nil, fmt.Errorf("expected at most %d VLs, one for each SL, found %d", len(table), len(list))
	}
	for sl, entry := range list {
		lane, ok := numberUpTo(entry, ib.DataVLs)
		if !ok {
			return nil, fmt.Errorf("SL %d: expected a VL from 0 to 15, found %s", sl, textfile.Quote(entry))
		}
		table[sl] = ib.VL(lane)
	}
	return &table, nil
}

func entries(text string) []string {
	return strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ","), ",")
}

func numberUpTo(text string, limit uint8) (uint8, bool) {
	n, ok := textfile.Number(strings.TrimSpace(text))
	return uint8(n), ok && n <= uint64(limit)
}
