package torus_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
	"weft/internal/route/torus"
	"weft/internal/route/torus/torustest"
)

// These are the examples of torus-2QoS(8).
func TestPathsRoundFailures(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failed      []cell
		cuts        []torustest.Cut
		path, lanes string
	}{
		"intact":       {nil, nil, "[[1 1 0] [2 1 0] [3 1 0] [3 2 0] [3 3 0]]", "[4 4 4 4]"},
		"a cable":      {nil, []torustest.Cut{{From: cell{2, 1}}}, "[[1 1 0] [0 1 0] [5 1 0] [4 1 0] [3 1 0] [3 2 0] [3 3 0]]", "[4 4 4 4 4 4]"},
		"a switch":     {[]cell{{3, 1}}, nil, "[[1 1 0] [2 1 0] [2 2 0] [3 2 0] [3 3 0]]", "[4 4 6 4]"},
		"two switches": {[]cell{{3, 1}, {3, 2}}, nil, "[[1 1 0] [2 1 0] [2 2 0] [2 3 0] [3 3 0]]", "[4 4 4 6]"},
	} {
		built := flat(6, 5)
		built.Failed, built.Cuts = c.failed, c.cuts
		s := newSite(t, built, cell{})
		if path, lanes := s.path(s.mustRoute(), cell{1, 1}, cell{3, 3}, 8); fmt.Sprint(path) != c.path || fmt.Sprintf("%d", lanes) != c.lanes {
			t.Errorf("%s: path %v on VLs %v, want %s on %s", name, path, lanes, c.path, c.lanes)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for reason, change := range map[string]func(*torustest.Torus){
		"split a ring along x":                          func(b *torustest.Torus) { b.Cuts = []torustest.Cut{{From: cell{2, 1}}, {From: cell{3, 1}}} },
		"split a ring along y":                          func(b *torustest.Torus) { b.Failed = []cell{{3, 1}, {3, 4}} },
		"(3,1,0) (4,1,0) would make a credit loop":      func(b *torustest.Torus) { b.Failed = []cell{{2, 1}, {3, 1}, {4, 1}} },
		"no seed in torus.conf has all of its switches": func(b *torustest.Torus) { b.Failed = []cell{{0, 1}} },
		// Each of two switches is left with cables to the same two others.
		"too many cables are missing to tell whether": func(b *torustest.Torus) {
			b.Cuts = []torustest.Cut{{From: cell{1, 2}}, {From: cell{2, 1}, Dim: 1}, {From: cell{3, 3}}, {From: cell{3, 3}, Dim: 1}}
		},
	} {
		built := flat(6, 6)
		change(built)
		newSite(t, built, cell{}).mustRefuse(reason)
	}
	for shape, reason := range map[string]string{
		"torus 5 5": "has 30 switches, but the 5x5x1 of torus.conf has room for 25",
		"torus 5 6": "do not fit the 5x6x1",
		"torus 7 5": "do not fit the 7x5x1",
	} {
		s := newSite(t, flat(6, 5), cell{})
		s.config = strings.Replace(s.config, "torus 6 5", shape, 1)
		s.mustRefuse(reason)
	}
}

// Each of the two is reached from its own side, in one hop.
func TestTwoFailedSwitchesAdjacentInTheFirstDimension(t *testing.T) {
	t.Parallel()
	built := flat(6, 6)
	built.Failed = []cell{{3, 1}, {4, 1}}
	newSite(t, built, cell{}).mustRoute()
}

func TestAnotherKindOfFabricIsRefused(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"fattree:3x8", "hyperx:6x6", "random:60x4", "dragonfly+:5x4"} {
		g := routetest.Load(t, spec, 0)
		s := site{Torus: &torustest.Torus{}, t: t, g: g}
		s.config = fmt.Sprintf("torus 9 9 1\nxp_link %[1]v %[2]v\nyp_link %[1]v %[3]v", g.Switches[0].GUID, g.Switches[1].GUID, g.Switches[2].GUID)
		s.mustRefuse("do not fit")
	}
}

func TestATorusRunAsAMeshLeavesItsDatelineCablesIdle(t *testing.T) {
	t.Parallel()
	s := newSite(t, flat(5, 6), cell{})
	s.config = strings.Replace(s.config, "torus", "mesh", 1)
	if path, _ := s.path(s.mustRoute(), cell{}, cell{4, 5}, 0); len(path) != 10 {
		t.Errorf("the path from corner to corner is %v", path)
	}
}

