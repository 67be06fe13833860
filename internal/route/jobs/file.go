package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"weft/internal/hostlist"
	"weft/internal/nodename"
	"weft/internal/route/graph"
)

// File lists jobs that run at the same time.
type File struct {
	Name string
	Jobs []Listed
}

// Listed is one line of a File.
type Listed struct {
	Name string
	Line int
	// Hosts are in order of rank.
	Hosts []string
}

var spacedComma = regexp.MustCompile(`\s*,\s*`)

// Parse reads lines of a name and a host list. # starts a comment.
func Parse(name, text string) (*File, error) {
	file, number, hosts := &File{Name: name}, 0, 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(spacedComma.ReplaceAllString(line, ","))
		if len(fields) == 0 || len(fields) == 2 && fields[1] == "NODELIST" {
			continue
		}
		job, err := parseJob(fields)
		if hosts += len(job.Hosts); hosts > 16*hostlist.MaxHosts {
			err = errors.New("the jobs have over a million hosts in all")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		job.Line = number
		file.Jobs = append(file.Jobs, job)
	}
	if len(file.Jobs) == 0 {
		return nil, fmt.Errorf("%s lists no job", name)
	}
	return file, nil
}

func parseJob(fields []string) (Listed, error) {
	if len(fields) != 2 {
		return Listed{}, fmt.Errorf("expected a job's name and its hosts, as in \"train gpu[01-16],gpu20\", but found %.80q", strings.Join(fields, " "))
	}
	hosts, err := hostlist.Expand(fields[1])
	return Listed{Name: fields[0], Hosts: hosts}, err
}

// Found is what a fabric has of a File.
type Found struct {
	// Jobs leaves out those with fewer than two machines, which send nothing. Names are theirs.
	Jobs  []graph.Job
	Names []string
	// Unknown names each host that is no machine, once.
	Unknown []string
}

// Find fails if a machine is listed twice, as its flows would then share its own cables.
func (f *File) Find(machines []Machine) (Found, error) {
	found, index, owners := Found{Unknown: []string{}}, NewIndex(machines), map[*Machine]int{}
	isUnknown := map[string]bool{}
	for _, listed := range f.Jobs {
		var job graph.Job
		for _, host := range listed.Hosts {
			switch m := index.Find(host); {
			case m == nil && !isUnknown[host]:
				isUnknown[host], found.Unknown = true, append(found.Unknown, host)
			case m == nil || len(listed.Hosts) == 1:
			case owners[m] != 0:
				return Found{}, fmt.Errorf("%s:%d: host %q is already in the job on line %d", f.Name, listed.Line, host, owners[m])
			default:
				owners[m], job = listed.Line, append(job, m.Rails)
			}
		}
		if len(job) > 1 {
			found.Jobs, found.Names = append(found.Jobs, job), append(found.Names, listed.Name)
		}
	}
	return found, nil
}

// Index has machines by name, and by short name.
type Index struct{ exact, short map[string]*Machine }

// NewIndex points into machines.
func NewIndex(machines []Machine) Index {
	x := Index{exact: map[string]*Machine{}, short: map[string]*Machine{}}
	for i := range machines {
		m := &machines[i]
		_, taken := x.short[shortName(m.Name)]
		if x.exact[m.Name], x.short[shortName(m.Name)] = m, m; taken {
			x.short[shortName(m.Name)] = nil
		}
	}
	return x
}

// Find is nil for an unknown host, and for a short name that several have.
func (x Index) Find(host string) *Machine {
	if m := x.exact[host]; m != nil {
		return m
	}
	return x.short[shortName(host)]
}

// shortName drops the domain and the case, on which a scheduler and a description often differ.
func shortName(host string) string { return nodename.Key(nodename.WithoutDomain(host)) }
