package audit

import (
	"cmp"
	"maps"
	"slices"
	"weft/internal/cores"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Survey is all that is wrong with the routes between hosts, where Verify stops at the first fault.
type Survey struct {
	// Losses has the one with the most paths first.
	Losses []Loss
	// Loop is a credit loop on one VL, or nil. Turns has a route for each of its channels, which goes on by the next.
	Loop  []Hop
	Turns []Route
}

// Route is the way of one host's packets to a LID. From and To are indexes into Graph.Ends.
type Route struct {
	From, To int
	LID      ib.LID
}

// Loss is a place at which packets between hosts can be lost.
type Loss struct {
	// At has the table's entry for its Port, which may be ib.NoRoute.
	At Hop
	// Circles says that they go round a forwarding loop, of which At is a part.
	Circles bool
	// Paths counts pairs of a host and a LID of another. Route is one of them.
	Paths int
	Route Route
}

// SurveyHosts follows every port that a packet between hosts may take. groups is nil, or has an entry for each switch.
func SurveyHosts(g *graph.Graph, t graph.Tables, groups []graph.Groups) Survey {
	return surveyTargets(g, t, groups, slices.DeleteFunc(ownedLIDs(g), func(to target) bool { return g.Ends[to.end].Kind != graph.Host }))
}

// SurveyFurtherLIDs is for LIDs that hosts have beside their own, by index into Graph.Ends. It passes over those that all switches send as the host's first.
func SurveyFurtherLIDs(g *graph.Graph, t graph.Tables, groups []graph.Groups, owners map[ib.LID]int) []Loss {
	var alike, apart []target
	for _, lid := range slices.Sorted(maps.Keys(owners)) {
		alike = append(alike, target{lid: lid, end: owners[lid]})
	}
	for at := range graph.SwitchID(len(g.Switches)) {
		row := rowOf(t, at)
		alike = slices.DeleteFunc(alike, func(to target) bool {
			first := g.Ends[to.end].LID
			differs := entry(row, to.lid) != entry(row, first) || groupOf(groups, at, to.lid) != groupOf(groups, at, first)
			if differs {
				apart = append(apart, to)
			}
			return differs
		})
	}
	if len(apart) == 0 {
		return nil
	}
	slices.SortFunc(apart, compareLIDs)
	return surveyTargets(g, t, groups, apart).Losses
}

// groupOf is a switch's group for a LID, as in Groups.Of. groups may be nil.
func groupOf(groups []graph.Groups, at graph.SwitchID, lid ib.LID) uint16 {
	if groups == nil || int(lid) >= len(groups[at].Of) {
		return 0
	}
	return groups[at].Of[lid]
}

func surveyTargets(g *graph.Graph, t graph.Tables, groups []graph.Groups, hosts []target) Survey {
	parts := divide(hosts)
	surveyors := make([]*surveyor, len(parts))
	cores.Each(len(parts), func(i int) {
		s := newSurveyor(g, groups)
		for to, column := range columns(t, len(g.Switches), parts[i]) {
			s.follow(to, column)
			s.record()
		}
		surveyors[i] = s
	})
	all := surveyors[0]
	for _, s := range surveyors[1:] {
		all.turns.merge(s.turns)
		for _, loss := range s.losses {
			all.add(loss)
		}
	}
	survey := Survey{Loop: all.turns.findCycle(g, &all.wiring)}
	survey.Losses = slices.SortedFunc(maps.Values(all.losses), func(a, b Loss) int {
		return cmp.Or(b.Paths-a.Paths, cmp.Compare(a.At.Switch, b.At.Switch), cmp.Compare(a.At.Port, b.At.Port), cmp.Compare(a.Route.LID, b.Route.LID))
	})
	survey.Turns = all.routesOf(survey.Loop, t, hosts)
	return survey
}

// deadEnd is where a packet is lost. Its zero value is nowhere.
type deadEnd struct {
	at              graph.SwitchID
	port            ib.PortNum
	isLost, circles bool
}

// stop is what a surveyor knows of one switch, for the LID that it follows.
type stop struct {
	entered, left bool
	ports         graph.PortSet
	// source is a switch with hosts whose packets come here.
	source graph.SwitchID
	end    deadEnd
}

type surveyor struct {
	wiring
	g       *graph.Graph
	groups  []graph.Groups
	sources []graph.SwitchID
	// hosts has those of each switch, as indexes into Graph.Ends.
	hosts  [][]int
	turns  *dependencies
	losses map[deadEnd]Loss

	to      target
	column  []ib.PortNum
	stops   []stop
	visited []graph.SwitchID
}

func newSurveyor(g *graph.Graph, groups []graph.Groups) *surveyor {
	s := &surveyor{
		wiring: newWiring(g), g: g, groups: groups, hosts: make([][]int, len(g.Switches)),
		losses: map[deadEnd]Loss{}, stops: make([]stop, len(g.Switches)),
	}
	s.turns = newDependencies(len(s.peer))
	s.sources, _ = leaves(g)
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			s.hosts[end.Switch] = append(s.hosts[end.Switch], i)
		}
	}
	return s
}

