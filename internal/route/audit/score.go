package audit

import (
	"slices"
	"sync"

	"weft/internal/route/graph"
)

// Quality measures the routes between hosts' base LIDs. A flow or route counts on a
// channel in inverse proportion to its rate: as one at the rate of the median host.
type Quality struct {
	// Bandwidth is the mean, over the flows of random permutations of the hosts,
	// of 1 / (flows on the flow's busiest channel). A flow that is not delivered
	// counts as 0. With fewer than two hosts it is 1.
	Bandwidth float64
	// Load is the most routes on one channel between switches.
	Load int
	// Hops is the most cables between switches on one route.
	Hops int
}

// Score measures any tables, sound or not. The same input gives the same result.
func Score(g *graph.Graph, t graph.Tables) Quality {
	var hosts []target
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, target{lid: end.LID, end: i})
		}
	}
	byLID := slices.SortedFunc(slices.Values(hosts), compareLIDs)
	var quality Quality
	var group sync.WaitGroup
	group.Go(func() { quality.Load, quality.Hops = loadAndHops(g, t, byLID) })
	quality.Bandwidth = bandwidth(g, t, hosts)
	group.Wait()
	return quality
}

func loadAndHops(g *graph.Graph, t graph.Tables, hosts []target) (load, hops int) {
	w := newWalker(g)
	sources, hostsAt := leaves(g)
	routes, passing := make([]int, len(w.peer)), make([]int, len(g.Switches))
	for to, column := range columns(t, len(g.Switches), hosts) {
		w.walk(sources, column, &g.Ends[to.end])
		copy(passing, hostsAt)
		for _, at := range slices.Backward(w.visited) {
			if w.fate[at] > 0 {
				channel := w.channel(at, column[at])
				routes[channel] += passing[at]
				passing[w.next[at]] += passing[at]
				hops = max(hops, int(w.fate[at]))
			}
		}
	}
	for channel, weight := range channelWeights(g) {
		load = max(load, roundUp(float32(routes[channel])*weight))
	}
	return load, hops
}

// leaves lists the switches that have hosts, and counts the hosts of every switch.
func leaves(g *graph.Graph) (sources []graph.SwitchID, hostsAt []int) {
	hostsAt = make([]int, len(g.Switches))
	for _, end := range g.Ends {
		if end.Kind != graph.Host {
			continue
		}
		if hostsAt[end.Switch]++; hostsAt[end.Switch] == 1 {
			sources = append(sources, end.Switch)
		}
	}
	return sources, hostsAt
}

// Undelivered counts the ways to hosts' LIDs on which packets are lost or loop: the
// routes, which start at a switch with other hosts, and the paths, which start at those hosts.
func Undelivered(g *graph.Graph, t graph.Tables) (routes, paths int) {
	w := newWalker(g)
	sources, hostsAt := leaves(g)
	hosts := slices.DeleteFunc(ownedLIDs(g), func(to target) bool { return g.Ends[to.end].Kind != graph.Host })
	for to, column := range columns(t, len(g.Switches), hosts) {
		owner := &g.Ends[to.end]
		w.walk(sources, column, owner)
		for _, at := range sources {
			senders := hostsAt[at]
			if at == owner.Switch {
				senders--
			}
			if w.fate[at] < 0 && senders > 0 {
				routes, paths = routes+1, paths+senders
			}
		}
	}
	return routes, paths
}
