package route

import (
	"math/rand/v2"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/routetest"
)

func TestAutoIsSoundOnRandomGraphs(t *testing.T) {
	for seed := range uint64(500) {
		g := routetest.Random(rand.New(rand.NewPCG(seed, 0)))
		if err := audit.Verify(g, Auto(g)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
