package repair_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

// part is a host, a switch, or with a port the cable on it.
type part struct {
	end  ib.GUID
	at   graph.SwitchID
	port ib.PortNum
}

// world is a graph whose parts come and go.
type world struct {
	whole *graph.Graph
	lost  map[part]bool
}

func newWorld(g *graph.Graph) *world { return &world{whole: g, lost: map[part]bool{}} }

func (w *world) toggle(parts ...part) {
	for _, p := range parts {
		w.lost[p] = !w.lost[p]
	}
}

func (w *world) someCables(random *rand.Rand, percent int) []part {
	cables := slices.DeleteFunc(w.parts(), func(p part) bool { return p.port == 0 })
	random.Shuffle(len(cables), func(i, j int) { cables[i], cables[j] = cables[j], cables[i] })
	return cables[:len(cables)*percent/100]
}

func (w *world) cable(at graph.SwitchID, port ib.PortNum) part {
	if link := w.whole.Switches[at].Links[port]; link.Peer < at || link.Peer == at && link.PeerPort < port {
		return part{at: link.Peer, port: link.PeerPort}
	}
	return part{at: at, port: port}
}

// parts are those that the manager can do without.
func (w *world) parts() (parts []part) {
	manager := w.whole.Ends[w.whole.Manager]
	for i, sw := range w.whole.Switches {
		if at := graph.SwitchID(i); at != manager.Switch {
			parts = append(parts, part{at: at})
		}
		for port, link := range sw.Links {
			if p := (part{at: graph.SwitchID(i), port: ib.PortNum(port)}); link.Peer != graph.NoSwitch && w.cable(p.at, p.port) == p {
				parts = append(parts, p)
			}
		}
	}
	for _, end := range routetest.Hosts(w.whole) {
		if end != manager {
			parts = append(parts, part{end: end.GUID})
		}
	}
	return parts
}

// strike takes or gives back up to three parts.
func (w *world) strike(random *rand.Rand) {
	for range 1 + random.IntN(5)/2 {
		parts := w.parts()
		if back := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !w.lost[p] }); len(back) > 0 && random.IntN(3) == 0 {
			parts = back
		}
		if len(parts) > 0 {
			w.toggle(parts[random.IntN(len(parts))])
		}
	}
}

// graph is what the manager still reaches.
func (w *world) graph() *graph.Graph {
	works := func(at graph.SwitchID, port int) bool {
		peer := w.whole.Switches[at].Links[port].Peer
		return peer != graph.NoSwitch && !w.lost[part{at: peer}] && !w.lost[w.cable(at, ib.PortNum(port))]
	}
	manager := w.whole.Ends[w.whole.Manager]
	reached, seen := []graph.SwitchID{manager.Switch}, map[graph.SwitchID]bool{manager.Switch: true}
	for i := 0; i != len(reached); i++ {
		for port, link := range w.whole.Switches[reached[i]].Links {
			if works(reached[i], port) && !seen[link.Peer] {
				reached, seen[link.Peer] = append(reached, link.Peer), true
			}
		}
	}
	slices.Sort(reached)
	index := func(at graph.SwitchID) graph.SwitchID {
		i, _ := slices.BinarySearch(reached, at)
		return graph.SwitchID(i)
	}
	g := &graph.Graph{}
	for _, at := range reached {
		sw := w.whole.Switches[at]
		sw.Links = slices.Clone(sw.Links)
		for port := range sw.Links {
			if sw.Links[port].Peer = index(sw.Links[port].Peer); !works(at, port) {
				sw.Links[port] = graph.Link{Peer: graph.NoSwitch}
			}
		}
		g.Switches = append(g.Switches, sw)
	}
	for _, end := range w.whole.Ends {
		if end == manager {
			g.Manager = len(g.Ends)
		}
		if seen[end.Switch] && !w.lost[part{end: end.GUID}] {
			end.Switch = index(end.Switch)
			g.Ends = append(g.Ends, end)
		}
	}
	return g
}

// checkPlan wants a route from every switch to every owned LID and no other, in the plan's order.
func checkPlan(p *repair.Plan) error {
	for at, row := range p.Tables {
		unowned := slices.Clone(row)
		for _, to := range p.Graph.Ends {
			for _, lid := range routetest.LIDs(to) {
				path, outcome := routetest.Trace(p.Graph, p.Tables, graph.SwitchID(at), to, lid)
				if outcome != routetest.Delivered || !keepsTo(p.Graph, p.Order, path) {
					return fmt.Errorf("switch %d sends LID %d by %v in the order %v", at, lid, path, p.Order)
				}
				unowned[lid] = ib.NoRoute
			}
		}
		if slices.Min(unowned) != ib.NoRoute {
			return fmt.Errorf("switch %d routes a LID that nobody owns", at)
		}
	}
	return audit.Verify(p.Graph, p.Tables)
}

