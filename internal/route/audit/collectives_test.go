package audit

import (
	"math"
	"math/rand/v2"
	"testing"

	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func hostMachines(g *graph.Graph) (machines graph.Job) {
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			machines = append(machines, graph.Machine{i})
		}
	}
	return machines
}

func TestRingsAgreeWithANaiveTwin(t *testing.T) {
	paces := map[float64]bool{}
	for seed := range uint64(60) {
		g, tables := spoiled(seed)
		all := hostMachines(g)
		if len(all) < 4 {
			continue
		}
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		jobs, pairs := []graph.Job{all[:len(all)/2], all[len(all)/2:]}, [2][][2]graph.End{}
		for i, job := range jobs {
			for rank, from := range job {
				pairs[i] = append(pairs[i], [2]graph.End{g.Ends[from[0]], g.Ends[job[(rank+1)%len(job)][0]]})
			}
		}
		_, load := deliveredPaths(g, tables, append(pairs[0], pairs[1]...))
		_, got := ScoreJobs(g, tables, [][]graph.Job{jobs})
		for i := range jobs {
			paths, own := deliveredPaths(g, tables, pairs[i])
			want := 1.0
			for c := range own {
				want = min(want, 1/weighed(g, c, load[c]))
			}
			if len(paths) < len(pairs[i]) {
				want = 0
			}
			if paces[want] = true; math.Abs(got[0][i].Ring-want) > 1e-6 {
				t.Fatalf("seed %d, job %d: got %v, want %v", seed, i, got[0][i].Ring, want)
			}
		}
	}
	if !paces[0] || !paces[1] || len(paces) < 4 {
		t.Errorf("the seeds gave only the paces %v", paces)
	}
}

// Two leaves of two hosts have one cable between them.
func TestPatternsAcrossOneCable(t *testing.T) {
	g := routetest.Load(t, "torus:2x1x1,hosts=2", 0)
	tables, h := auto.Route(g).Tables, hostMachines(g)
	score := func(job ...graph.Machine) Collectives {
		mean, _ := ScoreJobs(g, tables, [][]graph.Job{{job}})
		return mean
	}
	if got := score(graph.Machine{h[0][0], h[1][0]}, graph.Machine{h[2][0], h[3][0]}); got != (Collectives{0.5, 0.5, 0.5}) {
		t.Errorf("two machines with two rails: %+v", got)
	}
	// One shift in three, and one bit in two, send two flows across.
	if got := score(h...); got.Ring != 1 || math.Abs(got.AllToAll-3./4) > 0.1 || math.Abs(got.Halving-2./3) > 0.1 {
		t.Errorf("four machines: %+v", got)
	}
}
