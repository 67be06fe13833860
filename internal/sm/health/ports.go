package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"weft/internal/ib"
)

// Symptom is a way in which a port misbehaves.
type Symptom uint8

// The symptoms.
const (
	// Errors is a trap 129, 130 or 131.
	Errors Symptom = iota
	// Flaps is a loss of the link.
	Flaps
)

// Rule says when a symptom makes a port unhealthy, and for how long.
type Rule struct {
	// Count events, each less than Gap after the one before, mark the port.
	Count int
	Gap   time.Duration
	// Quiet is the time without one that clears the mark.
	Quiet time.Duration
}

// Rule is the symptom's thresholds.
func (s Symptom) Rule() Rule {
	if s == Errors {
		return Rule{Count: 10, Gap: 5 * time.Second, Quiet: time.Minute}
	}
	return Rule{Count: 5, Gap: 2 * time.Minute, Quiet: 2 * time.Minute}
}

// BabbleCount is how many error traps in one run make a port a babbling one.
const BabbleCount = 250

// Mark is an unhealthy port.
type Mark struct {
	ib.NodePort
	Symptom Symptom
	// Name is the one that the port had when its run began. It lasts while the port is out of reach.
	Name string
}

type runKey struct {
	ib.NodePort
	symptom Symptom
}

// run is events that have followed each other closely.
type run struct {
	name  string
	count int
	ends  time.Time
}

// Ports holds one run for each port and symptom, until Expire. The zero value is ready.
type Ports struct{ runs map[runKey]run }

// Record counts an event, and reports whether it is the one that marks the port.
func (p *Ports) Record(port ib.NodePort, name string, symptom Symptom, now time.Time) bool {
	if p.runs == nil {
		p.runs = map[runKey]run{}
	}
	key, rule := runKey{port, symptom}, symptom.Rule()
	r := p.runs[key]
	// Only Expire clears a mark, so that its caller always hears of it.
	if r.count < rule.Count && !now.Before(r.ends) {
		r = run{name: name}
	}
	r.count, r.ends = min(r.count+1, BabbleCount), now.Add(rule.Gap)
	if r.count >= rule.Count {
		r.ends = now.Add(rule.Quiet)
	}
	p.runs[key] = r
	return r.count == rule.Count
}

// Expire forgets the runs that have ended, and returns the marks that this clears.
func (p *Ports) Expire(now time.Time) []Mark {
	cleared := p.marks(func(_ runKey, r run) bool { return !now.Before(r.ends) })
	maps.DeleteFunc(p.runs, func(_ runKey, r run) bool { return !now.Before(r.ends) })
	return cleared
}

// Unhealthy lists the marks, in order of port.
func (p *Ports) Unhealthy() []Mark { return p.marks(func(runKey, run) bool { return true }) }

// TakeBabbling lists the babbling ports. Each stays unhealthy, and its count goes back to that which marked it.
func (p *Ports) TakeBabbling() []Mark {
	babbling := p.marks(func(key runKey, r run) bool { return key.symptom == Errors && r.count == BabbleCount })
	for _, mark := range babbling {
		key := runKey{mark.NodePort, Errors}
		r := p.runs[key]
		r.count = Errors.Rule().Count
		p.runs[key] = r
	}
	return babbling
}

func (p *Ports) marks(wanted func(runKey, run) bool) []Mark {
	var marks []Mark
	for key, r := range p.runs {
		if r.count >= key.symptom.Rule().Count && wanted(key, r) {
			marks = append(marks, Mark{key.NodePort, key.symptom, r.name})
		}
	}
	slices.SortFunc(marks, Mark.compare)
	return marks
}

// Run is one port's record of a symptom, for another manager.
type Run struct {
	Mark
	Count int
	Ends  time.Time
}

// Runs are in order of port.
func (p *Ports) Runs() (runs []Run) {
	for key, r := range p.runs {
		runs = append(runs, Run{Mark{key.NodePort, key.symptom, r.name}, r.count, r.ends})
	}
	slices.SortFunc(runs, func(a, b Run) int { return a.compare(b.Mark) })
	return runs
}

// Inherit takes another manager's in place of its own. That one's clock may be ahead.
func (p *Ports) Inherit(runs []Run, now time.Time) {
	p.runs = map[runKey]run{}
	for _, r := range runs {
		if r.Symptom <= Flaps {
			p.runs[runKey{r.NodePort, r.Symptom}] = run{ib.Printable(r.Name), min(r.Count, BabbleCount-1), now.Add(min(r.Ends.Sub(now), r.Symptom.Rule().Quiet))}
		}
	}
}

func (m Mark) compare(other Mark) int {
	return cmp.Or(m.Compare(other.NodePort), cmp.Compare(m.Symptom, other.Symptom))
}
