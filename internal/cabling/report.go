package cabling

import (
	"fmt"
	"strings"

	"weft/internal/ib"
)

// Kind is a cause of findings.
type Kind string

// The kinds.
const (
	MissingSwitch Kind = "missing-switch"
	// OtherSwitch has a planned switch's cables, but neither its GUID nor its name.
	OtherSwitch Kind = "other-switch"
	// Ambiguous is a name in the plan that fits several switches. Its cables are not checked.
	Ambiguous Kind = "ambiguous"
	// Swapped cables use the planned ports among them, and Misplaced ones do not.
	Swapped      Kind = "swapped"
	Misplaced    Kind = "misplaced"
	MissingCable Kind = "missing-cable"
	Slow         Kind = "slow"
	Extra        Kind = "extra"
	// MissingHost has no link at all, and may only be switched off.
	MissingHost Kind = "missing-host"
)

// order has the most urgent first.
var order = []Kind{MissingSwitch, OtherSwitch, Ambiguous, Swapped, Misplaced, MissingCable, Slow, Extra, MissingHost}

// Report is the outcome of a comparison.
type Report struct {
	// Planned counts the plan's cables, and Right those of them that are in place and fast enough.
	Planned, Right int
	// Unchecked counts the fabric's cables that the plan has no word on.
	Unchecked int
	Findings  []Finding
	// Notes say, in sentences, what was assumed or passed over.
	Notes []string
}

// Finding is one cause. Text is that of its cable, if it is about only that.
type Finding struct {
	Kind   Kind
	Text   string
	Cables []Cable
}

// Cable is a port that is not as planned.
type Cable struct {
	At End
	// Want is nil for a port that should have no cable, and Got for one that has no link.
	Want, Got *End
	// Line and Label are a spreadsheet's.
	Line  int
	Label string
	// Text is such as "L2:2 should go to H9, and goes to H22".
	Text string
}

// End has no GUID for a device that is known only by name, and port 0 where any will do.
type End struct {
	GUID ib.GUID
	Name string
	Port ib.PortNum
}

func count(n int, thing string) string {
	switch {
	case n == 1:
		return "1 " + thing
	case thing == "switch":
		return fmt.Sprint(n, " switches")
	default:
		return fmt.Sprint(n, " ", thing, "s")
	}
}

func andMore(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// some lists the first few names.
func some(names []string) string {
	const few = 4
	if last := len(names) - 1; last > 0 && last < few {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names[:min(len(names), few)], ", ") + andMore(len(names)-few)
}

// groups keeps its keys in the order in which they came.
type groups[Key comparable, Value any] struct {
	keys []Key
	of   map[Key][]Value
}

func (g *groups[Key, Value]) add(key Key, value Value) {
	if g.of == nil {
		g.of = map[Key][]Value{}
	}
	if g.of[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.of[key] = append(g.of[key], value)
}

// reach lists what can be reached from start and has not been seen.
func reach(start int, seen map[int]bool, neighbours func(int) []int) []int {
	found := []int{start}
	seen[start] = true
	for i := 0; i < len(found); i++ {
		for _, next := range neighbours(found[i]) {
			if !seen[next] {
				seen[next], found = true, append(found, next)
			}
		}
	}
	return found
}
