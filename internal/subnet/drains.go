package subnet

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/route/graph"
)

// linksAt is the ports of a place that have a link.
func linksAt(f *fabric.Fabric, place intent.Place) (ports []fabric.PortID) {
	node, found := f.FindNode(place.Node)
	if !found {
		return nil
	}
	for id, p := range f.PortsOf(node) {
		if p.Peer != fabric.NoPort && (place.Port == 0 || place.Port == p.Num) {
			ports = append(ports, id)
		}
	}
	return ports
}

// Carrying reports whether hosts' traffic crosses a place, going by the tables that switches have confirmed.
func (v *View) Carrying(place intent.Place) bool {
	for _, id := range linksAt(v.Fabric, place) {
		far := v.Port(id).Peer
		if v.forwardsHosts(far) || place.Port != 0 && v.forwardsHosts(id) {
			return true
		}
	}
	return false
}

// forwardsHosts reports whether a port is a host's, or sends hosts' packets on towards one.
func (v *View) forwardsHosts(out fabric.PortID) bool {
	if !v.OnSwitch(out) {
		return isHost(v.Fabric, out)
	}
	return v.Routes != nil && slices.ContainsFunc(v.Routes.Graph.Ends, func(end graph.End) bool {
		for offset := range end.LMC.Count() {
			if end.Kind == graph.Host && v.FindEnd(end.GUID) != fabric.NoPort && sendsHosts(v.Fabric, out, end.LID+ib.LID(offset), mad.MaxHops) {
				return true
			}
		}
		return false
	})
}

// sendsHosts reports whether some host's packets for a LID leave by a port. A switch's
// table leads to every host, even if only its agent's answers go that way.
func sendsHosts(f *fabric.Fabric, out fabric.PortID, lid ib.LID, hops int) bool {
	if !f.OnSwitch(out) {
		return isHost(f, out)
	}
	if hops == 0 || f.Switches[f.NodeOf(out).Switch].LFT.Lookup(lid) != f.Port(out).Num {
		return false
	}
	for id, p := range f.PortsOf(f.Port(out).Node) {
		if id != out && p.Peer != fabric.NoPort && sendsHosts(f, p.Peer, lid, hops-1) {
			return true
		}
	}
	return false
}

// HasHosts reports whether a place is a host's own link or switch, which no route can go around.
func (v *View) HasHosts(place intent.Place) bool {
	f := v.Fabric
	isHosts := func(id fabric.PortID) bool { return !f.OnSwitch(id) && isHost(f, id) }
	return slices.ContainsFunc(linksAt(f, place), func(id fabric.PortID) bool { return isHosts(id) || isHosts(f.Port(id).Peer) })
}

// Parted names a switch with hosts, and another that it reaches around the drains of one state, but not around those of the next.
// The other has hosts too, or else is not drained: the routing keeps every way to such a switch, and so may pass through it.
func (v *View) Parted(state, next intent.State) (from, to fabric.NodeID, parted bool) {
	f := v.Fabric
	var leaves []fabric.NodeID
	for _, sw := range f.Switches {
		if v.HasHosts(intent.Place{Node: f.Node(sw.Node).Info.NodeGUID}) {
			leaves = append(leaves, sw.Node)
		}
	}
	targets := slices.Clone(leaves)
	for _, sw := range f.Switches {
		if !isDrained(f, next, sw.Node, 0) {
			targets = append(targets, sw.Node)
		}
	}
	// Switches that are not drained, and reach each other, reach the same others.
	alike := make([]bool, f.NodeIDs())
	for _, from := range leaves {
		if alike[from] {
			continue
		}
		before, after := reach(f, from, state), reach(f, from, next)
		for _, to := range targets {
			if before[to] && !after[to] {
				return from, to, true
			}
			alike[to] = alike[to] || after[to] && !isDrained(f, next, from, 0) && !isDrained(f, next, to, 0)
		}
	}
	return 0, 0, false
}

func isDrained(f *fabric.Fabric, state intent.State, node fabric.NodeID, port ib.PortNum) bool {
	_, drained := state.Drains[intent.Place{Node: f.Node(node).Info.NodeGUID, Port: port}]
	return drained
}

// reach marks the switches that one gets to without crossing a drain.
func reach(f *fabric.Fabric, from fabric.NodeID, state intent.State) []bool {
	reached := make([]bool, f.NodeIDs())
	reached[from] = true
	for queue := []fabric.NodeID{from}; len(queue) > 0; queue = queue[1:] {
		for id, p := range f.PortsOf(queue[0]) {
			if !f.IsInterSwitch(id) || f.LinkState(id) != ib.StateActive {
				continue
			}
			far := f.Port(p.Peer)
			if reached[far.Node] || isDrained(f, state, p.Node, p.Num) || isDrained(f, state, far.Node, far.Num) {
				continue
			}
			if reached[far.Node] = true; !isDrained(f, state, far.Node, 0) {
				queue = append(queue, far.Node)
			}
		}
	}
	return reached
}

func isHost(f *fabric.Fabric, id fabric.PortID) bool {
	return !plan.IsAggregationNode(f.NodeOf(id).Description.String())
}

// CheckRoutes fails unless the switches at and around a place have confirmed the routes that were planned with the drains.
func (v *View) CheckRoutes(place intent.Place) error {
	for _, id := range linksAt(v.Fabric, place) {
		if !v.IsInterSwitch(id) {
			continue
		}
		if v.Routes == nil {
			return errors.New("there are no sound routes; the alarms say why")
		}
		for _, end := range [...]fabric.PortID{id, v.Port(id).Peer} {
			if !v.holdsRoutes(v.NodeOf(end).Switch) {
				return fmt.Errorf("%s has not taken its routes; the alarms say why", v.NodeOf(end).Name())
			}
		}
	}
	return nil
}

func (v *View) holdsRoutes(id fabric.SwitchID) bool {
	i, routed := slices.BinarySearch(v.Routes.Switches, id)
	return routed && !slices.ContainsFunc(v.Routes.Graph.Ends, func(end graph.End) bool {
		planned := v.Routes.Tables[i]
		return int(end.LID) < len(planned) && planned[end.LID] != v.Switches[id].LFT.Lookup(end.LID)
	})
}

// CheckLeft fails unless the switches have confirmed routes that keep off the link at a place.
func (v *View) CheckLeft(place intent.Place) error {
	if err := v.CheckRoutes(place); err != nil || !v.Carrying(place) {
		return err
	}
	if v.Routes == nil {
		return errors.New("there are no sound routes; the alarms say why")
	}
	return fmt.Errorf("the routing engine %s still sends hosts' traffic through it", v.Routes.Engine)
}
