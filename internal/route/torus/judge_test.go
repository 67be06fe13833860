package torus_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/multicast"
	"weft/internal/route/routetest"
	"weft/internal/route/torus"
	"weft/internal/route/torus/torustest"
)

type cell = torustest.Cell

// site is a torus, its graph and its file.
type site struct {
	*torustest.Torus
	t      testing.TB
	g      *graph.Graph
	config string
	cells  []cell
}

func newSite(t testing.TB, built *torustest.Torus, seeds ...cell) *site {
	s := &site{Torus: built, t: t, g: routetest.FromTopology(built.Topology(), 0), config: built.Config(seeds...)}
	byGUID := map[ib.GUID]cell{}
	for _, c := range built.Cells() {
		byGUID[built.GUID(c)] = c
	}
	for _, sw := range s.g.Switches {
		s.cells = append(s.cells, byGUID[sw.GUID])
	}
	return s
}

func flat(x, y int) *torustest.Torus {
	return &torustest.Torus{Radix: [3]int{x, y, 1}, Hosts: 1, Parallel: 1, Shuffle: 1}
}

func (s *site) at(c cell) graph.SwitchID { return graph.SwitchID(slices.Index(s.cells, c)) }

func (s *site) route() (graph.Routing, error) {
	s.t.Helper()
	config, err := torus.Parse("torus.conf", s.config)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.config)
	}
	return torus.Route(s.g, config)
}

func (s *site) mustRoute() graph.Routing {
	s.t.Helper()
	r, err := s.route()
	if err != nil {
		s.t.Fatalf("%+v: %v\n%s", *s.Torus, err, s.config)
	}
	s.judge(r)
	return r
}

func (s *site) mustRefuse(reason string) {
	s.t.Helper()
	if _, err := s.route(); err == nil || !strings.Contains(err.Error(), reason) {
		s.t.Errorf("%+v: got %v, want a refusal with %q", *s.Torus, err, reason)
	}
}

// judge holds a routing to all that is promised of any.
func (s *site) judge(r graph.Routing) {
	s.t.Helper()
	proof, err := audit.ProveRouting(s.g, r)
	if err != nil {
		s.t.Fatalf("%+v: %v", *s.Torus, err)
	}
	if err := s.auditMulticast(r, proof); err != nil {
		s.t.Fatalf("%+v: multicast: %v", *s.Torus, err)
	}
	for from := range s.cells {
		for _, end := range s.g.Ends {
			if _, outcome := routetest.Trace(s.g, r.Tables, graph.SwitchID(from), end, end.LID); outcome != routetest.Delivered {
				s.t.Fatalf("%+v: %v does not reach LID %d", *s.Torus, s.cells[from], end.LID)
			}
		}
		for to := range s.cells {
			if got, want := r.VLs.SLs[from][to], s.datelines(s.cells[from], s.cells[to]); got != want {
				s.t.Fatalf("%+v: SL %d from %v to %v, want %d", *s.Torus, got, s.cells[from], s.cells[to], want)
			}
		}
	}
}

// datelines marks the rings in which the way over the dateline is the shorter.
func (s *site) datelines(from, to cell) (sl ib.SL) {
	for dim, radix := range s.Radix {
		low, high := min(from[dim], to[dim]), max(from[dim], to[dim])
		if low+radix-high < high-low {
			sl |= 1 << dim
		}
	}
	return sl
}

// auditMulticast has a group of all ports and one of some, on each of SL 0 and SL 8.
func (s *site) auditMulticast(r graph.Routing, proof *audit.Proof) error {
	router, random := multicast.For(s.g, r), rand.New(rand.NewPCG(s.Shuffle, 0))
	var groups []graph.Group
	var trees []graph.Tree
	for i := range 4 {
		group := routetest.RandomGroup(s.g, ib.MinMulticastLID+ib.LID(i), random)
		if group.SL = ib.SL(i % 2 * 8); i < 2 {
			group.Members = nil
			for end := range s.g.Ends {
				group.Members = append(group.Members, graph.Member{End: end, Receives: true})
			}
		}
		groups, trees = append(groups, group), append(trees, router.Tree(group))
	}
	return proof.Multicast().Verify(groups, trees)
}

// path lists the switches from one to another's own LID, and the VLs of the hops between them.
func (s *site) path(r graph.Routing, from, to cell, wanted ib.SL) (cells []cell, lanes []ib.VL) {
	end := s.g.Ends[slices.IndexFunc(s.g.Ends, func(end graph.End) bool { return end.Switch == s.at(to) && end.Port == 0 })]
	hops, _ := routetest.Trace(s.g, r.Tables, s.at(from), end, end.LID)
	var in ib.PortNum
	for _, hop := range hops {
		cells = append(cells, s.cells[hop.Switch])
		lanes = append(lanes, r.VLs.Table(hop.Switch, in, hop.Port)[r.VLs.Level(s.at(from), s.at(to), wanted)])
		in = s.g.Switches[hop.Switch].Links[hop.Port].PeerPort
	}
	return append(cells, to), lanes
}

// isInDoubt tries every cell for every switch, and reports whether the seed and the cables allow a second placement.
func (s *site) isInDoubt(seed []cell) bool {
	var order []graph.SwitchID
	add := func(at graph.SwitchID) {
		if at != graph.NoSwitch && !slices.Contains(order, at) {
			order = append(order, at)
		}
	}
	for _, c := range seed {
		add(s.at(c))
	}
	for i := range s.cells {
		for _, link := range s.g.Switches[order[i]].Links {
			add(link.Peer)
		}
	}
	all := s.Cells()
	var extend func(placed []cell, differs bool) bool
	extend = func(placed []cell, differs bool) bool {
		if len(placed) == len(order) {
			return differs
		}
		at := order[len(placed)]
		return slices.ContainsFunc(all, func(c cell) bool {
			isFar := func(link graph.Link) bool {
				i := slices.Index(order[:len(placed)], link.Peer)
				return i >= 0 && !s.areNeighbours(c, placed[i])
			}
			return (c == s.cells[at] || len(placed) >= len(seed)) && !slices.Contains(placed, c) &&
				!slices.ContainsFunc(s.g.Switches[at].Links, isFar) && extend(append(placed, c), differs || c != s.cells[at])
		})
	}
	return extend(nil, false)
}

func (s *site) areNeighbours(a, b cell) bool {
	for dim := range s.Radix {
		if s.Cabled(a, dim) && s.Step(a, dim, 1) == b || s.Cabled(b, dim) && s.Step(b, dim, 1) == a {
			return true
		}
	}
	return false
}
