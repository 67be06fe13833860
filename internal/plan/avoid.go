package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// Avoid is what routes are to keep off. A link is named by either end, and a switch by port 0.
type Avoid struct {
	Unhealthy, Drained map[ib.NodePort]bool
	// Leaving are links that are about to be taken down. Even a drained one is better.
	Leaving map[ib.NodePort]bool
	// Throttled stands for every link that runs below what both its ends enable.
	Throttled bool
}

// Equal reports whether both name the same.
func (a *Avoid) Equal(b *Avoid) bool {
	return a.Throttled == b.Throttled && maps.Equal(a.Unhealthy, b.Unhealthy) && maps.Equal(a.Drained, b.Drained) && maps.Equal(a.Leaving, b.Leaving)
}

// IsUnhealthy reports whether a port's link is.
func (a *Avoid) IsUnhealthy(f *fabric.Fabric, id fabric.PortID) bool {
	return hasLink(a.Unhealthy, f, id)
}

// IsDrained reports whether a port's link is, or for port 0 its switch.
func (a *Avoid) IsDrained(f *fabric.Fabric, id fabric.PortID) bool {
	return hasLink(a.Drained, f, id) || len(a.Drained) > 0 && f.Port(id).Num == 0 && f.OnSwitch(id) && a.Drained[f.NameOf(id)]
}

func hasLink(set map[ib.NodePort]bool, f *fabric.Fabric, id fabric.PortID) bool {
	peer := f.Port(id).Peer
	return len(set) > 0 && peer != fabric.NoPort && (set[f.NameOf(id)] || set[f.NameOf(peer)])
}

// avoidance is how much routes are to keep off a link. It is used only where those before it in this order leave no way.
type avoidance uint8

const (
	notAvoided avoidance = iota
	avoidThrottled
	avoidUnhealthy
	avoidDrained
	avoidLeaving
)

func (a *Avoid) link(f *fabric.Fabric, id fabric.PortID) avoidance {
	switch {
	case hasLink(a.Leaving, f, id):
		return avoidLeaving
	case a.IsDrained(f, id):
		return avoidDrained
	case a.IsUnhealthy(f, id):
		return avoidUnhealthy
	case a.Throttled:
		if _, _, throttled := f.Throttled(id); throttled {
			return avoidThrottled
		}
	}
	return notAvoided
}

// cable is a link of the graph, seen from a drained switch if either end is one.
type cable struct {
	near, far graph.SwitchID
	port      ib.PortNum
}

// leaveOutAvoided takes avoided links out of the graph, but for those that join
// parts which no better link joins. All of those stay, so that a switch whose
// links are all poor is not left with just one.
//
// A drained switch keeps its links to one neighbour in each such part. So it
// is still reached, and no route crosses it that has another way.
func (r *Routable) leaveOutAvoided(f *fabric.Fabric, avoid *Avoid) {
	if r.live = r.Graph; avoid.Equal(new(Avoid)) {
		return
	}
	parts := route.NewSets[graph.SwitchID](len(r.Switches))
	avoided := r.joinBest(f, avoid, parts)
	if len(avoided) > 0 {
		r.Graph = &graph.Graph{Switches: slices.Clone(r.live.Switches), Ends: r.live.Ends, Manager: r.live.Manager}
		for i := range r.Graph.Switches {
			r.Graph.Switches[i].Links = slices.Clone(r.Graph.Switches[i].Links)
		}
	}
	for _, rank := range slices.Sorted(maps.Keys(avoided)) {
		var needed []cable
		// neighbour is by drained switch and part.
		neighbour := map[[2]graph.SwitchID]graph.SwitchID{}
		leads := func(from, to graph.SwitchID) bool {
			chosen, found := neighbour[[2]graph.SwitchID{from, parts.Find(to)}]
			return !found || chosen == to || !avoid.IsDrained(f, f.Port0(r.Switches[from]))
		}
		for _, c := range avoided[rank] {
			if parts.Find(c.near) != parts.Find(c.far) && leads(c.near, c.far) && leads(c.far, c.near) {
				neighbour[[2]graph.SwitchID{c.near, parts.Find(c.far)}] = c.far
				neighbour[[2]graph.SwitchID{c.far, parts.Find(c.near)}] = c.near
				needed = append(needed, c)
				continue
			}
			link := &r.Graph.Switches[c.near].Links[c.port]
			r.Graph.Switches[c.far].Links[link.PeerPort] = graph.Link{Peer: graph.NoSwitch}
			*link = graph.Link{Peer: graph.NoSwitch}
		}
		for _, c := range needed {
			parts.Join(c.near, c.far)
		}
	}
}

// joinBest joins the parts at the ends of each link that is not avoided, and returns the others by rank, each once.
func (r *Routable) joinBest(f *fabric.Fabric, avoid *Avoid, parts route.Sets[graph.SwitchID]) map[int][]cable {
	avoided := map[int][]cable{}
	for i, id := range r.Switches {
		for here, p := range f.PortsOf(f.Switches[id].Node) {
			c := cable{near: graph.SwitchID(i), far: r.Graph.Switches[i].Links[p.Num].Peer, port: p.Num}
			if c.far == graph.NoSwitch {
				continue
			}
			near, far := avoid.IsDrained(f, f.Port0(id)), avoid.IsDrained(f, f.Port0(r.Switches[c.far]))
			if far && !near || near == far && !f.IsLowerEnd(here) {
				continue
			}
			if rank := rankOf(avoid.link(f, here), near, far); rank == 0 {
				parts.Join(c.near, c.far)
			} else {
				avoided[rank] = append(avoided[rank], c)
			}
		}
	}
	return avoided
}

// rankOf orders links from the best, which is 0. A drained link is the last
// resort but for one that is leaving, and a drained switch at either end outweighs poor health.
func rankOf(why avoidance, drainedEnds ...bool) int {
	const perEnd = int(avoidDrained)
	rank := int(why)
	if why >= avoidDrained {
		rank = 3 * perEnd * int(1+why-avoidDrained)
	}
	for _, drained := range drainedEnds {
		if drained {
			rank += perEnd
		}
	}
	return rank
}
