package engine

import (
	"fmt"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// doubled is a tree of three leaves with four hosts, and two cables from each to each of two spines.
func doubled(t *testing.T) *sketch {
	cables := ""
	for _, leaf := range "ABC" {
		cables += fmt.Sprintf("%[1]c-S %[1]c-T %[1]c-T %[1]c-S %[1]c-%[2]c1 %[1]c-%[2]c2 %[1]c-%[2]c3 %[1]c-%[2]c4 ", leaf, leaf+'a'-'A')
	}
	return draw(t, cables)
}

func TestFtreeShiftsHaveNoContention(t *testing.T) {
	for name, g := range map[string]*graph.Graph{
		"two ranks":   routetest.Load(t, "fattree:2x12,shuffle", 0),
		"three ranks": routetest.Load(t, "fattree:3x8,shuffle,seed=3", 0),
		"few pods":    routetest.Load(t, "fattree:3x6,pods=3,shuffle", 0),
		"LMC":         routetest.Load(t, "fattree:3x6,shuffle", 1),
		"parallel":    doubled(t).Graph,
	} {
		result := mustRun(t, g, options(t, "ftree", nil))
		shifts := audit.WorstShift(g, result.Tables, result.HostOrder)
		if shifts.Worst != 1 || shifts.Tried != len(routetest.Hosts(g))-1 || result.Loop != nil || result.Order == nil {
			t.Errorf("%s: %+v, loop %v, order %v", name, shifts, result.Loop, result.Order)
		}
	}
}

func TestFtreeKeepsTheTurnsOfMissingHosts(t *testing.T) {
	s := doubled(t)
	full := mustRun(t, s.Graph, s.options("ftree", nil)).Tables
	gone := []graph.End{*s.end("a4"), *s.end("b1"), *s.end("b2"), *s.end("b3"), *s.end("b4")}
	last := *s.end("c1")
	s.Ends = slices.DeleteFunc(s.Ends, func(end graph.End) bool { return slices.Contains(gone, end) })
	tables := mustRun(t, s.Graph, s.options("ftree", nil)).Tables
	if got, want := tables[0][last.LID:][:4], full[0][last.LID:][:4]; !slices.Equal(got, want) {
		t.Errorf("the last leaf's hosts are reached by %v, and were by %v", got, want)
	}
}

func TestFtreeRefusesWhatIsNoFatTree(t *testing.T) {
	for spec, reason := range map[string]string{
		"torus:3x3x1":        "this fabric has 1",
		"fattree:2x8,cut=5":  "an irregular tree needs root_guid_file",
		"fattree:3x4,cut=10": "an irregular tree needs root_guid_file",
	} {
		wantRefusal(t, routetest.Load(t, spec, 0), options(t, "ftree", nil), reason)
	}
	s := draw(t, "A-S A-S A-T B-S B-S B-T A-a B-b")
	wantRefusal(t, s.Graph, s.options("ftree", nil), "has 1 cables to one switch above it and 2 to another")
	wantRefusal(t, s.Graph, s.options("ftree", files{RootFile: "0x1"}), "names no switch of this fabric")
	wantRefusal(t, s.Graph, s.options("ftree", files{ComputeFile: "0x1"}), "no compute node")
}

func TestFtreeJoinsIONodesByReverseHops(t *testing.T) {
	s := draw(t, "A-R A-S B-S B-T A-a B-b R-x S-y T-z")
	roots := "<R>\n<S>\n<T>"
	wantRefusal(t, s.Graph, s.options("ftree", files{RootFile: roots}), "different ranks")
	o := s.options("ftree", files{RootFile: roots, ComputeFile: "<a>\n<b>"})
	wantRefusal(t, s.Graph, o, "needs connect_roots")
	o.Hints.ConnectRoots = true
	s.wantRoutes(o, "x z: R1 A2 S2 B2")

	o = s.options("ftree", files{RootFile: roots, IOFile: "<x>\n<y>\n<z>"})
	o.Hints.MaxReverseHops = 1
	wantRefusal(t, s.Graph, o, "needs max_reverse_hops 2, and it is 1")
	o.Hints.MaxReverseHops = 2
	s.wantRoutes(o, "x z: R1 A2 S2 B2", "z y: T1 B1")
	if order := mustRun(t, s.Graph, o).HostOrder; len(order) != 5 || s.Ends[order[0]] != *s.end("a") || s.Ends[order[1]] != *s.end("b") {
		t.Errorf("the compute nodes are not first in %v", order)
	}
}
