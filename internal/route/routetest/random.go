package routetest

import (
	"math/rand/v2"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Random is a small connected graph with every oddity that a Graph allows:
// parallel cables, cables from a switch to itself, unused ports, mixed rates,
// switches without hosts or a LID, aggregation nodes, an LMC, and any End as manager.
func Random(random *rand.Rand) *graph.Graph {
	g := &graph.Graph{Switches: make([]graph.Switch, 1+random.IntN(14))}
	b := builder{g: g, random: random}
	for at := range g.Switches {
		g.Switches[at] = graph.Switch{GUID: ib.GUID(0x1000 + at), Links: []graph.Link{{Peer: graph.NoSwitch}}}
	}
	joined := random.Perm(len(g.Switches))
	for i := 1; i < len(joined); i++ {
		b.cable(joined[i], joined[random.IntN(i)])
	}
	for range random.IntN(2 * len(joined)) {
		b.cable(random.IntN(len(joined)), random.IntN(len(joined)))
	}
	for at := range g.Switches {
		if random.IntN(4) > 0 || at == joined[0] {
			b.attach(at, graph.SwitchAgent, 0)
		}
		if random.IntN(4) == 0 {
			b.attach(at, graph.AggregationNode, b.newPort(at))
		}
		for range random.IntN(2) * random.IntN(5) {
			b.attach(at, graph.Host, b.newPort(at))
		}
	}
	assignLIDs(g, ib.LMC(random.IntN(3)))
	g.Manager = random.IntN(len(g.Ends))
	return g
}

type builder struct {
	g      *graph.Graph
	random *rand.Rand
}

func (b builder) rate() ib.Rate { return ib.RateAtMost(25_000 << b.random.IntN(4)) }

// newPort adds a port to a switch, now and then after an unused one.
func (b builder) newPort(at int) ib.PortNum {
	sw := &b.g.Switches[at]
	for range 1 + b.random.IntN(5)/4 {
		sw.Links = append(sw.Links, graph.Link{Peer: graph.NoSwitch})
	}
	return ib.PortNum(len(sw.Links) - 1)
}

func (b builder) cable(from, to int) {
	near, far, rate := b.newPort(from), b.newPort(to), b.rate()
	b.g.Switches[from].Links[near] = graph.Link{Peer: graph.SwitchID(to), PeerPort: far, Rate: rate, VLs: 8}
	b.g.Switches[to].Links[far] = graph.Link{Peer: graph.SwitchID(from), PeerPort: near, Rate: rate, VLs: 8}
}

func (b builder) attach(at int, kind graph.EndKind, port ib.PortNum) {
	guid := ib.GUID(0x2000 + len(b.g.Ends))
	b.g.Ends = append(b.g.Ends, graph.End{GUID: guid, NodeGUID: guid, Kind: kind, Switch: graph.SwitchID(at), Port: port, Rate: b.rate()})
}
