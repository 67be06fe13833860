package audit

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"weft/internal/route/graph"
)

const permutations = 200

// Quality measures the routes between hosts' base LIDs. It takes no account of link rates.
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
	w := newWalker(g)
	quality := Quality{Bandwidth: bandwidth(g, t, &w.wiring, hosts)}
	slices.SortFunc(hosts, func(a, b target) int { return cmp.Compare(a.lid, b.lid) })
	quality.Load, quality.Hops = loadAndHops(g, t, w, hosts)
	return quality
}

func loadAndHops(g *graph.Graph, t graph.Tables, w *walker, hosts []target) (load, hops int) {
	var sources []graph.SwitchID
	hostsAt := make([]int, len(g.Switches))
	for _, host := range hosts {
		at := g.Ends[host.end].Switch
		if hostsAt[at]++; hostsAt[at] == 1 {
			sources = append(sources, at)
		}
	}
	routes, passing := make([]int, len(w.peer)), make([]int, len(g.Switches))
	for to, column := range columns(t, len(g.Switches), hosts) {
		w.walk(sources, column, &g.Ends[to.end])
		copy(passing, hostsAt)
		for _, at := range slices.Backward(w.visited) {
			if w.fate[at] > 0 {
				channel := w.channel(at, column[at])
				routes[channel] += passing[at]
				passing[w.next[at]] += passing[at]
				load, hops = max(load, routes[channel]), max(hops, int(w.fate[at]))
			}
		}
	}
	return load, hops
}

func bandwidth(g *graph.Graph, t graph.Tables, w *wiring, hosts []target) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	partners := slices.Clone(hosts)
	round := traffic{wiring: w, tables: t, flowsOn: make([]int32, len(w.peer))}
	var total float64
	var flows int
	for range permutations {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		for i, from := range hosts {
			if from != partners[i] {
				round.send(g.Ends[from.end].Switch, &g.Ends[partners[i].end])
				flows++
			}
		}
		total += round.finish()
	}
	if flows == 0 {
		return 1
	}
	return total / float64(flows)
}

// traffic is the delivered flows of one permutation.
type traffic struct {
	*wiring
	tables graph.Tables
	// channels holds the flows' routes end to end, and ends says where each stops.
	channels []int32
	ends     []int
	flowsOn  []int32
}

func (t *traffic) send(at graph.SwitchID, to *graph.End) {
	start := len(t.channels)
	// A route with more hops than there are switches is a loop.
	for range t.first {
		port := entry(rowOf(t.tables, at), to.LID)
		if at == to.Switch && port == to.Port {
			t.ends = append(t.ends, len(t.channels))
			return
		}
		t.channels = append(t.channels, t.channel(at, port))
		if at = t.beyond(at, port); at == graph.NoSwitch {
			break
		}
	}
	t.channels = t.channels[:start]
}

// finish sums the flows' shares of their busiest channels, and forgets them.
func (t *traffic) finish() float64 {
	for _, channel := range t.channels {
		t.flowsOn[channel]++
	}
	var total float64
	start := 0
	for _, end := range t.ends {
		busiest := int32(1)
		for _, channel := range t.channels[start:end] {
			busiest = max(busiest, t.flowsOn[channel])
		}
		total += 1 / float64(busiest)
		start = end
	}
	clear(t.flowsOn)
	t.channels, t.ends = t.channels[:0], t.ends[:0]
	return total
}
