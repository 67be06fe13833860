package auto

import (
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// inlet is a neighbour, and its channel to the switch in hand.
type inlet struct {
	from    graph.SwitchID
	channel route.Channel
}

// inlets lists each switch's inlets of one kind.
type inlets struct {
	descend bool
	into    [][]inlet
}

// The kinds of inlets, from the most wanted to the least. More routes may follow a descent than a climb.
const (
	fastDescents = iota
	fastClimbs
	slowDescents
	slowClimbs
)

func newInlets(n *network, o *order) []inlets {
	kinds := make([]inlets, slowClimbs+1)
	for i := range kinds {
		kinds[i] = inlets{descend: i == fastDescents || i == slowDescents, into: make([][]inlet, n.Size())}
	}
	_, idle := linkWeights(n.Graph)
	for at := range graph.SwitchID(n.Size()) {
		for kind, arcs := range [][]route.Arc{fastDescents: o.up[at], fastClimbs: o.down[at]} {
			for _, a := range arcs {
				into := kinds[kind].into
				if isSlow := idle[a.Channel] > 0; isSlow {
					into = kinds[kind+slowDescents].into
				}
				into[at] = append(into[at], inlet{from: a.To, channel: n.Opposite(at, a)})
			}
		}
	}
	return kinds
}

// flood makes short trees with no regard for load, outwards from the target.
//
// A switch may descend only to one that descends too. That strands nobody: if
// the highest switch that descends were not the top, its neighbour above would
// have to climb to a higher one still.
type flood struct {
	*network
	kinds []inlets
	// Tree has ib.NoRoute for the switches that are not yet in reached.
	tree     route.Tree
	reached  []graph.SwitchID
	descends []bool
}

func newFlood(n *network, kinds []inlets) *flood {
	return &flood{network: n, kinds: kinds, tree: make(route.Tree, n.Size()), descends: make([]bool, n.Size())}
}

// fill makes the tree towards a switch's port 0, and returns the length of its longest route.
func (f *flood) fill(target graph.SwitchID) (hops int) {
	for at := range f.tree {
		f.tree[at] = ib.NoRoute
	}
	f.tree[target], f.descends[target], f.reached = 0, true, append(f.reached[:0], target)
	for start := 0; len(f.reached) < len(f.tree); hops++ {
		front := f.reached[start:]
		start = len(f.reached)
		// Whichever comes first draws the most routes, so that differs from target to target.
		first := int(target) % len(front)
		for _, kind := range f.kinds {
			f.advance(front[first:], kind)
			f.advance(front[:first], kind)
		}
	}
	return hops
}

func (f *flood) advance(front []graph.SwitchID, kind inlets) {
	t := f.tree
	for _, at := range front {
		if len(f.reached) == len(t) {
			return
		}
		if kind.descend && !f.descends[at] {
			continue
		}
		for _, in := range kind.into[at] {
			if t[in.from] == ib.NoRoute {
				t[in.from], f.descends[in.from] = f.Port(in.from, in.channel), kind.descend
				f.reached = append(f.reached, in.from)
			}
		}
	}
}

// addAgentRoutes fills in the LIDs of all Ends but the hosts. Their traffic is too light for hosts to make way for it.
func addAgentRoutes(n *network, o *order, tables graph.Tables) {
	kinds := newInlets(n, o)
	route.InParallel(n.Size(), func(from, to int) {
		f := newFlood(n, kinds)
		for target := graph.SwitchID(from); int(target) < to; target++ {
			if len(n.Agents[target]) > 0 {
				f.fill(target)
			}
			for _, agent := range n.Agents[target] {
				f.tree[target] = agent.Port
				for offset := range agent.LMC.Count() {
					for at, port := range f.tree {
						tables[at][int(agent.LID)+offset] = port
					}
				}
			}
		}
	})
}
