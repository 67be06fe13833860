package sm

import (
	"context"
	"errors"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// portOrders is the loop's part in disabling, enabling and resetting ports.
type portOrders struct {
	// released have left the intent, and are enabled when their switch is there.
	released map[ib.NodePort]bool
	// retrains are those that were pending when this turn began.
	retrains map[ib.NodePort]chan error
	// written has the outcome of this sweep's Sets. It makes one to a port, so that a device which does not obey cannot hold the loop.
	written map[ib.NodePort]error
}

var (
	errInUnsureUse = errors.New("it is in service, and the stored state may be out of date")
	errNotDisabled = errors.New("the switch has taken the Set, and the port is not disabled")
)

// takePortOrders has routes leave the links that are to go down. was is the state of the turn before.
func (l *loop) takePortOrders(was, now intent.State) {
	o := &l.wanted.ports
	for place := range was.Disabled {
		if _, stays := now.Disabled[place]; !stays {
			o.released[ib.NodePort(place)] = true
		}
	}
	o.retrains = l.m.pending.retraining()
	leaving := map[ib.NodePort]bool{}
	for place := range now.Disabled {
		leaving[ib.NodePort(place)] = true
		delete(o.released, ib.NodePort(place))
	}
	for at := range o.retrains {
		leaving[at] = true
	}
	l.routing.avoid.Leaving = leaving
}

// setPorts is called before a turn configures the fabric, so that no disabled link comes into service, and with routed
// after it, when the routes have left the links between switches. It reports whether it has written, and links may have changed.
func (l *loop) setPorts(ctx context.Context, routed bool, faults *fault.List) (wrote bool, err error) {
	f, o, stored := l.fabric.Fabric, &l.wanted.ports, l.wanted.taken.State
	if len(stored.Disabled)+len(o.released)+len(o.retrains) == 0 {
		return false, nil
	}
	cut, due := fabric.NewCut(f), map[fabric.PortID]ib.PhysState{}
	for _, place := range stored.DisabledPorts() {
		id := switchPort(f, ib.NodePort(place))
		if id == fabric.NoPort || f.Port(id).Info.PhysState == ib.PhysDisabled || !routed && hasRoutes(f, id) {
			continue
		}
		code, why := fault.PortNotDisabled, errNotDisabled
		switch failure, tried := o.written[f.NameOf(id)]; {
		case failure != nil:
			code, why = fault.SetFailed, failure
		case tried:
		case l.wanted.guess != nil && f.InUse(id):
			why = errInUnsureUse
		default:
			why = l.mayTakeDown(cut, id)
		}
		if why == nil {
			due[id] = ib.PhysDisabled
		} else if routed {
			faults.Add(code, "%s is to be disabled, and is not: %v", f.PortName(id), why)
		}
	}
	l.findReleased(due, routed, faults)
	l.findRetrains(due, routed, cut)
	if len(due) == 0 {
		return false, nil
	}
	rest := cut.Rest()
	for _, id := range slices.Sorted(maps.Keys(due)) {
		l.writer.SetPhysState(f, id, rest.Route(id), due[id], func(err error) {
			o.written[f.NameOf(id)] = err
			l.endRetrain(f.NameOf(id), err)
		})
	}
	l.published = false
	return true, l.client.Wait(ctx)
}

// switchPort is NoPort unless the port is on a switch that is present.
func switchPort(f *fabric.Fabric, at ib.NodePort) fabric.PortID {
	if id := f.FindPort(at.Node, at.Port); id != fabric.NoPort && f.OnSwitch(id) {
		return id
	}
	return fabric.NoPort
}

func hasRoutes(f *fabric.Fabric, id fabric.PortID) bool {
	return f.IsInterSwitch(id) && f.LinkState(id) == ib.StateActive
}

// mayTakeDown adds a port's link to the cut, unless that would lose switches or packets that have another way.
func (l *loop) mayTakeDown(cut *fabric.Cut, id fabric.PortID) error {
	f := l.fabric.Fabric
	if err := cut.Add(id); err != nil || !hasRoutes(f, id) {
		return err
	}
	if !l.published {
		return errors.New("there are no routes around it yet")
	}
	return l.m.sa.View().CheckLeft(intent.Place(f.NameOf(id)))
}

// findReleased adds the ports to enable. While the stored state is in doubt, there are none.
func (l *loop) findReleased(due map[fabric.PortID]ib.PhysState, routed bool, faults *fault.List) {
	f, o := l.fabric.Fabric, &l.wanted.ports
	for at := range o.released {
		failure, tried := o.written[at]
		switch id := switchPort(f, at); {
		case id == fabric.NoPort || l.wanted.guess != nil:
		case f.Port(id).Info.PhysState != ib.PhysDisabled:
			delete(o.released, at)
		case !tried:
			due[id] = ib.PhysPolling
		case failure != nil && routed:
			faults.Add(fault.SetFailed, "cannot enable %s: %v", f.PortName(id), failure)
		}
	}
}

// markAsked tells the links that were taken down on purpose from those that were lost.
func (l *loop) markAsked(changes []subnet.Event) {
	stored := l.m.Intent()
	for i, change := range changes {
		if down, is := change.(subnet.LinkDown); is {
			_, disabled := stored.DisabledLink(intent.Place(down.A.Name()), intent.Place(down.B.Name()))
			_, a := l.wanted.ports.written[down.A.Name()]
			_, b := l.wanted.ports.written[down.B.Name()]
			down.Asked = disabled || a || b
			changes[i] = down
		}
	}
}
