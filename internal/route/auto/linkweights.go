package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// fastestWeight is what one route adds to the price of the fastest channel. Slower ones pay in proportion.
const fastestWeight = 16

// linkWeights gives each channel's price for a route, and its price when empty. One
// that is slower than the typical host is a bottleneck even for a single flow,
// so it starts as if it already had the load that would slow a flow as much.
func linkWeights(g *graph.Graph) (weight []int32, idle []int64) {
	var speeds, hostSpeeds []int64
	for _, sw := range g.Switches {
		for _, link := range sw.Links {
			speeds = append(speeds, mbps(link.Rate))
		}
	}
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			hostSpeeds = append(hostSpeeds, mbps(end.Rate))
		}
	}
	weight, idle = make([]int32, len(speeds)), make([]int64, len(speeds))
	if len(hostSpeeds) == 0 {
		return weight, idle
	}
	slices.Sort(hostSpeeds)
	scale := fastestWeight * slices.Max(speeds)
	hostWeight := scale / hostSpeeds[len(hostSpeeds)/2]
	for c, speed := range speeds {
		weight[c] = int32(scale / speed)
		// A channel with as many routes as there are hosts expects one flow.
		idle[c] = max(0, int64(weight[c])-hostWeight) * int64(len(hostSpeeds))
	}
	return weight, idle
}

func mbps(rate ib.Rate) int64 { return int64(max(rate.Mbps(), ib.SlowestRate.Mbps())) }
