package jobroute

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// A step is as slow as its fullest channel, so a channel's strain grows by the factor growth with each flow, up to mostFlows.
const growth, mostFlows = 8, 63

// strain is growth to the power of the flows on a channel, which count by its rate.
type strain struct {
	// weight is the part of the channel that one flow fills.
	weight float64
	// of is by the number of flows. added is what one more adds, and is 1 on an idle channel as fast as the hosts.
	of, added [mostFlows + 1]float64
}

// rates has each channel's strain.
type rates []*strain

func newRates(n *network) rates {
	mbps := func(rate ib.Rate) float64 { return float64(max(rate.Mbps(), ib.SlowestRate.Mbps())) }
	var hosts []float64
	for _, end := range n.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, mbps(end.Rate))
		}
	}
	typical := mbps(ib.SlowestRate)
	if slices.Sort(hosts); len(hosts) > 0 {
		typical = hosts[len(hosts)/2]
	}
	all, byRate := make(rates, len(n.Peer)), [1 << 8]*strain{}
	for c := range all {
		rate := n.link(route.Channel(c)).Rate
		if byRate[rate] == nil {
			byRate[rate] = newStrain(typical / mbps(rate))
		}
		all[c] = byRate[rate]
	}
	return all
}

func newStrain(weight float64) *strain {
	s := &strain{weight: weight}
	// Past mostFlows' worth the strain grows evenly, which keeps a very slow channel's finite.
	of := func(flows int) float64 {
		load := weight * float64(flows)
		return math.Pow(growth, min(load, mostFlows)) * (1 + max(load-mostFlows, 0))
	}
	for flows := range s.of {
		s.of[flows], s.added[flows] = of(flows), (of(flows+1)-of(flows))/(growth-1)
	}
	return s
}
