package sm

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/intent"
	"weft/internal/plan"
	"weft/internal/route/graph"
)

func markDrains(f *fabric.Fabric, state intent.State) {
	for place := range state.Drains {
		id := f.FindPort(place.Node, place.Port)
		switch {
		case id == fabric.NoPort:
		case place.Port != 0:
			f.Avoid(id, fabric.AvoidDrained)
		case f.OnSwitch(id):
			f.Switches[f.NodeOf(id).Switch].Drained = true
		}
	}
}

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
func (a *Applied) Carrying(place intent.Place) bool {
	v := a.View
	if v == nil {
		return false
	}
	for _, id := range linksAt(v.Fabric, place) {
		far := v.Ports[id].Peer
		// A switch's own table leads to every host, even if only its agent's answers go that way.
		if a.forwardsHosts(far) || place.Port != 0 && a.forwardsHosts(id) {
			return true
		}
	}
	return false
}

// forwardsHosts reports whether a port is a host's, or sends packets on towards one.
func (a *Applied) forwardsHosts(out fabric.PortID) bool {
	v := a.View
	if !v.OnSwitch(out) {
		return isHost(v.Fabric, out)
	}
	table := &v.Switches[v.NodeOf(out).Switch].Table
	return a.routes != nil && slices.ContainsFunc(a.routes.Graph.Ends, func(end graph.End) bool {
		for offset := range end.LMC.Count() {
			if end.Kind == graph.Host && table.Lookup(end.LID+ib.LID(offset)) == v.Ports[out].Num {
				return true
			}
		}
		return false
	})
}

func isHost(f *fabric.Fabric, id fabric.PortID) bool {
	return !plan.IsAggregationNode(f.NodeOf(id).Description.String())
}

// CheckRoutes fails unless the switches at and around a place have confirmed the routes that were planned with the drains.
func (a *Applied) CheckRoutes(place intent.Place) error {
	v := a.View
	for _, id := range linksAt(v.Fabric, place) {
		if !v.IsTrunk(id) {
			continue
		}
		if a.routes == nil {
			return errors.New("there are no sound routes; the alarms say why")
		}
		for _, end := range [...]fabric.PortID{id, v.Ports[id].Peer} {
			if !a.holdsRoutes(v.NodeOf(end).Switch) {
				return fmt.Errorf("%s has not taken its routes; the alarms say why", v.NodeOf(end).Name())
			}
		}
	}
	return nil
}

func (a *Applied) holdsRoutes(id fabric.SwitchID) bool {
	i, routed := slices.BinarySearch(a.routes.Switches, id)
	return routed && !slices.ContainsFunc(a.routes.Graph.Ends, func(end graph.End) bool {
		planned := a.routes.Tables[i]
		return int(end.LID) < len(planned) && planned[end.LID] != a.View.Switches[id].Table.Lookup(end.LID)
	})
}
