package sm

import (
	"context"
	"sync"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/sm/health"
)

// linkHealth is the manager's memory of traps and links. Its zero value is ready.
type linkHealth struct {
	traps trapMemory
	// mu guards ports, which the loop shares with the goroutine that takes traps.
	mu    sync.Mutex
	ports health.Ports
}

// record counts an event, and reports whether it makes the port unhealthy.
func (h *linkHealth) record(f *fabric.Fabric, id fabric.PortID, symptom health.Symptom, now time.Time) bool {
	port, name := f.NameOf(id), f.PortName(id)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ports.Record(port, name, symptom, now)
}

func (h *linkHealth) list(marks func(*health.Ports) []health.Mark) []health.Mark {
	h.mu.Lock()
	defer h.mu.Unlock()
	return marks(&h.ports)
}

func (h *linkHealth) runs() []health.Run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ports.Runs()
}

func (h *linkHealth) inherit(runs []health.Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ports.Inherit(runs, time.Now())
}

// judgeLinks is called in each of a master's sweeps, before anything is planned.
func (l *loop) judgeLinks(ctx context.Context, seen *observation, faults *fault.List) error {
	l.clearQuietPorts()
	if seen.previous != nil {
		l.countFlaps(seen.Fabric, seen.previous, seen.scope)
	}
	avoid := &l.routing.avoid
	avoid.Unhealthy, avoid.Throttled = map[ib.NodePort]bool{}, l.config.Health.AvoidThrottled
	for _, mark := range l.m.health.list((*health.Ports).Unhealthy) {
		avoid.Unhealthy[mark.NodePort] = true
		symptom := "keeps reporting errors (traps 129 to 131)"
		if mark.Symptom == health.Flaps {
			symptom = "keeps losing its link"
		}
		faults.Add(fault.UnhealthyLink, "%s %s; routes avoid the link, where there is another way, until it has been quiet for %.0f s",
			mark.Name, symptom, mark.Symptom.Rule().Quiet.Seconds())
	}
	if speeds := &l.config.Policy.Speeds; speeds.FDR10 != plan.IgnoreFDR10 {
		return discover.FDR10(ctx, l.client, seen.Fabric, seen.previous, seen.scope, speeds.FDR10MattersEverywhere())
	}
	return nil
}

func (l *loop) findThrottled(scope fabric.Scope, faults *fault.List) {
	f := l.fabric
	for id, p := range f.PortsIn(scope) {
		if !f.IsLowerEnd(id) {
			continue
		}
		if runs, best, throttled := f.Throttled(id); throttled {
			faults.AddAt(f.NameOf(id), fault.ThrottledLink, "the link from %s to %s runs at %v, although both ends enable %v", f.PortName(id), f.PortName(p.Peer), runs, best)
		}
	}
}

// countFlaps counts each link that has dropped since the previous sweep, at one
// end: a switch's before an adapter's, and otherwise the first that is in reach.
func (l *loop) countFlaps(f, previous *fabric.Fabric, scope fabric.Scope) {
	now := time.Now()
	for id, p := range previous.PortsIn(scope) {
		if !previous.IsLowerEnd(id) {
			continue
		}
		ends := [2]fabric.PortID{id, p.Peer}
		if !previous.OnSwitch(id) {
			ends = [2]fabric.PortID{p.Peer, id}
		}
		for _, was := range ends {
			if end := f.FindPort(previous.NodeOf(was).Info.NodeGUID, previous.Port(was).Num); end != fabric.NoPort {
				if dropped(previous, was, f.Port(end).Info.State) {
					l.m.health.record(f, end, health.Flaps, now)
					l.announced.dropped = append(l.announced.dropped, f.NameOf(end))
				}
				break
			}
		}
	}
}

// dropped reports whether a link must have gone down for a port to be in that
// state now. An adapter's link that the manager took down was not left Active.
func dropped(previous *fabric.Fabric, was fabric.PortID, now ib.PortState) bool {
	before := previous.LinkState(was)
	return now >= ib.StateDown && now <= ib.StateInit && now < before && (before == ib.StateActive || previous.IsInterSwitch(was))
}

// clearQuietPorts reports whether any port has become healthy.
func (l *loop) clearQuietPorts() bool {
	cleared := l.m.health.list(func(ports *health.Ports) []health.Mark { return ports.Expire(time.Now()) })
	if len(cleared) > 0 {
		l.m.Log.Info("unhealthy ports have been quiet, and count as healthy again", "ports", len(cleared), "first", cleared[0].Name)
	}
	return len(cleared) > 0
}

// healthChanged is called each second between a master's sweeps, and reports whether one is due.
func (l *loop) healthChanged() bool {
	disabled := l.config.Health.DisableBabbling && l.disableBabbling(l.m.health.list((*health.Ports).TakeBabbling))
	return l.clearQuietPorts() || disabled
}