// choices are the ports that a switch may send a LID out of. It passes over members of a group that have no link.
func (w *wiring) choices(groups []graph.Groups, at graph.SwitchID, lid ib.LID, static ib.PortNum) (ports graph.PortSet) {
	ports.Add(static)
	group := groupOf(groups, at, lid)
	if group == 0 {
		return ports
	}
	for port := range groups[at].Ports[group-1].All {
		if w.beyond(at, port) != graph.NoSwitch {
			ports.Add(port)
		}
	}
	return ports
}

func (s *surveyor) follow(to target, column []ib.PortNum) {
	for _, at := range s.visited {
		s.stops[at] = stop{}
	}
	s.to, s.column, s.visited = to, column, s.visited[:0]
	for _, source := range s.sources {
		if _, sends := s.routeFrom(source); sends && !s.stops[source].entered {
			s.enter(source, source)
		}
	}
}

// routeFrom is false for a switch whose only host is the destination.
func (s *surveyor) routeFrom(source graph.SwitchID) (Route, bool) {
	for _, host := range s.hosts[source] {
		if host != s.to.end {
			return Route{From: host, To: s.to.end, LID: s.to.lid}, true
		}
	}
	return Route{}, false
}

func (s *surveyor) enter(at, source graph.SwitchID) {
	here, owner := &s.stops[at], &s.g.Ends[s.to.end]
	*here = stop{entered: true, source: source, ports: s.choices(s.groups, at, s.to.lid, s.column[at])}
	s.visited = append(s.visited, at)
	for port := range here.ports.All {
		var end deadEnd
		switch next := s.beyond(at, port); {
		case next == graph.NoSwitch && at == owner.Switch && port == owner.Port:
		case next == graph.NoSwitch:
			end = deadEnd{at: at, port: port, isLost: true}
		case !s.stops[next].entered:
			s.enter(next, source)
			end = s.stops[next].end
		case s.stops[next].left:
			end = s.stops[next].end
		default:
			end = deadEnd{at: at, port: port, isLost: true, circles: true}
		}
		if !here.end.isLost || end.circles {
			here.end = end
		}
	}
	here.left = true
}

// record leaves out the turns of packets that circle, as a forwarding loop would else be a credit loop too.
func (s *surveyor) record() {
	for _, at := range s.visited {
		here := &s.stops[at]
		if route, sends := s.routeFrom(at); sends && here.end.isLost {
			senders := len(s.hosts[at])
			if at == s.g.Ends[s.to.end].Switch {
				senders--
			}
			s.add(Loss{At: hopAt(s.g, here.end.at, here.end.port), Circles: here.end.circles, Paths: senders, Route: route})
		}
		for port := range here.ports.All {
			if next := s.beyond(at, port); next != graph.NoSwitch && !here.end.circles {
				s.turns.addAll(s.channel(at, port), s.stops[next].ports)
			}
		}
	}
}

func (s *surveyor) add(loss Loss) {
	key := deadEnd{at: loss.At.Switch, port: loss.At.Port, circles: loss.Circles}
	if first, found := s.losses[key]; found {
		loss.Paths, loss.Route = loss.Paths+first.Paths, first.Route
	}
	s.losses[key] = loss
}

// routesOf finds a route for each turn of a loop.
func (s *surveyor) routesOf(loop []Hop, t graph.Tables, hosts []target) []Route {
	routes, missing := make([]Route, len(loop)), len(loop)
	for to, column := range columns(t, len(s.g.Switches), hosts) {
		if missing == 0 {
			break
		}
		s.follow(to, column)
		for i, hop := range loop {
			here, onward := &s.stops[hop.Switch], loop[(i+1)%len(loop)]
			if routes[i].LID == 0 && !here.end.circles && here.ports.Has(hop.Port) && s.stops[onward.Switch].ports.Has(onward.Port) {
				routes[i], _ = s.routeFrom(here.source)
				missing--
			}
		}
	}
	return routes
}
