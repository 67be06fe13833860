package dryrun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
)

const none = "none"

func lids(s side) string {
	switch r := (ib.LIDRange{Base: s.Info.LID, LMC: s.Info.LMC}); {
	case r.Base == 0:
		return none
	case r.LMC == 0:
		return fmt.Sprint(uint16(r.Base))
	default:
		return fmt.Sprintf("%d-%d", r.Base, r.Last())
	}
}

// pkeys lists a table in its order. An empty index is a dash.
func pkeys(table []ib.PKey) string {
	texts := make([]string, len(table))
	for i, key := range table {
		if texts[i] = "-"; key.IsValid() {
			texts[i] = key.String()
		}
	}
	return cmp.Or(strings.Join(texts, " "), none)
}

var comparePKeys = byText(func(s side) string { return pkeys(s.PKeys) })

func enforcement(s side) string {
	var ways []string
	if s.Info.EnforceInbound {
		ways = append(ways, "in")
	}
	if s.Info.EnforceOutbound {
		ways = append(ways, "out")
	}
	return cmp.Or(strings.Join(ways, " and "), "off")
}

// compareMKeys never tells a key.
func compareMKeys(before, after side) (from, to string, changed bool) {
	describe := func(info *mad.PortInfo, key string) string {
		if info.MKey == 0 {
			return "no key"
		}
		return fmt.Sprintf("%s at level %d with a lease of %d s", key, info.MKeyProtection, info.MKeyLeasePeriod)
	}
	from, to = describe(&before.Info, "a key"), describe(&after.Info, "a key")
	changed = from != to || before.Info.MKey != after.Info.MKey
	switch {
	case before.Info.MKey == after.Info.MKey:
		to = describe(&after.Info, "the same key")
	case before.Info.MKey != 0:
		to = describe(&after.Info, "another key")
	}
	return from, to, changed
}

// compareMaps tells the first that changes, as qos_sl2vl would have it. A base port 0 has none.
func compareMaps(before, after side) (from, to string, changed bool) {
	at := func(s side, in int) (table mad.SLToVL) {
		if in < len(s.SLToVL) {
			table = s.SLToVL[in]
		}
		return table
	}
	for in := range max(len(before.SLToVL), len(after.SLToVL)) {
		// No packet comes in by a port without a link, or leaves by the one that it came in by.
		isUsed := after.node.NodeInfo.Type != ib.Switch || in != after.number && after.node.Ports[in].Info.IsUp()
		if was, now := at(before, in), at(after, in); isUsed && was != now {
			return commas(was[:]), commas(now[:]), true
		}
	}
	return "", "", false
}

func commas(vls []ib.VL) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", vls), "[]"), " ", ",")
}

// arbitration leaves out the entries without weight, which a port skips.
func arbitration(s side) string {
	table := func(entries []mad.VLWeight) string {
		var texts []string
		for _, entry := range entries {
			if entry.Weight != 0 {
				texts = append(texts, fmt.Sprintf("%d:%d", entry.VL, entry.Weight))
			}
		}
		return cmp.Or(strings.Join(texts, ","), none)
	}
	return fmt.Sprintf("high %s, low %s, limit %d", table(s.VLArbHigh), table(s.VLArbLow), s.Info.VLHighLimit)
}

var timeoutNames = [...]string{"HOQLife", "VLStallCount", "SubnetTimeout", "LocalPhyErrors", "OverrunErrors", "LifeTimeValue"}

func timeouts(s side) [len(timeoutNames)]uint8 {
	values := [...]uint8{s.Info.HOQLife, s.Info.VLStallCount, s.Info.SubnetTimeout, s.Info.PhyErrorLimit, s.Info.OverrunErrorLimit, 0}
	if s.number == 0 {
		values[len(values)-1] = s.node.SwitchInfo.LifeTime
	}
	return values
}

func compareTimeouts(before, after side) (from, to string, changed bool) {
	var old, next []string
	was, now := timeouts(before), timeouts(after)
	for i, name := range timeoutNames {
		if was[i] != now[i] {
			old, next = append(old, fmt.Sprint(name, " ", was[i])), append(next, fmt.Sprint(name, " ", now[i]))
		}
	}
	return strings.Join(old, ", "), strings.Join(next, ", "), !slices.Equal(old, next)
}
