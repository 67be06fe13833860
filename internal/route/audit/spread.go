package audit

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"weft/internal/route/graph"
)

// spreadPermutations is few, as flows that are spread vary little.
const spreadPermutations = 5

// SpreadBandwidth is Quality.Bandwidth for switches that route adaptively, and are taken to spread a flow evenly over its group.
func SpreadBandwidth(g *graph.Graph, t graph.Tables, groups []graph.Groups) float64 {
	hosts := slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return end.Kind != graph.Host })
	s := spreader{wiring: newWiring(g), tables: t, groups: groups, shares: make([]float32, len(g.Switches))}
	random, partners, weights := rand.New(rand.NewPCG(1, 2)), slices.Clone(hosts), channelWeights(g)
	total, flows := 0.0, 0
	for range spreadPermutations {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		loads := make([]float32, len(s.peer))
		for i := range hosts {
			s.send(&hosts[i], &partners[i], func(channel int32, share float32) { loads[channel] += share * weights[channel] })
		}
		for i := range hosts {
			if hosts[i] != partners[i] {
				busiest := float32(1)
				arrives := s.send(&hosts[i], &partners[i], func(channel int32, _ float32) { busiest = max(busiest, loads[channel]) })
				total, flows = total+float64(arrives/busiest), flows+1
			}
		}
	}
	if flows == 0 {
		return 1
	}
	return total / float64(flows)
}

type spreader struct {
	wiring
	tables graph.Tables
	groups []graph.Groups
	// shares is the part of a flow that waits at each switch.
	shares []float32
	queue  []graph.SwitchID
}

// send calls cross for each channel that a part of a flow takes, and returns the part that arrives.
func (s *spreader) send(from, to *graph.End, cross func(channel int32, share float32)) (arrives float32) {
	s.queue, s.shares[from.Switch] = append(s.queue[:0], from.Switch), 1
	for i := 0; i < len(s.queue); i++ {
		at := s.queue[i]
		ports, share := s.choices(s.groups, at, to.LID, entry(rowOf(s.tables, at), to.LID)), s.shares[at]
		// What goes round a forwarding loop is lost.
		if s.shares[at] = 0; i > 4*len(s.shares) {
			continue
		}
		share /= float32(bits.OnesCount64(ports[0]) + bits.OnesCount64(ports[1]) + bits.OnesCount64(ports[2]) + bits.OnesCount64(ports[3]))
		for port := range ports.All {
			if next := s.beyond(at, port); next != graph.NoSwitch {
				if cross(s.channel(at, port), share); s.shares[next] == 0 {
					s.queue = append(s.queue, next)
				}
				s.shares[next] += share
			} else if at == to.Switch && port == to.Port {
				arrives += share
			}
		}
	}
	return arrives
}
