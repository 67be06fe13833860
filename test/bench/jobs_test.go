package bench_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/topofile"
	"weft/test/expect"
	"weft/test/rig"
)

const (
	// jobDraws is how many full, scattered placements are scored.
	jobDraws = 6
	// timedMachines is the size of the job that is timed, where a fabric has so many.
	timedMachines, timedRuns = 256, 5
)

// BenchmarkRoutingForJobs prints the table of jobs in docs/routing.md.
func BenchmarkRoutingForJobs(b *testing.B) {
	table := "\n| Fabric | Machines | Ring | All-to-all | Halving | Bandwidth | Adding 256 machines |\n|---|--:|--:|--:|--:|--:|--:|\n"
	for _, fabric := range chosenFabrics(realFabrics, "fattree:2x36,cut=1", "fattree:3x16,cut=1", "dragonfly+:9x8", "hyperx:12x8,hosts=7", "torus:6x6x6,hosts=2") {
		b.Run(filepath.Base(fabric), func(b *testing.B) { table += "| " + fabricTitle(fabric) + " | " + scoreJobs(b, fabric) + " |\n" })
	}
	fmt.Println(table)
}

// scoreJobs adds the jobs of each placement one at a time, and scores what the switches hold before and after.
func scoreJobs(b *testing.B, fabric string) (cells string) {
	path := rig.Shape(b, fabric)
	machines, nameOf := machinesIn(b, path)
	sim := rig.Ibsim(b, path)
	host := sim.On("")
	host.Weft("-n", "32").WaitLog("SUBNET UP")
	add := func(name string, job graph.Job) (hosts []string) {
		for _, machine := range job {
			hosts = append(hosts, nameOf[machine[0]])
		}
		host.Command("jobs", "add", name, strings.Join(hosts, ","))
		return hosts
	}
	before, after, placements := make([]float64, len(measures)), make([]float64, len(measures)), jobs.Place(machines)
	score := func(sums []float64, running *jobs.File) {
		s := scoreSwitches(b, sim, path, running)
		if s.LostPaths > 0 || !s.AllRoutes.Sound {
			b.Fatalf("the routes are not sound: %v", s)
		}
		for m, measure := range measures {
			sums[m] += measure.of(s.Verdict) / jobDraws
		}
	}
	for draw := range jobDraws {
		running := &jobs.File{Name: fabric}
		for i, job := range placements[(3*draw+2)%len(placements)] {
			running.Jobs = append(running.Jobs, jobs.Listed{Name: fmt.Sprint(i), Line: 1 + i, Hosts: add(fmt.Sprint(i), job)})
		}
		score(after, running)
		for _, job := range running.Jobs {
			host.Command("jobs", "remove", job.Name)
		}
		score(before, running)
	}
	cells = english.Sprintf("%d × %d", len(machines), len(machines[0]))
	for m, measure := range measures {
		cells += fmt.Sprintf(" | "+measure.format+" → "+measure.format, before[m], after[m])
	}
	if len(machines) < timedMachines+timedRuns {
		return cells + " | –"
	}
	var times []time.Duration
	for first := range timedRuns {
		began := time.Now()
		add("timed", machines[first:][:timedMachines])
		times = append(times, time.Since(began))
		host.Command("jobs", "remove", "timed")
	}
	slices.Sort(times)
	return cells + fmt.Sprintf(" | %.2f s", times[timedRuns/2].Seconds())
}

// machinesIn gives a topology's machines, and their names by first rail.
func machinesIn(b *testing.B, path string) ([]graph.Machine, map[int]string) {
	topology, err := topofile.ReadFile(path)
	expect.NoError(b, err)
	var hosts []jobs.Host
	for i, node := range topology.Nodes {
		if node.Type == ib.Adapter && !plan.IsAggregationNode(node.Description) {
			hosts = append(hosts, jobs.Host{End: i, Description: node.Description})
		}
	}
	machines, names := jobs.Machines(hosts), map[int]string{}
	for _, m := range machines {
		names[m.Rails[0]] = m.Name
	}
	return jobs.Alike(machines), names
}
