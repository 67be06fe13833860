package fabric

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// nowhereRoute names a port that no device has.
const nowhereRoute mad.Route = "\xff"

// Route leads to the agent that answers for a port.
func (f *Fabric) Route(id PortID) mad.Route {
	switch sw, peer := f.NodeOf(id).Switch, f.Port(id).Peer; {
	case sw != NoSwitch:
		return f.Switches[sw].Route
	case id == f.Local:
		return ""
	case peer == NoPort || peer != f.Local && !f.OnSwitch(peer):
		return nowhereRoute
	default:
		return f.Route(peer).Then(f.Port(peer).Num)
	}
}

// follow is the end port that a directed route leads to, or NoPort. It calls hop with each port that it leaves by.
func (f *Fabric) follow(route mad.Route, hop func(out PortID)) PortID {
	at := f.Local
	for i := range route.Hops() {
		node, num := f.NodeOf(at), ib.PortNum(route[i])
		out := node.Port0 + PortID(num)
		if num > node.Info.NumPorts || f.Port(out).Peer == NoPort || node.Switch == NoSwitch && (i > 0 || out != at) {
			return NoPort
		}
		hop(out)
		at = f.EndOf(f.Port(out).Peer)
	}
	return at
}

// PortsOn lists the ports that a directed route leaves by, as far as they are known.
func (f *Fabric) PortsOn(route mad.Route) (ports []PortID) {
	f.follow(route, func(out PortID) { ports = append(ports, out) })
	return ports
}

// Destination is the GUID of the end port that a directed route leads to, or zero if that is not known.
func (f *Fabric) Destination(route mad.Route) (guid ib.GUID, isSwitch bool) {
	at := f.follow(route, func(PortID) {})
	if at == NoPort {
		return 0, false
	}
	return f.Port(at).GUID, f.OnSwitch(at)
}

// What a link costs an alternate route, beyond one for the hop. Each outweighs any number of the lesser.
const (
	unhealthyCost = mad.MaxHops + 1
	sharedCost    = unhealthyCost * (unhealthyCost + 1)
)

// Alternate is another directed route to the switch that route leads to, with as few of its links as can be.
func (f *Fabric) Alternate(route mad.Route, unhealthy func(PortID) bool) (mad.Route, bool) {
	var shared []PortID
	end := f.follow(route, func(out PortID) { shared = append(shared, out, f.Port(out).Peer) })
	if end == NoPort || !f.OnSwitch(end) {
		return "", false
	}
	type way struct {
		route mad.Route
		cost  int
	}
	best := slices.Repeat([]way{{cost: math.MaxInt}}, len(f.Switches))
	target, queue := &best[f.NodeOf(end).Switch], []SwitchID(nil)
	cross := func(from way, out PortID, p *Port) {
		if p.Peer == NoPort {
			return
		}
		next, cost := f.NodeOf(p.Peer).Switch, from.cost+1
		if next == NoSwitch || cost >= best[next].cost || f.LinkState(out) < ib.StateInit {
			return
		}
		if slices.Contains(shared, out) {
			cost += sharedCost
		} else if unhealthy(out) {
			cost += unhealthyCost
		}
		if cost < best[next].cost {
			best[next], queue = way{from.route.Then(p.Num), cost}, append(queue, next)
		}
	}
	if own := f.NodeOf(f.Local).Switch; own == NoSwitch {
		cross(way{}, f.Local, f.Port(f.Local))
	} else {
		best[own], queue = way{}, append(queue, own)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		// Every device that is silent costs a search, so none goes on that cannot win.
		if from := best[queue[0]]; from.cost+1 < target.cost && from.route.Hops() < mad.MaxHops {
			for out, p := range f.PortsOf(f.Switches[queue[0]].Node) {
				cross(from, out, p)
			}
		}
	}
	return target.route, target.cost < math.MaxInt && target.route != route
}

// Around finds for a route to a switch a shortest one that does without the last link of each of the cuts.
func (f *Fabric) Around(cuts []mad.Route) func(route mad.Route) (mad.Route, bool) {
	down := map[PortID]bool{}
	for _, cut := range cuts {
		last := NoPort
		if f.follow(cut, func(out PortID) { last = out }) != NoPort {
			down[last], down[f.Port(last).Peer] = true, true
		}
	}
	routes, reached := f.shortestRoutes(down, nil)
	return func(route mad.Route) (mad.Route, bool) {
		at := f.follow(route, func(PortID) {})
		if at == NoPort || !f.OnSwitch(at) {
			return "", false
		}
		return routes[f.NodeOf(at).Switch], reached[f.NodeOf(at).Switch]
	}
}

// WayBack is the directed route to a switch that retraces its packets to the manager, if they arrive.
func (f *Fabric) WayBack(from SwitchID) (mad.Route, bool) {
	var entries []byte
	arrives := f.walk(f.Port0(from), f.Local, f.Port(f.Local).Info.LID, func(out PortID) bool { return f.LinkState(out) == ib.StateActive }, func(out PortID) {
		entries = append(entries, byte(f.Port(f.Port(out).Peer).Num))
	})
	slices.Reverse(entries)
	return mad.Route(entries), arrives && len(entries) <= mad.MaxHops
}

// Reach gives each switch that can be reached a shortest directed route, and marks it. No route leads to one that is shunned.
func (f *Fabric) Reach(shunned map[NodeID]bool) []bool {
	routes, reached := f.shortestRoutes(nil, shunned)
	for id := range f.Switches {
		if reached[id] {
			f.Switches[id].Route = routes[id]
		}
	}
	return reached
}

// shortestRoutes has a directed route to each switch that can be reached by no port that is down, and through no switch that is shunned.
func (f *Fabric) shortestRoutes(down map[PortID]bool, shunned map[NodeID]bool) (routes []mad.Route, reached []bool) {
	routes, reached = make([]mad.Route, len(f.Switches)), make([]bool, len(f.Switches))
	queue := make([]SwitchID, 0, len(f.Switches))
	cross := func(route mad.Route, out PortID) {
		p := f.Port(out)
		if p.Peer == NoPort || route.Hops() == mad.MaxHops {
			return
		}
		if next := f.NodeOf(p.Peer).Switch; next != NoSwitch && !reached[next] && !down[out] && !shunned[f.Switches[next].Node] {
			reached[next], routes[next], queue = true, route.Then(p.Num), append(queue, next)
		}
	}
	if own := f.NodeOf(f.Local).Switch; own == NoSwitch {
		cross("", f.Local)
	} else {
		reached[own], queue = true, append(queue, own)
	}
	closed := 0
	for id := range f.Switches {
		if shunned[f.Switches[id].Node] && !reached[id] {
			closed++
		}
	}
	// A repair waits for this, and in a fat tree a quarter of the switches lead to all.
	for i := 0; i < len(queue) && len(queue)+closed < len(f.Switches); i++ {
		for out := range f.PortsOf(f.Switches[queue[i]].Node) {
			cross(routes[queue[i]], out)
		}
	}
	return routes, reached
}