func (s *site) setVLs(vls uint8) {
	for port := range s.g.Switches[0].Links {
		s.g.Switches[0].Links[port].VLs = vls
	}
}

func TestFewLanes(t *testing.T) {
	t.Parallel()
	mesh, damaged := flat(6, 6), flat(6, 6)
	mesh.Mesh, damaged.Failed = [3]bool{true, true}, []cell{{3, 3}}
	for least, built := range map[uint8]*torustest.Torus{1: mesh, 2: flat(6, 6), 4: damaged} {
		for _, vls := range []uint8{1, 2, 4, 8, 15} {
			s := newSite(t, built, cell{})
			if s.setVLs(vls); vls < least {
				s.mustRefuse(fmt.Sprintf("runs too few data VLs (%d)", vls))
			} else if lanes := s.mustRoute().VLs; lanes.Count != int(min(vls, 8)) || lanes.Free != 8 {
				t.Errorf("%d VLs give %d VLs, and free bits %d", vls, lanes.Count, lanes.Free)
			}
		}
	}
}

func TestQoSLevelsShareNoLane(t *testing.T) {
	t.Parallel()
	s := newSite(t, &torustest.Torus{Radix: [3]int{3, 3, 3}, Hosts: 1, Parallel: 1}, cell{})
	r := s.mustRoute()
	links := s.g.Switches[0].Links
	for in := range links {
		for out, link := range links {
			for sl, vl := range r.VLs.Table(0, ib.PortNum(in), ib.PortNum(out)) {
				if link.Peer != graph.NoSwitch {
					vl /= 4
				}
				if int(vl) != sl/8 {
					t.Fatalf("SL %d from port %d to %d is on the other level's VLs", sl, in, out)
				}
			}
		}
	}
}

func TestHostsTakeTurnsAtParallelCables(t *testing.T) {
	t.Parallel()
	built := flat(3, 3)
	built.Hosts, built.Parallel, built.Cuts = 4, 3, []torustest.Cut{{From: cell{}, Left: 2}}
	s := newSite(t, built, cell{})
	s.g = routetest.FromTopology(built.Topology(), 1)
	hosts := slices.DeleteFunc(routetest.Hosts(s.g), func(end graph.End) bool { return end.Switch != s.at(cell{1}) })
	slices.SortFunc(hosts, func(a, b graph.End) int { return int(a.Port) - int(b.Port) })
	check := func(want string) {
		t.Helper()
		row, got := s.mustRoute().Tables[s.at(cell{})], ""
		for _, host := range hosts {
			first, second := row[host.LID], row[host.LID+1]
			got += map[bool]string{true: "a", false: "b"}[first < second]
			if first == second {
				t.Errorf("both LIDs of the host on port %d use port %d", host.Port, first)
			}
		}
		if got != want {
			t.Errorf("hosts use the cables %s, want %s", got, want)
		}
	}
	check("abab")
	s.config += fmt.Sprintln("port_order", hosts[3].Port, 200, hosts[3].Port, hosts[0].Port)
	check("baba")
}

// A comb whose line leads from behind a failed switch to the trunk closes a loop with the detours.
func TestAPlainCombWouldMakeACreditLoop(t *testing.T) {
	t.Parallel()
	built := flat(6, 5)
	built.Failed = []cell{{3, 2}}
	s := newSite(t, built, cell{})
	r := s.mustRoute()
	r.Parents = nil
	for _, c := range s.cells {
		parent := built.Step(c, 1, -1)
		switch {
		case c[1] == 1:
			parent = cell{c[0] - 1, 1}
		case c[1] == 0 || c[0] == 3:
			parent = built.Step(c, 1, 1)
		}
		r.Parents = append(r.Parents, s.at(parent))
	}
	proof, _ := audit.ProveRouting(s.g, r)
	if err := s.auditMulticast(r, proof); !errors.As(err, new(*audit.CreditLoopError)) {
		t.Errorf("got %v, want a credit loop", err)
	}
}

func BenchmarkRoute(b *testing.B) {
	for _, radix := range []int{8, 16} {
		b.Run(fmt.Sprintf("%[1]dx%[1]dx%[1]d", radix), func(b *testing.B) {
			s := newSite(b, &torustest.Torus{Radix: [3]int{radix, radix, radix}, Hosts: 2, Parallel: 1, Shuffle: 1, Failed: []cell{{3, 4, 5}}}, cell{})
			config, err := torus.Parse("torus.conf", s.config)
			for err == nil && b.Loop() {
				_, err = torus.Route(s.g, config)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
