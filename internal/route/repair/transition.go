package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// Transition takes tables that break a routing's order to tables that keep to it, from which Waves are safe.
type Transition struct {
	// Stages have no Order. The entries of one may take effect in any sequence, and none of their new turns is in a credit loop.
	Stages []graph.Routing
	// Withdrawn counts the working routes that are taken away on the way, as no entry could change otherwise.
	// They start at a switch, and are those that hosts or the manager need.
	Withdrawn int
	// Looped says that there are no stages because the routes between hosts make a
	// credit loop already. The quickest way out of that, with no route withdrawn, is then the best.
	Looped bool
}

// Lead finds the transition from the tables that the switches hold, which may be anything. It has
// no stages if they keep to the routing's order, and takes time in proportion to the entries that differ.
//
// live is g with the cables that are avoided, but still carry packets. Waves do not see those, so the stages empty them.
func Lead(g, live *graph.Graph, held graph.Tables, want graph.Routing) Transition {
	t, _ := lead(g, live, held, want, false)
	return t
}

// optionalBudget bounds the entries that are looked at, in all stages, for a transition that need not be made.
const optionalBudget = 1 << 23

// lead gives up on an optional transition that is long, withdraws a route, or cannot be proved.
func lead(g, live *graph.Graph, held graph.Tables, want graph.Routing, isOptional bool) (t Transition, found bool) {
	n, avoided := newNetwork(live, want.Order), avoidedPorts(g, live)
	unordered := (&Waves{network: n, want: want.Tables, held: held}).findUnordered()
	for at, ports := range avoided {
		for lid, port := range held[at][:min(len(held[at]), len(unordered))] {
			unordered[lid] = unordered[lid] || ports.Has(port)
		}
	}
	if !slices.Contains(unordered, true) {
		return Transition{}, true
	}
	if audit.HostLoop(live, graph.Routing{Tables: held}) != nil {
		return Transition{Looped: true}, !isOptional
	}
	l := newLeader(n, held, want.Tables, unordered)
	l.avoided = avoided
	for work := 0; l.review(); {
		if work += len(l.lids) * len(held); isOptional && (work > optionalBudget || l.Withdrawn > 0) {
			return Transition{}, false
		}
		safe, isOnCycle := l.safeOf(l.readyChanges())
		if len(safe) > 0 {
			l.makeStage(safe)
			continue
		}
		before := l.working()
		l.makeStage(l.withdrawals(isOnCycle))
		l.Withdrawn += before - l.working()
	}
	return l.Transition, !isOptional || l.Withdrawn == 0
}

func avoidedPorts(g, live *graph.Graph) map[graph.SwitchID]*graph.PortSet {
	avoided := map[graph.SwitchID]*graph.PortSet{}
	for at := graph.SwitchID(0); live != g && int(at) < len(g.Switches); at++ {
		for port, link := range live.Switches[at].Links {
			if link.Peer == g.Switches[at].Links[port].Peer {
				continue
			}
			if avoided[at] == nil {
				avoided[at] = &graph.PortSet{}
			}
			avoided[at].Add(ib.PortNum(port))
		}
	}
	return avoided
}
