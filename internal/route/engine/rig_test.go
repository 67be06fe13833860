package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// sketch is a small graph whose parts have names.
type sketch struct {
	*graph.Graph
	t     *testing.T
	guids map[string]ib.GUID
}

// draw makes a graph from cables such as "A-B". A name in lower case is a host, and comes
// second. GUIDs, LIDs and ports rise in the order of mention. The first host is the manager.
func draw(t *testing.T, cables string) *sketch {
	s := &sketch{Graph: &graph.Graph{}, t: t, guids: map[string]ib.GUID{}}
	for _, cable := range strings.Fields(cables) {
		near, far, _ := strings.Cut(cable, "-")
		a, aPort := s.newPort(near)
		if far == strings.ToLower(far) {
			s.addEnd(far, graph.End{Switch: a, Port: aPort})
			continue
		}
		b, bPort := s.newPort(far)
		s.Switches[a].Links[aPort] = graph.Link{Peer: b, PeerPort: bPort, VLs: 8}
		s.Switches[b].Links[bPort] = graph.Link{Peer: a, PeerPort: aPort, VLs: 8}
	}
	s.Manager = slices.IndexFunc(s.Ends, func(end graph.End) bool { return end.Kind == graph.Host })
	return s
}

func (s *sketch) addEnd(name string, end graph.End) {
	end.LID, end.GUID = ib.LID(len(s.Ends)+1), ib.GUID(0x100+len(s.Ends))
	end.NodeGUID, s.guids[name] = end.GUID, end.GUID
	s.Ends = append(s.Ends, end)
}

func (s *sketch) newPort(name string) (graph.SwitchID, ib.PortNum) {
	if s.guids[name] == 0 {
		s.addEnd(name, graph.End{Kind: graph.SwitchAgent, Switch: graph.SwitchID(len(s.Switches))})
		s.Switches = append(s.Switches, graph.Switch{GUID: s.guids[name], Description: name, Links: []graph.Link{{Peer: graph.NoSwitch}}})
	}
	at := s.end(name).Switch
	s.Switches[at].Links = append(s.Switches[at].Links, graph.Link{Peer: graph.NoSwitch})
	return at, ib.PortNum(len(s.Switches[at].Links) - 1)
}

func (s *sketch) end(name string) *graph.End { return &s.Ends[s.guids[name]-0x100] }

// files gives the text of some inputs. In those of a sketch, <A> stands for a GUID.
type files map[Input]string

func options(t *testing.T, names string, texts files) *Options {
	t.Helper()
	o := &Options{Engines: strings.Split(names, ","), NoFallback: true}
	for input, text := range texts {
		if err := o.Read(input, string(input), strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func (s *sketch) options(names string, texts files) *Options {
	s.t.Helper()
	filled := files{}
	for input, text := range texts {
		for name, guid := range s.guids {
			text = strings.ReplaceAll(text, "<"+name+">", guid.String())
		}
		filled[input] = text
	}
	return options(s.t, names, filled)
}

func mustRun(t *testing.T, g *graph.Graph, o *Options) Result {
	t.Helper()
	result, err := Run(g, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantRefusal(t *testing.T, g *graph.Graph, o *Options, reason string) {
	t.Helper()
	if _, err := Run(g, o); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%v: got %v, want %q", o.Engines, err, reason)
	}
}

func wantFault(t *testing.T, faults fault.List, code fault.Code, words ...string) {
	t.Helper()
	if !slices.ContainsFunc(faults, func(f fault.Fault) bool {
		return f.Code == code && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(f.Text, word) })
	}) {
		t.Errorf("no %s with %q in %v", code, words, faults)
	}
}

// wantRoutes checks routes such as "a b: A2 B1", which lists the switches and the ports that they send by.
func (s *sketch) wantRoutes(o *Options, routes ...string) {
	s.t.Helper()
	tables := mustRun(s.t, s.Graph, o).Tables
	for _, want := range routes {
		got, _, _ := strings.Cut(want, ":")
		from, to, _ := strings.Cut(got, " ")
		path, _ := routetest.Trace(s.Graph, tables, s.end(from).Switch, *s.end(to), s.end(to).LID)
		got += ":"
		for _, c := range path {
			got += fmt.Sprintf(" %s%d", s.Switches[c.Switch].Description, c.Port)
		}
		if got != want {
			s.t.Errorf("%v with %v: got %q, want %q", o.Engines, o.Files, got, want)
		}
	}
}

// eachRoute yields the switches of every delivered route, from each switch with an End to each LID.
func eachRoute(g *graph.Graph, tables graph.Tables) func(func(graph.End, []graph.SwitchID) bool) {
	return func(yield func(graph.End, []graph.SwitchID) bool) {
		for from := range graph.SwitchID(len(g.Switches)) {
			for _, to := range g.Ends {
				for _, lid := range routetest.LIDs(to) {
					path, outcome := routetest.Trace(g, tables, from, to, lid)
					var switches []graph.SwitchID
					for _, c := range path {
						switches = append(switches, c.Switch)
					}
					if outcome == routetest.Delivered && !yield(to, append(switches, to.Switch)) {
						return
					}
				}
			}
		}
	}
}

// distances relaxes every cable until nothing changes.
func distances(g *graph.Graph, from ...graph.SwitchID) []int {
	distance := slices.Repeat([]int{len(g.Switches)}, len(g.Switches))
	for _, at := range from {
		distance[at] = 0
	}
	for range g.Switches {
		for at, sw := range g.Switches {
			for _, link := range sw.Links {
				if link.Peer != graph.NoSwitch {
					distance[at] = min(distance[at], distance[link.Peer]+1)
				}
			}
		}
	}
	return distance
}

// hasValley reports whether a route passes a switch that is below those before and after it.
func hasValley(route []graph.SwitchID, depth func(graph.SwitchID) int) bool {
	for i := 2; i < len(route); i++ {
		if depth(route[i-1]) > max(depth(route[i-2]), depth(route[i])) {
			return true
		}
	}
	return false
}

func setLanes(g *graph.Graph, lanes uint8) {
	for _, sw := range g.Switches {
		for port := range sw.Links {
			sw.Links[port].VLs = lanes
		}
	}
}

func hasHosts(g *graph.Graph, at graph.SwitchID) bool {
	return slices.ContainsFunc(g.Ends, func(end graph.End) bool { return end.Switch == at && end.Kind == graph.Host })
}
