package check

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
)

const (
	// The units of an arbitration weight and of the high limit, in bytes.
	weightUnit, highLimitUnit = 64, 4096
	noHighLimit               = 255
)

// lanes explains the tables of each type of port, once for those that have the same.
func (r *report) lanes() {
	lanes := &r.Config.Policy.Lanes
	types := []string{"adapters", "switch ports", "enhanced switch port 0", "routers"}
	var texts [][]string
	for _, t := range []*qos.Tables{&lanes.Adapter, &lanes.SwitchPort, &lanes.Port0, &lanes.Router} {
		texts = append(texts, describeTables(t))
	}
	for i, text := range texts {
		var same []string
		for j := range texts {
			if slices.Equal(texts[j], text) {
				same = append(same, types[j])
			}
		}
		if same[0] == types[i] {
			r.line(1, "VLs of %s", strings.Join(same, ", "))
			for _, line := range text {
				r.line(2, "%s", line)
			}
		}
	}
	r.line(1, "A link with fewer VLs folds the higher ones onto those that it has.")
}

func describeTables(t *qos.Tables) []string {
	high, low := turnBytes(t.High), turnBytes(t.Low)
	sls, lanes := "SL  ", "VL  "
	var dropped, starved []string
	for sl, lane := range t.SLToVL {
		sls, lanes = sls+fmt.Sprintf(" %2d", sl), lanes+fmt.Sprintf(" %2d", lane)
		if lane == ib.DropVL {
			dropped = append(dropped, fmt.Sprint(sl))
		} else if high[lane]+low[lane] == 0 {
			starved = append(starved, fmt.Sprint(sl))
		}
	}
	lines := []string{sls, lanes, "high priority: " + describeTurns(high), "low priority: " + describeTurns(low), describeLimit(t.HighLimit)}
	if len(dropped) > 0 {
		lines = append(lines, "dropped, on VL 15: SL "+strings.Join(dropped, ", "))
	}
	if len(starved) > 0 {
		lines = append(lines, "on a VL that has no turn in either table: SL "+strings.Join(starved, ", "))
	}
	return lines
}

// turnBytes is what each VL may send in one round of a table.
func turnBytes(table []mad.VLWeight) (bytes [ib.DataVLs]int) {
	for _, turn := range table {
		bytes[turn.VL] += int(turn.Weight) * weightUnit
	}
	return bytes
}

func describeTurns(bytes [ib.DataVLs]int) string {
	total := 0
	for _, n := range bytes {
		total += n
	}
	var shares []string
	var last int
	for first := 0; first < len(bytes); first = last + 1 {
		for last = first; last+1 < len(bytes) && bytes[last+1] == bytes[first]; {
			last++
		}
		if bytes[first] == 0 {
			continue
		}
		share := fmt.Sprintf("%.0f%% (%d bytes a round)", 100*float64(bytes[first])/float64(total), bytes[first])
		if first == last {
			shares = append(shares, fmt.Sprintf("VL %d gets %s", first, share))
		} else {
			shares = append(shares, fmt.Sprintf("VLs %d to %d each get %s", first, last, share))
		}
	}
	if total == 0 {
		return "no VL"
	}
	return strings.Join(shares, ", ")
}

func describeLimit(limit int) string {
	switch limit {
	case 0:
		return "high_limit 0: low priority gets a turn after each packet of high priority"
	case noHighLimit:
		return "high_limit 255: low priority waits for as long as high priority has packets"
	default:
		return fmt.Sprintf("high_limit %d: low priority gets a turn after %d bytes of high priority", limit, limit*highLimitUnit)
	}
}
