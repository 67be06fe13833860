package intent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"weft/internal/ib"
)

// Job asks for routes that suit the machines which run it.
type Job struct {
	// Machines are in order of rank. Each has the port GUID of each rail.
	Machines [][]ib.GUID
	// Until is when the master ends it.
	Since, Until time.Time
}

// HasMachines reports whether the job has just these ports, in these places.
func (j Job) HasMachines(machines [][]ib.GUID) bool {
	return slices.EqualFunc(j.Machines, machines, slices.Equal)
}

func (j Job) equal(other Job) bool {
	return j.Since.Equal(other.Since) && j.Until.Equal(other.Until) && j.HasMachines(other.Machines)
}

// JobNames has the oldest first. If a merge leaves a port in two jobs, it is the earlier one's.
func (s State) JobNames() []string {
	return slices.SortedFunc(maps.Keys(s.Jobs), func(a, b string) int {
		return cmp.Or(s.Jobs[a].Since.Compare(s.Jobs[b].Since), strings.Compare(a, b))
	})
}

// Clash is a job that has a port of another's machine.
type Clash struct {
	Job string
	// Rank is that of the first such machine.
	Rank int
}

// Clashes lists the jobs, other than the named one, that have a port of the machines.
func (s State) Clashes(name string, machines [][]ib.GUID) (clashes []Clash) {
	ranks := map[ib.GUID]int{}
	for rank, machine := range machines {
		for _, guid := range machine {
			ranks[guid] = rank
		}
	}
	for _, other := range s.JobNames() {
		first := len(machines)
		for _, machine := range s.Jobs[other].Machines {
			for _, guid := range machine {
				if rank, has := ranks[guid]; has {
					first = min(first, rank)
				}
			}
		}
		if other != name && first < len(machines) {
			clashes = append(clashes, Clash{other, first})
		}
	}
	return clashes
}

// AddJob takes the place of a job of that name, whose Since stays if the machines are the same. No other job may have its ports.
func (s State) AddJob(name string, j Job) (State, error) {
	if err := j.check(name); err != nil {
		return State{}, err
	}
	if clashes := s.Clashes(name, j.Machines); len(clashes) > 0 {
		return State{}, fmt.Errorf("the host of rank %d is in job %q", clashes[0].Rank, clashes[0].Job)
	}
	if old, found := s.Jobs[name]; found && old.HasMachines(j.Machines) {
		j.Since = old.Since
	}
	s.Jobs = copyOf(s.Jobs)
	s.Jobs[name] = j
	return s, s.checkSize()
}

// EndJobs takes away those of the jobs that are there.
func (s State) EndJobs(names ...string) State {
	s.Jobs = maps.Clone(s.Jobs)
	for _, name := range names {
		delete(s.Jobs, name)
	}
	return s
}

// OverdueJobs are those whose time is up.
func (s State) OverdueJobs(now time.Time) []string {
	return slices.DeleteFunc(s.JobNames(), func(name string) bool { return s.Jobs[name].Until.After(now) })
}

// CheckJobName keeps names to what needs no quoting in a shell, a URL or a table.
func CheckJobName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > MaxName || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"._-+:@") != "" {
		return fmt.Errorf("%.80q is no name for a job: expected a letter or digit, and then up to %d more of those or of ._-+:@", name, MaxName-1)
	}
	return nil
}

func (j Job) check(name string) error {
	if len(j.Machines) < 2 || slices.ContainsFunc(j.Machines, func(m []ib.GUID) bool { return len(m) == 0 }) {
		return errors.New("a job needs two hosts or more, each with a port")
	}
	if j.Until.IsZero() {
		return errors.New("a job needs a time at which it ends")
	}
	seen := map[ib.GUID]bool{0: true}
	for _, guid := range slices.Concat(j.Machines...) {
		if seen[guid] {
			return fmt.Errorf("the port GUID %v is zero, or listed twice", guid)
		}
		seen[guid] = true
	}
	return CheckJobName(name)
}

func (s State) jobPorts() (ports int) {
	for _, j := range s.Jobs {
		for _, machine := range j.Machines {
			ports += len(machine)
		}
	}
	return ports
}

type storedJob struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Machines has the GUIDs of each in one string, with spaces between.
	Machines []string `json:"machines"`
}

func (j Job) stored(name string) storedJob {
	stored := storedJob{Name: name, Since: j.Since.UTC(), Until: j.Until.UTC()}
	for _, machine := range j.Machines {
		words := make([]string, len(machine))
		for rail, guid := range machine {
			words[rail] = guid.String()
		}
		stored.Machines = append(stored.Machines, strings.Join(words, " "))
	}
	return stored
}

func (s State) fillJob(stored *storedJob) error {
	if _, repeated := s.Jobs[stored.Name]; repeated {
		return errors.New("it is listed twice")
	}
	j := Job{Since: stored.Since, Until: stored.Until, Machines: make([][]ib.GUID, len(stored.Machines))}
	for rank, words := range stored.Machines {
		for word := range strings.FieldsSeq(words) {
			guid, err := ib.ParseGUID(word)
			if err != nil {
				return err
			}
			j.Machines[rank] = append(j.Machines[rank], guid)
		}
	}
	s.Jobs[stored.Name] = j
	return j.check(stored.Name)
}
