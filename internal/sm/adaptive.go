package sm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// adaptive is what one term has done about adaptive routing that another manager left on. Its zero value is ready.
type adaptive struct {
	// turnedOff names the switches on which it is off now.
	turnedOff map[ib.GUID]string
	// leftOut says why discovery is to leave out each new switch that keeps its groups.
	leftOut map[ib.GUID]string
	// unrouted has the LIDs that those hold. No TrapRepress reaches them, so they repeat their traps for ever.
	unrouted map[ib.GUID]ib.LID
	// holding keeps LIDs and the order of the routes as they are, because old groups remain.
	holding bool
}

// endAdaptive runs before anything is planned, so that LIDs and routes change only once the old groups are gone.
// It reports whether a switch is now to be left out, for which the fabric has to be discovered again.
func (l *loop) endAdaptive(ctx context.Context, faults *fault.List) (again bool, err error) {
	a, f := &l.adaptive, l.fabric.Fabric
	if _, err := l.turnAdaptiveOff(ctx, faults); err != nil || a.leaveOutStuck(f) {
		return err == nil, err
	}
	if holding := a.groupsRemain(f); holding != a.holding {
		// Either kind of plan starts from what the switches hold.
		a.holding, l.routing.routes = holding, nil
	}
	if id := loneStuckSpine(f); id != fabric.NoSwitch {
		l.routing.avoid.Drained[f.NameOf(f.Port0(id))] = true
	}
	return false, nil
}

// finishAdaptive runs after the routes, for the switches whose old ones could not be read.
func (l *loop) finishAdaptive(ctx context.Context, faults *fault.List) error {
	finished, err := l.turnAdaptiveOff(ctx, faults)
	if finished {
		l.m.RequestSweep()
	}
	l.adaptive.report(l.fabric.Fabric, faults)
	return err
}

// turnAdaptiveOff reports whether it has finished with any switch.
func (l *loop) turnAdaptiveOff(ctx context.Context, faults *fault.List) (bool, error) {
	a, f := &l.adaptive, l.fabric
	finished, turnedOff, err := l.writer.Begin(f, fabric.Scope{}, faults).EndAdaptive(ctx)
	for _, id := range turnedOff {
		if a.turnedOff == nil {
			a.turnedOff = map[ib.GUID]string{}
		}
		node := f.Node(f.Switches[id].Node)
		a.turnedOff[node.Info.NodeGUID] = node.Name()
	}
	return len(finished) > 0, err
}

// leaveOutStuck keeps a switch with another fabric's groups from ever getting traffic. It reports whether it has found a new one.
func (a *adaptive) leaveOutStuck(f *fabric.Fabric) (found bool) {
	for id := range f.Switches {
		sw := &f.Switches[id]
		if !sw.Adaptive.IsStuck() && len(a.leftOut) == 0 {
			continue
		}
		node, port0 := f.Node(sw.Node), f.Port0(fabric.SwitchID(id))
		// The manager cannot do without its own switch.
		isOwn := port0 == f.Local || !f.OnSwitch(f.Local) && f.Route(port0).Hops() == 1
		if !sw.Adaptive.IsStuck() || f.InUse(port0) || isOwn {
			delete(a.leftOut, node.Info.NodeGUID)
			delete(a.unrouted, node.Info.NodeGUID)
		} else if a.leftOut[node.Info.NodeGUID] == "" {
			if found = true; a.leftOut == nil {
				a.leftOut, a.unrouted = map[ib.GUID]string{}, map[ib.GUID]ib.LID{}
			}
			a.unrouted[node.Info.NodeGUID] = f.Port(port0).Info.LID
			a.leftOut[node.Info.NodeGUID] = fmt.Sprintf("%s still routes adaptively: %s; reboot it", node.Name(), sw.Adaptive.Failure)
		}
	}
	return found
}

func (a *adaptive) isLeftOut(lid ib.LID) bool {
	return slices.Contains(slices.Collect(maps.Values(a.unrouted)), lid)
}

// groupsRemain counts a switch that does not tell only if others have shown that the last manager used groups.
func (a *adaptive) groupsRemain(f *fabric.Fabric) bool {
	return slices.ContainsFunc(f.Switches, func(sw fabric.Switch) bool {
		return sw.Adaptive.State == fabric.AdaptiveOn || !sw.Adaptive.UsesLFT() && len(a.turnedOff) > 0
	})
}

// loneStuckSpine is the only switch that is stuck, if it has no hosts. Routes can then avoid it, at the cost of its bandwidth.
func loneStuckSpine(f *fabric.Fabric) fabric.SwitchID {
	isStuck := func(sw fabric.Switch) bool { return sw.Adaptive.IsStuck() }
	id := slices.IndexFunc(f.Switches, isStuck)
	if id < 0 || slices.ContainsFunc(f.Switches[id+1:], isStuck) {
		return fabric.NoSwitch
	}
	for port, p := range f.PortsOf(f.Switches[id].Node) {
		if port == f.Local || f.FacesHost(port) && !plan.IsAggregationNode(f.NodeOf(p.Peer).Description.String()) {
			return fabric.NoSwitch
		}
	}
	return fabric.SwitchID(id)
}

// report repeats in each sweep what was done, so that it is logged once and stays among the alarms.
func (a *adaptive) report(f *fabric.Fabric, faults *fault.List) {
	if count := len(a.turnedOff); count > 0 {
		where := a.turnedOff[slices.Min(slices.Collect(maps.Keys(a.turnedOff)))]
		if count > 1 {
			where = fmt.Sprintf("%d switches, such as %s", count, where)
		}
		faults.Add(fault.AdaptiveRouting, "another manager had left adaptive routing on, and weft has turned it off on %s; "+
			"each destination now has one route, so bandwidth under load may be lower, and a lost link drops packets until weft has repaired the routes", where)
	}
	spine := loneStuckSpine(f)
	for id := range f.Switches {
		sw := &f.Switches[id]
		if sw.Adaptive.Failure == "" {
			continue
		}
		state, cost := "may still route adaptively", "its packets may not follow the audited routes, and it has no route to a port that gets a new LID"
		if sw.Adaptive.IsStuck() {
			state = "still routes adaptively"
		}
		if fabric.SwitchID(id) == spine {
			cost = "routes avoid it where there is another way"
		}
		if a.groupsRemain(f) {
			cost += ", and weft moves no LID and only repairs the routes"
		}
		faults.Add(fault.AdaptiveStuck, "%s %s: %s. Until it is rebooted, %s", f.Node(sw.Node).Name(), state, sw.Adaptive.Failure, cost)
	}
}

func (a *adaptive) lids(f *fabric.Fabric, policy *plan.Policy, guests plan.Guests, guid2lid plan.LIDMap, reassign bool, faults *fault.List) plan.LIDMap {
	if a.holding {
		return plan.HeldLIDs(f, policy, guests, guid2lid, faults)
	}
	return plan.LIDs(f, policy, guests, guid2lid, reassign, faults)
}

func (a *adaptive) unicast(f *fabric.Fabric, r plan.Routable, policy *plan.Policy, previous *plan.Routes) (*plan.Routes, error) {
	if a.holding {
		return plan.HeldUnicast(f, r, policy, previous)
	}
	return plan.Unicast(f, r, policy, previous)
}
