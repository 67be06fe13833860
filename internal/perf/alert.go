package perf

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"weft/internal/fabric"
)

// maxAlerts is the most ports that one reading names. The rest are counted.
const maxAlerts = 32

// Alert says that a port has passed a threshold.
type Alert struct {
	Fabric *fabric.Fabric
	// Ends are the port, and the other end of its cable if that is known. There are none in a summary.
	Ends []fabric.PortID
	What string
}

// Text is the alert as a sentence, with the ports as name calls them.
func (a *Alert) Text(name func(fabric.PortID) string) string {
	switch len(a.Ends) {
	case 0:
		return a.What
	case 1:
		return name(a.Ends[0]) + ": " + a.What
	default:
		return name(a.Ends[0]) + ", cabled to " + name(a.Ends[1]) + ": " + a.What
	}
}

// waitSlot is where PortXmitWait follows the errors in amounts.
const waitSlot = NumErrors

type amounts [NumErrors + 1]uint64

func (a *amounts) errors() (sum uint64) {
	for _, amount := range a[:NumErrors] {
		sum += amount
	}
	return sum
}

func (a *amounts) String() string {
	var parts []string
	for slot, amount := range a {
		c := Counter(slot)
		if c == waitSlot {
			c = SendWait
		}
		if amount > 0 {
			parts = append(parts, fmt.Sprintf("%v +%d", c, amount))
		}
	}
	return strings.Join(parts, ", ")
}

// rises decides when a port is reported. One that stays over a threshold is reported after
// 1, 2, 4, 8 and so on readings, and when it stops, each time with all that has not been told.
type rises struct {
	// fresh is what this reading has added, and owed what passed a threshold and has not been told.
	fresh, owed amounts
	streak      uint
	// blamed says that fresh has errors of the cable.
	blamed bool
}

// judge tells only of cables unless perfmgr is TRUE. Those readings are frequent, so a streak lasts while the port is erroring.
func (r *rises) judge(rules *Rules, isErroring bool) (tell amounts) {
	blamed := r.blamed
	if r.blamed = false; !rules.AlertOnErrors || !rules.Clears && !blamed || r.fresh.errors() < rules.ErrorThreshold {
		clear(r.fresh[:NumErrors])
	}
	if !rules.AlertOnWait || r.fresh[waitSlot] < rules.WaitThreshold {
		r.fresh[waitSlot] = 0
	}
	if r.fresh == (amounts{}) && !rules.Clears && isErroring {
		return tell
	}
	if r.streak++; r.fresh == (amounts{}) {
		r.streak = 0
	}
	for slot, amount := range r.fresh {
		r.owed[slot] += amount
	}
	if r.fresh = (amounts{}); bits.OnesCount(r.streak) <= 1 {
		tell, r.owed = r.owed, amounts{}
	}
	return tell
}

// finding is a port that is to be reported.
type finding struct {
	port fabric.PortID
	rose amounts
	// stopped are the CableCounters that are at their maximum.
	stopped Set
}

// alerts puts the worst ports first.
func alerts(f *fabric.Fabric, findings []finding) []Alert {
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.rose.errors(), a.rose.errors()), cmp.Compare(b.rose[waitSlot], a.rose[waitSlot]), cmp.Compare(a.port, b.port))
	})
	var list []Alert
	for _, found := range findings[:min(len(findings), maxAlerts)] {
		ends := []fabric.PortID{found.port}
		if peer := f.Port(found.port).Peer; peer != fabric.NoPort {
			ends = append(ends, peer)
		}
		what := found.rose.String()
		for c := range found.stopped.All() {
			what += fmt.Sprintf("; %v has stopped at its maximum", c)
		}
		list = append(list, Alert{f, ends, what})
	}
	if rest := len(findings) - maxAlerts; rest > 0 {
		list = append(list, Alert{Fabric: f, What: fmt.Sprintf("%d more ports passed a counter's threshold; `weft links --erroring` lists those with errors", rest)})
	}
	return list
}
