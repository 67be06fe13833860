package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// fastestWeight is what one route adds to the price of the fastest channel. Slower ones pay in proportion.
const fastestWeight = 16

// linkWeights gives each channel's price for a route, and what that would be at the rate of the typical host.
// That is at least 1, although hosts may be far faster than any cable between switches.
func linkWeights(n *network) (weight []int32, hostWeight int32) {
	var hostSpeeds []int
	speeds := make([]int, 0, len(n.Peer))
	for _, sw := range n.Switches {
		for _, link := range sw.Links {
			speeds = append(speeds, mbps(link.Rate))
		}
	}
	for _, end := range n.Ends {
		if end.Kind == graph.Host {
			hostSpeeds = append(hostSpeeds, mbps(end.Rate))
		}
	}
	weight = make([]int32, len(speeds))
	if len(hostSpeeds) == 0 {
		return weight, 0
	}
	scale := fastestWeight * slices.Max(speeds)
	for c, speed := range speeds {
		weight[c] = int32(scale / speed)
	}
	return weight, int32(max(scale/median(hostSpeeds), 1))
}

// idlePrices are those of empty channels. One that is slower than the typical host is a bottleneck
// even for a single flow, so it starts as if it already had the load that would slow a flow as much.
func idlePrices(weight []int32, hostWeight int32, hosts int64) []int64 {
	idle := make([]int64, len(weight))
	for c, w := range weight {
		// A channel with as many routes as there are hosts expects one flow.
		idle[c] = int64(max(0, w-hostWeight)) * hosts
	}
	return idle
}

func mbps(rate ib.Rate) int { return max(rate.Mbps(), ib.SlowestRate.Mbps()) }
