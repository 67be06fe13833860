package auto

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/route/routetest"
)

// unevenTrees have a few leaves with more uplinks than the rest, as those of storage often have.
func unevenTrees() map[string]func() (s *blueprint, leaves []int) {
	// Each of the last leaves has so many cables to each spine.
	twoLevels := func(last ...[4]int) (s *blueprint, leaves []int) {
		s = &blueprint{}
		leaves, spines := s.pod(24, stage{7, 4, 3})
		for _, cables := range last {
			leaf := s.add(1, 24)
			for i := range spines {
				s.mesh(leaf, spines[i:i+1], cables[i])
			}
			leaves = append(leaves, leaf...)
		}
		return s, leaves
	}
	return map[string]func() (*blueprint, []int){
		"twice the cables":   func() (*blueprint, []int) { return twoLevels([4]int{6, 6, 6, 6}, [4]int{6, 6, 6, 6}) },
		"half of the spines": func() (*blueprint, []int) { return twoLevels([4]int{6, 6, 0, 0}) },
		"and others with few": func() (*blueprint, []int) {
			return twoLevels([4]int{0, 0, 6, 5}, [4]int{1, 1, 1, 1}, [4]int{1, 1, 1, 1}, [4]int{1, 1, 1, 1})
		},
		"three levels": func() (*blueprint, []int) {
			s := &blueprint{}
			leaves, _ := s.pod(8, stage{4, 4, 1}, stage{6, 4, 1})
			s.cables = append(s.cables, s.cables[:4]...)
			return s, leaves
		},
	}
}

func TestALeafUsesTheUplinksThatOthersLack(t *testing.T) {
	t.Parallel()
	for name, build := range unevenTrees() {
		s, leaves := build()
		g, hosts := s.cabledInOrder(1, nil)
		r := Route(g)
		checkRouting(t, g, r)
		isUsed := map[routetest.Channel]bool{}
		for _, to := range routetest.Hosts(g) {
			for _, from := range routetest.Hosts(g) {
				for at := from.Switch; at != to.Switch; at = g.Switches[at].Links[r.Tables[at][to.LID]].Peer {
					isUsed[routetest.Channel{Switch: at, Port: r.Tables[at][to.LID]}] = true
				}
			}
		}
		for _, leaf := range leaves {
			at := g.Ends[hosts[leaf][0]].Switch
			for port, link := range g.Switches[at].Links {
				up, down := routetest.Channel{Switch: at, Port: ib.PortNum(port)}, routetest.Channel{Switch: link.Peer, Port: link.PeerPort}
				if link.Peer != graph.NoSwitch && (!isUsed[up] || !isUsed[down]) {
					t.Errorf("%s: port %d of leaf %d: used upwards: %v; downwards: %v", name, port, leaf, isUsed[up], isUsed[down])
				}
			}
		}
		placements := jobs.Place(machinesOf(hosts, leaves, 1, 1))[:24]
		got, _ := audit.ScoreJobs(g, r.Tables, placements)
		want, _ := audit.ScoreJobs(g, balancedWithin(g, r.Order, fullEffort).Tables, placements)
		if findFatTree(newNetwork(g)) == nil || got.AllToAll < want.AllToAll || got.Halving < want.Halving {
			t.Errorf("%s: dealt: %+v; balanced: %+v", name, got, want)
		}
	}
}

// The other leaves must not be taken for damaged ones.
func TestMoreCablesOnNearlyHalfOfTheLeavesCostAJobNothing(t *testing.T) {
	t.Parallel()
	paceWith := func(wider int) audit.Collectives {
		s := &blueprint{}
		leaves, spines := s.pod(16, stage{12, 4, 2})
		s.mesh(leaves[:wider], spines, 1)
		g, hosts := s.cabledInOrder(1, nil)
		return paceOf(t, g, machinesOf(hosts, leaves, 1, 1)[40:168])
	}
	if got, want := paceWith(5), paceWith(0); got.AllToAll < want.AllToAll || got.Halving < want.Halving {
		t.Errorf("with them: %+v; without: %+v", got, want)
	}
}

func TestSurplusUplinksKeepAPortsLIDsApart(t *testing.T) {
	t.Parallel()
	s, _ := unevenTrees()["twice the cables"]()
	g, _ := s.graph(1, 1)
	r := Route(g)
	checkRouting(t, g, r)
	hosts := routetest.Hosts(g)
	for at, lft := range r.Tables {
		isLeaf := slices.ContainsFunc(hosts, func(host graph.End) bool { return int(host.Switch) == at })
		for _, to := range hosts {
			if isLeaf && int(to.Switch) != at && lft[to.LID] == lft[to.LID+1] {
				t.Fatalf("switch %d sends LIDs %d and %d by port %d", at, to.LID, to.LID+1, lft[to.LID])
			}
		}
	}
}
