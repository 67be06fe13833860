package doctor

import (
	"fmt"
	"strings"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/perf"
)

const (
	// threshold holds for each counter that points to the cable, and for LinkDownedCounter.
	threshold = perf.ErrorsPerDown
	// Settled is the age from which an earlier reading replaces the devices' start as the time to count from.
	Settled = time.Hour
)

// Baseline is an earlier reading, of the ports that had any errors.
type Baseline struct {
	Read   time.Time
	errors map[ib.NodePort][perf.NumErrors]uint64
}

// NewBaseline keeps what a later examination needs of a reading.
func NewBaseline(s *perf.Snapshot) *Baseline {
	b := &Baseline{Read: s.Ended, errors: map[ib.NodePort][perf.NumErrors]uint64{}}
	for _, p := range s.All() {
		if p.Errors() > 0 {
			b.errors[p.NodePort] = [perf.NumErrors]uint64(p.Totals[:perf.NumErrors])
		}
	}
	return b
}

// findCounters has those of each port, by its ID, or nil.
func (x *exam) findCounters() []*perf.Port {
	counters := make([]*perf.Port, x.PortIDs())
	for _, p := range x.Counters.All() {
		if id := x.FindPort(p.Node, p.Port); id != fabric.NoPort {
			counters[id] = &p
		}
	}
	return counters
}

func (x *exam) total(id fabric.PortID, c perf.Counter) uint64 {
	if p := x.counters[id]; p != nil {
		return p.Totals[c]
	}
	return 0
}

// risen is by how much a total has since the baseline. One that has fallen was cleared.
func (x *exam) risen(id fabric.PortID, c perf.Counter) uint64 {
	if x.Earlier == nil {
		return 0
	}
	now, before := x.total(id, c), x.Earlier.errors[x.NameOf(id)][c]
	if now < before {
		return now
	}
	return now - before
}

func (x *exam) span() time.Duration {
	if x.Earlier == nil {
		return 0
	}
	return x.Counters.Ended.Sub(x.Earlier.Read)
}

// recent is what a counter is judged by. One that has stopped at full cannot show that it is quiet.
func (x *exam) recent(id fabric.PortID, c perf.Counter) uint64 {
	if total := x.total(id, c); x.span() < Settled || x.isFull(id, c) {
		return total
	}
	return x.risen(id, c)
}

func (x *exam) downs(id fabric.PortID) uint64 { return x.recent(id, perf.LinkDowns) }

func (x *exam) isFull(id fabric.PortID, c perf.Counter) bool {
	return x.counters[id] != nil && x.counters[id].Full.Has(c)
}

func (x *exam) checkCounters() {
	if x.Counters.Len() == 0 {
		x.skip("counters", "%s", x.whyUnread(x.NoCounters))
		return
	}
	var flapping, erroring []item
	unread, barred := 0, 0
	for id := range x.AllPorts() {
		if !x.IsFirstEnd(id) {
			continue
		}
		for _, end := range x.bothEnds(id) {
			if p := x.counters[end]; p == nil || p.Stale {
				unread++
				if _, err := x.AgentOf(x.EndOf(end)); err != nil {
					barred++
				}
			}
		}
		errors, grade := x.errorsOn(id)
		switch flaps := x.flaps(id); {
		case x.isMarked(id):
		case flaps > threshold:
			flapping = append(flapping, x.onLink(id, warning, "has gone down %d times %s", flaps, x.period()))
		case errors != "":
			erroring = append(erroring, x.onLink(id, grade, "has errors %s: %s", x.period(), errors))
		}
	}
	x.addBySwitch(fault.UnhealthyLink, flapping, "keep going down")
	x.addBySwitch(fault.PortErrors, erroring, "have errors")
	if barred > 0 {
		x.skip("counters", "those of %s cannot be asked for, as weft's port shares no partition with them; run it on a full member of the default partition, as the master's port is", count(barred, "port", "ports"))
	}
	if unread > barred {
		x.skip("counters", "those of %s could not be read", count(unread-barred, "port", "ports"))
	}
}

func (x *exam) period() string {
	if x.span() >= Settled {
		return "in " + x.span().Round(time.Minute).String()
	}
	return "since its counters were last cleared"
}

// errorsOn allows for each time that the link went down, as a reboot at one end leaves errors at the other.
func (x *exam) errorsOn(id fabric.PortID) (string, severity) {
	var parts []string
	grade := notice
	for _, end := range x.bothEnds(id) {
		for c := range perf.CableCounters.All() {
			value := x.recent(end, c)
			if value <= threshold*(1+x.downs(end)) && !x.isFull(end, c) {
				continue
			}
			part := fmt.Sprintf("%v %d at %s", c, value, x.portName(end))
			if risen := x.risen(end, c); risen > 0 {
				if grade = warning; x.span() < Settled {
					part += fmt.Sprintf(" (+%d in %v)", risen, x.span().Round(time.Second))
				}
			} else if x.isFull(end, c) {
				grade, part = warning, part+" (full)"
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", "), grade
}

// flaps leaves reboots out. A host's clears its own counter, and a switch's is counted by all its neighbours.
func (x *exam) flaps(id fabric.PortID) (most uint64) {
	for _, end := range x.bothEnds(id) {
		downs, far := x.downs(end), x.Port(end).Peer
		if downs <= threshold || !x.OnSwitch(far) {
			continue
		}
		reboots, others := downs, 0
		for other, p := range x.PortsOf(x.Port(far).Node) {
			if other != far && x.IsInterSwitch(other) {
				reboots, others = min(reboots, x.downs(p.Peer)), others+1
			}
		}
		if others == 0 {
			reboots = 0
		}
		most = max(most, downs-reboots, min(downs, x.downs(far)))
	}
	return most
}
