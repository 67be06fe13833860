package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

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
func (r *Routable) leaveOutAvoided(f *fabric.Fabric) {
	parts := route.NewSets[graph.SwitchID](len(r.Switches))
	avoided := r.joinBest(f, parts)
	for _, rank := range slices.Sorted(maps.Keys(avoided)) {
		var needed []cable
		// neighbour is by drained switch and part.
		neighbour := map[[2]graph.SwitchID]graph.SwitchID{}
		leads := func(from, to graph.SwitchID) bool {
			chosen, found := neighbour[[2]graph.SwitchID{from, parts.Find(to)}]
			return !found || chosen == to || !f.Switches[r.Switches[from]].Drained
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

// live is the graph with its avoided links, which carry packets until the routes have left them. It is the graph itself if there are none.
func (r *Routable) live(f *fabric.Fabric) *graph.Graph {
	live := r.Graph
	for at, id := range r.Switches {
		port0 := f.Port0(id)
		for port, link := range r.Graph.Switches[at].Links {
			here := port0 + fabric.PortID(port)
			if link.Peer != graph.NoSwitch || !carriesRoutes(f, here) {
				continue
			}
			if live == r.Graph {
				live = &graph.Graph{Switches: slices.Clone(live.Switches), Ends: live.Ends, Manager: live.Manager}
			}
			far := f.Ports[here].Peer
			peer, _ := slices.BinarySearch(r.Switches, f.NodeOf(far).Switch)
			sw := &live.Switches[at]
			sw.Links = slices.Clone(sw.Links)
			sw.Links[port] = graph.Link{Peer: graph.SwitchID(peer), PeerPort: f.Ports[far].Num}
		}
	}
	return live
}

// joinBest joins the parts at the ends of each link that is not avoided, and returns the others by rank, each once.
func (r *Routable) joinBest(f *fabric.Fabric, parts route.Sets[graph.SwitchID]) map[int][]cable {
	avoided := map[int][]cable{}
	for i, id := range r.Switches {
		for here, p := range f.PortsOf(f.Switches[id].Node) {
			c := cable{near: graph.SwitchID(i), far: r.Graph.Switches[i].Links[p.Num].Peer, port: p.Num}
			if c.far == graph.NoSwitch {
				continue
			}
			near, far := f.Switches[id].Drained, f.Switches[r.Switches[c.far]].Drained
			if far && !near || near == far && p.Peer < here {
				continue
			}
			if rank := rankOf(p.Avoided, near, far); rank == 0 {
				parts.Join(c.near, c.far)
			} else {
				avoided[rank] = append(avoided[rank], c)
			}
		}
	}
	return avoided
}

// rankOf orders links from the best, which is 0. A drained link is the last
// resort, and a drained switch at either end outweighs poor health.
func rankOf(why fabric.Avoidance, drainedEnds ...bool) int {
	const perEnd = int(fabric.AvoidDrained)
	rank := int(why)
	if why == fabric.AvoidDrained {
		rank = 3 * perEnd
	}
	for _, drained := range drainedEnds {
		if drained {
			rank += perEnd
		}
	}
	return rank
}
