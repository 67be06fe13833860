package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// surplus lists a leaf's cables that have no number, as most leaves lack them, and are as fast as a numbered one to the same parent.
func (t *fatTree) surplus(leaf graph.SwitchID) []route.Arc {
	return slices.DeleteFunc(slices.Clone(t.Arcs[leaf]), func(a route.Arc) bool {
		return slices.Contains(t.uplinks[leaf], a) || !slices.ContainsFunc(t.uplinks[leaf], func(numbered route.Arc) bool {
			return numbered.To == a.To && t.Link(leaf, a).Rate.Mbps() >= t.Link(leaf, numbered).Rate.Mbps()
		})
	})
}

// useSurplus shares the routes between a leaf and a parent in turn among all their cables, if the deal
// has left some of those idle. Every route still passes the same switches, and so keeps to the order.
func (d *deal) useSurplus(tables graph.Tables, hostOrder []int) {
	for _, leaf := range d.tiers[0] {
		surplus := d.surplus(leaf)
		if len(surplus) == 0 {
			continue
		}
		var climbs [256]*rotation
		for parent := range d.parents(leaf) {
			if !slices.ContainsFunc(surplus, func(a route.Arc) bool { return a.To == parent }) {
				continue
			}
			up, down := &rotation{}, &rotation{}
			for _, a := range slices.Concat(d.uplinks[leaf], surplus) {
				if a.To == parent {
					port := d.Port(leaf, a.Channel)
					climbs[port], up.ports, down.ports = up, append(up.ports, port), append(down.ports, d.Link(leaf, a).PeerPort)
				}
			}
			// Only detours reach a host by a parent that it was not dealt to, and they have weighed all its cables.
			for _, host := range d.Hosts[leaf] {
				if d.uplinks[leaf][d.uplinkFor[0][host.LID]].To == parent {
					down.take(tables[parent], host)
				}
			}
		}
		for _, i := range hostOrder {
			if up := climbs[tables[leaf][d.Ends[i].LID]]; up != nil {
				up.take(tables[leaf], &d.Ends[i])
			}
		}
	}
}

// rotation hands out the ports of parallel cables in turn.
type rotation struct {
	ports []ib.PortNum
	next  int
}

// take gives a host's base LID the next port if it has one of them now, unless that is taken by another of its LIDs.
func (r *rotation) take(lft []ib.PortNum, host *graph.End) {
	entries := lft[host.LID:][:host.LMC.Count()]
	if !slices.Contains(r.ports, entries[0]) {
		return
	}
	if port := r.ports[r.next%len(r.ports)]; !slices.Contains(entries[1:], port) {
		entries[0] = port
	}
	r.next++
}