func keepsTo(g *graph.Graph, topDown []graph.SwitchID, path []routetest.Channel) bool {
	descended := false
	for _, c := range path {
		climbs := slices.Index(topDown, g.Switches[c.Switch].Links[c.Port].Peer) < slices.Index(topDown, c.Switch)
		if climbs && descended {
			return false
		}
		descended = !climbs
	}
	return true
}

// checkWaves writes next over p. Unless strict, a credit loop is put up with where the order really changes.
func checkWaves(p, next *repair.Plan, random *rand.Rand, strict bool) (err error) {
	held := make(graph.Tables, len(next.Tables))
	for at, sw := range next.Graph.Switches {
		if was := slices.IndexFunc(p.Graph.Switches, func(old graph.Switch) bool { return old.GUID == sw.GUID }); was >= 0 {
			held[at] = p.Tables[was]
		}
	}
	for _, stage := range next.Stages {
		if held, err = write(next.Graph, held, stage, random, true); err != nil {
			return fmt.Errorf("on the way: %w", err)
		}
	}
	_, err = write(next.Graph, held, next.Routing, random, strict || next.Stages != nil)
	return err
}

// survey has the routes that arrive and those that loop.
type survey struct {
	arrives, loops map[[2]int]bool
	ordered        bool
}

func surveyOf(g *graph.Graph, t graph.Tables, topDown []graph.SwitchID, ends []graph.End) survey {
	s := survey{arrives: map[[2]int]bool{}, loops: map[[2]int]bool{}, ordered: true}
	for _, to := range ends {
		for _, lid := range routetest.LIDs(to) {
			for at := range t {
				path, outcome := routetest.Trace(g, t, graph.SwitchID(at), to, lid)
				s.arrives[[2]int{at, int(lid)}], s.loops[[2]int{at, int(lid)}] = outcome == routetest.Delivered, outcome == routetest.Looped
				s.ordered = s.ordered && outcome != routetest.Looped && keepsTo(g, topDown, path)
			}
		}
	}
	return s
}

// write makes each wave one entry at a time, in a random sequence. No write may cut a route that was whole
// before its wave or make a loop, and if the routes kept to the order at the start, as they must if ordered, they always do.
func write(g *graph.Graph, from graph.Tables, want graph.Routing, random *rand.Rand, ordered bool) (graph.Tables, error) {
	held := make(graph.Tables, len(from))
	for at, row := range from {
		held[at] = slices.Concat(row, slices.Repeat([]ib.PortNum{ib.NoRoute}, len(want.Tables[at])))[:len(want.Tables[at])]
	}
	if ordered && !surveyOf(g, held, want.Order, g.Ends).ordered {
		return nil, errors.New("the held routes do not keep to the new order")
	}
	waves, wasOrdered := repair.NewWaves(g, want, held), map[ib.GUID]bool{}
	for _, end := range g.Ends {
		wasOrdered[end.GUID] = surveyOf(g, held, want.Order, []graph.End{end}).ordered
	}
	for {
		var writes [][2]int
		for at, lids := range waves.Next(held, func(graph.SwitchID) bool { return false }) {
			for _, lid := range lids {
				writes = append(writes, [2]int{at, int(lid)})
			}
		}
		if len(writes) == 0 {
			break
		}
		random.Shuffle(len(writes), func(i, j int) { writes[i], writes[j] = writes[j], writes[i] })
		whole := surveyOf(g, held, want.Order, g.Ends).arrives
		for _, w := range writes {
			owner := slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return !slices.Contains(routetest.LIDs(end), ib.LID(w[1])) })
			before := surveyOf(g, held, want.Order, owner)
			held[w[0]][w[1]] = want.Tables[w[0]][w[1]]
			after := surveyOf(g, held, want.Order, owner)
			for pair := range before.arrives {
				if whole[pair] && !after.arrives[pair] || after.loops[pair] && !before.loops[pair] || wasOrdered[owner[0].GUID] && !after.ordered {
					return nil, fmt.Errorf("writing %v spoils %v", w, pair)
				}
			}
		}
	}
	if !slices.EqualFunc(held, want.Tables, slices.Equal) {
		return nil, errors.New("the waves stop short")
	}
	return held, nil
}
