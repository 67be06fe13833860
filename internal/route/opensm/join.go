package opensm

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// joiner adds the routes that an order with several tops lacks, such as those
// between two spines. They have to climb after descending. They do so as near to
// one leaf, the hub, as they can, and only by turns that close no credit loop.
type joiner struct {
	*site
	turns  *turnGraph
	places []int
	// hubward lists each switch's arcs, those towards the hub first.
	hubward [][]route.Arc
	// reversals is how often each switch's route in the present tree climbs after descending.
	reversals []int
	isIO      map[ib.GUID]int
}

// joinTheRest completes trees that keep to topDown. The routes that hosts and
// the manager need come first, and it is an error if one of those cannot be made.
func (s *site) joinTheRest(trees *route.Forest, topDown []graph.SwitchID) error {
	j := &joiner{site: s, turns: s.newTurnGraph(topDown), places: placesIn(topDown), reversals: make([]int, s.Size()), isIO: s.hints.IO.Positions()}
	for from, ports := range s.turnsOf(trees) {
		for port := range ports.All {
			j.turns.addAll(bend{route.Channel(from), s.First[s.Peer[from]] + route.Channel(port)})
		}
	}
	for _, arcs := range s.Arcs {
		j.hubward = append(j.hubward, slices.SortedStableFunc(slices.Values(arcs), func(a, b route.Arc) int { return cmp.Compare(s.offHub[a.To], s.offHub[b.To]) }))
	}
	for end, t := range s.eachTree(trees) {
		if err := j.joinNeeded(t, end); err != nil {
			return err
		}
	}
	for _, t := range s.eachTree(trees) {
		j.join(t, j.outward)
	}
	return nil
}

func (j *joiner) joinNeeded(t route.Tree, to *graph.End) error {
	manager := &j.Ends[j.Manager]
	needy := []graph.SwitchID{manager.Switch}
	if to == manager {
		for _, end := range j.Ends {
			needy = append(needy, end.Switch)
		}
	} else if to.Kind == graph.Host {
		needy = append(needy, j.Leaves...)
	}
	j.join(t, needy)
	for _, at := range needy {
		if t[at] == ib.NoRoute {
			return fmt.Errorf("it finds no route from %s to port %v that closes no credit loop", route.SwitchName(j.Graph, at), to.GUID)
		}
		if to.Kind != graph.Host || j.reversals[at] == 0 || j.hints.ConnectRoots {
			continue
		}
		for _, from := range j.Hosts[at] {
			if err := j.permit(from, to, j.reversals[at]); err != nil {
				return err
			}
		}
	}
	return nil
}

// permit says why a route between hosts may not climb so often after descending, if it may not.
func (j *joiner) permit(from, to *graph.End, reversals int) error {
	_, fromIO := j.isIO[from.GUID]
	_, toIO := j.isIO[to.GUID]
	switch {
	case !fromIO && !toIO:
		return fmt.Errorf("host %v on %s reaches host %v on %s only by climbing after a descent, which needs connect_roots",
			from.GUID, route.SwitchName(j.Graph, from.Switch), to.GUID, route.SwitchName(j.Graph, to.Switch))
	case reversals > j.hints.MaxReverseHops:
		return fmt.Errorf("the route from host %v to host %v needs max_reverse_hops %d, and it is %d", from.GUID, to.GUID, reversals, j.hints.MaxReverseHops)
	default:
		return nil
	}
}

// join gives switches a route, those that need the fewest reversals first, until the needy have one or no more can.
func (j *joiner) join(t route.Tree, needy []graph.SwitchID) {
	clear(j.reversals)
	for allowed, idle := 1, 0; idle < 2; {
		idle++
		for _, at := range j.outward {
			for len(needy) > 0 && t[needy[0]] != ib.NoRoute {
				needy = needy[1:]
			}
			if len(needy) == 0 {
				return
			}
			if t[at] == ib.NoRoute && j.joinOne(t, at, allowed) {
				idle = 0
			}
		}
		allowed += idle
	}
}

func (j *joiner) joinOne(t route.Tree, at graph.SwitchID, allowed int) bool {
	for _, a := range j.hubward[at] {
		if j.beyond(t, a.To) == graph.NoSwitch {
			continue
		}
		b, reversals := bend{a.Channel, j.exit(t, a.To)}, j.reversals[a.To]
		if j.reverses(b, j.places) {
			reversals++
		}
		if reversals <= allowed && j.turns.addAll(b) {
			t[at], j.reversals[at] = j.Port(at, a.Channel), reversals
			return true
		}
	}
	return false
}
