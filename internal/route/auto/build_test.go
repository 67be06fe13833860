package auto

import (
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

var hdr = ib.RateAtMost(200_000)

// blueprint is a fabric under construction. Its switches are numbered as they are added.
type blueprint struct {
	// hosts and agents count each switch's hosts and aggregation nodes, and spare its unused ports.
	hosts, agents, spare []int
	cables               []cable
}

type cable struct {
	a, b int
	rate ib.Rate
}

func (s *blueprint) add(count, hosts int) (added []int) {
	for range count {
		added = append(added, len(s.hosts))
		s.hosts, s.agents, s.spare = append(s.hosts, hosts), append(s.agents, 0), append(s.spare, 0)
	}
	return added
}

func (s *blueprint) mesh(lower, upper []int, cables int) {
	for _, a := range lower {
		for _, b := range upper {
			s.cables = append(s.cables, slices.Repeat([]cable{{a, b, hdr}}, cables)...)
		}
	}
}

// stage joins some pods: each of their top switches gets parents, with some cables to each.
type stage struct{ pods, parents, cables int }

// pod adds a fat tree, and returns its leaves and its highest switches.
func (s *blueprint) pod(hosts int, stages ...stage) (leaves, tops []int) {
	if len(stages) == 0 {
		leaf := s.add(1, hosts)
		return leaf, leaf
	}
	last := stages[len(stages)-1]
	for range last.pods {
		more, below := s.pod(hosts, stages[:len(stages)-1]...)
		if leaves = append(leaves, more...); tops == nil {
			tops = s.add(len(below)*last.parents, 0)
		}
		for i := range below {
			s.mesh(below[i:i+1], tops[i*last.parents:][:last.parents], last.cables)
		}
	}
	return leaves, tops
}

func fatTreeOf(hosts int, stages ...stage) *blueprint {
	s := &blueprint{}
	s.pod(hosts, stages...)
	return s
}

// cut removes some cables by lot, but none that is a switch's last to either side.
func (s *blueprint) cut(percent int) *blueprint {
	random := rand.New(rand.NewPCG(1, 1))
	for range len(s.cables) * percent / 100 {
		i := random.IntN(len(s.cables))
		c, rest := s.cables[i], slices.Delete(slices.Clone(s.cables), i, i+1)
		if slices.ContainsFunc(rest, func(o cable) bool { return o.a == c.a }) && slices.ContainsFunc(rest, func(o cable) bool { return o.b == c.b }) {
			s.cables = rest
			s.spare[c.a]++
			s.spare[c.b]++
		}
	}
	return s
}

// graph draws the order of switches, ports and hosts by lot. It also returns where each switch went.
func (s *blueprint) graph(seed uint64, lmc ib.LMC) (*graph.Graph, []graph.SwitchID) {
	random := rand.New(rand.NewPCG(seed, 0))
	g := &graph.Graph{Switches: make([]graph.Switch, len(s.hosts))}
	ids, free, cables := make([]graph.SwitchID, len(s.hosts)), make([][]int, len(s.hosts)), make([]int, len(s.hosts))
	for _, c := range s.cables {
		cables[c.a]++
		cables[c.b]++
	}
	for i, id := range random.Perm(len(ids)) {
		ids[i], free[i] = graph.SwitchID(id), random.Perm(cables[i]+s.hosts[i]+s.agents[i]+s.spare[i])
		g.Switches[id] = graph.Switch{GUID: ib.GUID(1 + id), Links: slices.Repeat([]graph.Link{{Peer: graph.NoSwitch}}, len(free[i])+1)}
	}
	take := func(i int) (port ib.PortNum) {
		port, free[i] = ib.PortNum(free[i][0]+1), free[i][1:]
		return port
	}
	for _, c := range s.cables {
		a, b := take(c.a), take(c.b)
		g.Switches[ids[c.a]].Links[a] = graph.Link{Peer: ids[c.b], PeerPort: b, Rate: c.rate}
		g.Switches[ids[c.b]].Links[b] = graph.Link{Peer: ids[c.a], PeerPort: a, Rate: c.rate}
	}
	for i, id := range ids {
		g.Ends = append(g.Ends, graph.End{Kind: graph.SwitchAgent, Switch: id})
		for range s.hosts[i] {
			g.Ends = append(g.Ends, graph.End{Switch: id, Port: take(i), LMC: lmc, Rate: hdr})
		}
		for range s.agents[i] {
			g.Ends = append(g.Ends, graph.End{Kind: graph.AggregationNode, Switch: id, Port: take(i), Rate: hdr})
		}
	}
	random.Shuffle(len(g.Ends), func(i, j int) { g.Ends[i], g.Ends[j] = g.Ends[j], g.Ends[i] })
	for i := range g.Ends {
		g.Ends[i].GUID, g.Ends[i].LID = ib.GUID(1<<20+i), ib.LID((i+1)<<lmc)
	}
	return g, ids
}
