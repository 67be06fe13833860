package audit

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// HostMbps is the rate of the median host, at which all flows are taken to send. It is 0 with no host.
func HostMbps(g *graph.Graph) int {
	var rates []int
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			rates = append(rates, mbps(end.Rate))
		}
	}
	if len(rates) == 0 {
		return 0
	}
	slices.Sort(rates)
	return rates[len(rates)/2]
}

func mbps(rate ib.Rate) int { return max(rate.Mbps(), ib.SlowestRate.Mbps()) }

// channelWeights says what part of each channel one flow would fill.
func channelWeights(g *graph.Graph) (weights []float32) {
	host := float32(HostMbps(g))
	for _, sw := range g.Switches {
		for _, link := range sw.Links {
			weights = append(weights, host/float32(mbps(link.Rate)))
		}
	}
	return weights
}

// roundUp forgives the error of a weight that is no power of two.
func roundUp(weighted float32) int { return int(math.Ceil(float64(weighted) * (1 - 2e-7))) }
