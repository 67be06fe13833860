package offline

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
)

// Where jobs come from, besides byCabling.
const (
	fromFile       = "file"
	byDescriptions = "descriptions"
)

func (s *subnet) machines() []jobs.Machine {
	descriptions := map[ib.GUID]string{}
	for _, node := range s.fabric.AllNodes() {
		descriptions[node.Info.NodeGUID] = node.Description.String()
	}
	var hosts []jobs.Host
	for i, end := range s.Graph.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, jobs.Host{End: i, Description: descriptions[end.NodeGUID]})
		}
	}
	return jobs.Machines(hosts)
}

// placeable is the machines for seeded placements. If descriptions tell of fewer than half of the hosts, each host is one.
func (s *subnet) placeable() (machines []graph.Machine, source string) {
	hosts := cablingOrder(s.Graph)
	if alike := jobs.Alike(s.machines()); len(alike) > 1 && 2*len(alike)*len(alike[0]) >= len(hosts) {
		return alike, byDescriptions
	}
	for host := range slices.Chunk(hosts, 1) {
		machines = append(machines, host)
	}
	return machines, byCabling
}

// describeJobs fails if the file's jobs cannot be scored.
func (r *run) describeJobs(s *subnet) (Jobs, error) {
	if r.Jobs == nil {
		machines, source := s.placeable()
		return Jobs{Source: source, Machines: len(machines), Rails: mostRails(machines), Placements: len(jobs.Place(machines)), UnknownHosts: []string{}}, nil
	}
	machines := s.machines()
	found, err := r.Jobs.Find(machines)
	switch {
	case err != nil:
		return Jobs{}, err
	case len(machines) == 0:
		return Jobs{}, fmt.Errorf("%s: no adapter's description starts with a host's name", r.Jobs.Name)
	case len(found.Jobs) == 0:
		return Jobs{}, fmt.Errorf("%s: no job has two hosts of the topology, which has names such as %q", r.Jobs.Name, machines[0].Name)
	}
	busy := slices.Concat(found.Jobs...)
	return Jobs{Source: fromFile, Machines: len(busy), Rails: mostRails(busy), Placements: 1, UnknownHosts: found.Unknown}, nil
}

func mostRails(machines []graph.Machine) (rails int) {
	for _, m := range machines {
		rails = max(rails, len(m))
	}
	return rails
}

func (r *run) scoreJobs(s *subnet, tables graph.Tables) (Collectives, []JobScore) {
	if r.Jobs == nil {
		machines, _ := s.placeable()
		mean, _ := audit.ScoreJobs(s.Graph, tables, jobs.Place(machines))
		return Collectives(mean), nil
	}
	// The file was accepted for the whole subnet. A loss may leave nothing of it.
	found, err := r.Jobs.Find(s.machines())
	if err != nil || len(found.Jobs) == 0 {
		return Collectives{}, nil
	}
	mean, each := audit.ScoreJobs(s.Graph, tables, [][]graph.Job{found.Jobs})
	scores := make([]JobScore, len(found.Jobs))
	for i, job := range found.Jobs {
		scores[i] = JobScore{Name: found.Names[i], Machines: len(job), Collectives: Collectives(each[0][i])}
	}
	return Collectives(mean), scores
}

// basis is a line of the legend.
func (j Jobs) basis() string {
	switch j.Source {
	case fromFile:
		return fmt.Sprintf("for the jobs of the file, on %s", Count(j.Machines, "machine"))
	case byCabling:
		return fmt.Sprintf("over %s of hosts in the order of switches and ports, as descriptions name too few machines", Count(j.Placements, "seeded placement"))
	default:
		return fmt.Sprintf("over %s on %s with %s", Count(j.Placements, "seeded placement"), Count(j.Machines, "machine"), Count(j.Rails, "rail"))
	}
}
