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

// channelPrices gives that of one more flow, by channel and count.
func channelPrices(weight []int32, hostWeight int32, growth int64) []*[256]int64 {
	prices, byWeight := make([]*[256]int64, len(weight)), map[int32]*[256]int64{}
	for c, w := range weight {
		if byWeight[w] == nil {
			byWeight[w] = flowPrices(w, hostWeight, growth)
		}
		prices[c] = byWeight[w]
	}
	return prices
}

// flowPrices charges nothing for a flow that a channel carries at the full rate of a host.
func flowPrices(weight, hostWeight int32, growth int64) *[256]int64 {
	// This keeps sums in range.
	const dearest = 1 << 20
	var prices [256]int64
	price, carried := int64(0), hostWeight
	for flows := range prices {
		for ; int32(flows+1)*weight > carried; carried += hostWeight {
			price = min(max(price*growth, 1), dearest)
		}
		prices[flows] = price
	}
	return &prices
}

func mbps(rate ib.Rate) int { return max(rate.Mbps(), ib.SlowestRate.Mbps()) }
