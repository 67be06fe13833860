package audit

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/routetest"
)

func TestASweepFindsWhatWalksDo(t *testing.T) {
	// The first has ports above 63, and an LMC leaves gaps among the LIDs.
	for i, spec := range []string{"fattree:2x8,hosts=70", "fattree:3x6,cut=10,shuffle", "torus:5x4x3"} {
		g, random := routetest.Load(t, spec, ib.LMC(i%2)), rand.New(rand.NewPCG(1, 1))
		tables, targets := auto.Route(g).Tables, ownedLIDs(g)
		for range len(targets) / 4 {
			tables[random.IntN(len(tables))][targets[random.IntN(len(targets))].lid] = ib.PortNum(random.IntN(9))
		}
		swept, walked := newVerifier(g), newVerifier(g)
		got, want := swept.sweep(tables, targets), []target(nil)
		for to, column := range columns(tables, len(g.Switches), targets) {
			walked.walk(walked.sources, column, &g.Ends[to.end])
			if slices.Min(walked.fate) < 0 {
				want = append(want, to)
				continue
			}
			for at, next := range walked.next {
				if next >= 0 {
					walked.turns.add(walked.first[at]+int32(column[at]), column[next])
				}
			}
		}
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: left %v, want %v", spec, got, want)
		}
		if !reflect.DeepEqual(swept.turns, walked.turns) {
			t.Errorf("%s: the turns differ", spec)
		}
	}
}
