package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
	"weak"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/sa"
	"weft/internal/subnet"
)

// jobAnswers keeps what is worked out for one View, since jobs that start together all ask for the same.
type jobAnswers struct {
	// mu guards the rest, and is held while they are worked out. What they point to never changes.
	mu    sync.Mutex
	view  weak.Pointer[subnet.View]
	hosts *hosts
	jobs  []api.Job
}

func appliedSubnet(v *subnet.View, names inspect.Names) *inspect.Subnet {
	return &inspect.Subnet{View: &sa.View{View: *v}, Names: names}
}

// follow is called with mu held.
func (j *jobAnswers) follow(v *subnet.View, names inspect.Names) {
	if view := weak.Make(v); view != j.view {
		j.view, j.hosts, j.jobs = view, &hosts{appliedSubnet(v, names).Machines(nil)}, nil
	}
}

func (b *Backend) hostsOf(v *subnet.View) *hosts {
	b.answers.mu.Lock()
	defer b.answers.mu.Unlock()
	b.answers.follow(v, b.names())
	return b.answers.hosts
}

func (b *Backend) jobsOf(v *subnet.View) []api.Job {
	b.answers.mu.Lock()
	defer b.answers.mu.Unlock()
	if b.answers.follow(v, b.names()); b.answers.jobs == nil {
		b.answers.jobs = b.answers.hosts.describeAll(v)
	}
	return b.answers.jobs
}

// describe leaves out what depends on the routes.
func (h *hosts) describe(name string, job intent.Job) api.Job {
	described := api.Job{Name: name, Since: job.Since, Until: job.Until}
	for _, machine := range job.Machines {
		described.Hosts, described.Ports = append(described.Hosts, h.name(machine)), described.Ports+len(machine)
		for _, guid := range machine {
			if h.OfPort(guid) == nil {
				described.AbsentPorts++
			}
		}
	}
	return described
}

func (h *hosts) describeAll(a *subnet.View) []api.Job {
	described := []api.Job{}
	for _, state := range a.Jobs() {
		job := h.describe(state.Name, a.Intent.Jobs[state.Name])
		if job.Routed = state.Fault == nil; !job.Routed {
			job.Reason = state.Fault.Error()
		}
		job.Scores = (*api.JobScores)(state.Scores)
		described = append(described, job)
	}
	return described
}

// Jobs implements api.Backend.
func (b *Backend) Jobs() ([]api.Job, error) {
	a, err := b.applied()
	if err != nil {
		return nil, err
	}
	return b.jobsOf(a), nil
}

// AddJob implements api.Backend.
func (b *Backend) AddJob(ctx context.Context, request api.JobRequest) (api.JobOutcome, error) {
	if err := intent.CheckJobName(request.Name); err != nil {
		return api.JobOutcome{}, api.Errorf(api.Invalid, "%v", err)
	}
	if most := int64(api.MaxTimeLimit.Seconds()); request.TimeLimitSeconds < 0 || request.TimeLimitSeconds > most {
		return api.JobOutcome{}, api.Errorf(api.Invalid, "expected a time limit from 1 to %d seconds, which is a year", most)
	}
	a, err := b.applied()
	if err != nil {
		return api.JobOutcome{}, err
	}
	if err := a.WhyNoJobs(); err != nil {
		return api.JobOutcome{}, api.Errorf(api.Conflict, "job %s is not added: %v", request.Name, err)
	}
	h := b.hostsOf(a)
	machines, unknown, err := h.find(appliedSubnet(a, b.names()), request.Hosts)
	if err != nil {
		return api.JobOutcome{}, err
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	job := intent.Job{Machines: machines, Since: now, Until: now.Add(cmp.Or(time.Duration(request.TimeLimitSeconds)*time.Second, api.DefaultTimeLimit))}
	var replaced []string
	var c change
	for _, guid := range slices.Concat(machines...) {
		c.touches = append(c.touches, entry{guid: guid})
	}
	c.edit = func(state intent.State) (_ intent.State, err error) {
		if replaced, err = h.findRivals(state, request, machines); err != nil {
			return state, err
		}
		return state.EndJobs(replaced...).AddJob(request.Name, job)
	}
	c.inForce = func(last *subnet.View) error {
		a = last
		return a.CheckJob(request.Name)
	}
	c.event = func() api.Event {
		text := fmt.Sprintf("job %s is routed on %d hosts", request.Name, len(machines))
		if len(replaced) > 0 {
			text += ", in place of " + api.Some(replaced)
		}
		if len(unknown) > 0 {
			text += "; unknown and left out: " + api.Some(unknown)
		}
		return api.Event{Kind: "job", Text: text}
	}
	if err := b.change(ctx, c); err != nil {
		return api.JobOutcome{}, err
	}
	outcome := api.JobOutcome{Job: h.describe(request.Name, job), UnknownHosts: append([]string{}, unknown...), Replaced: append([]string{}, replaced...)}
	outcome.Reason = "it has ended already"
	for _, running := range b.jobsOf(a) {
		if running.Name == request.Name {
			outcome.Job = running
		}
	}
	return outcome, nil
}

// findRivals lists the jobs that have to end for a new one, and refuses unless it is to replace them.
func (h *hosts) findRivals(state intent.State, request api.JobRequest, machines [][]ib.GUID) (rivals []string, err error) {
	if old, found := state.Jobs[request.Name]; found && !old.HasMachines(machines) {
		if rivals = append(rivals, request.Name); !request.Replace {
			return nil, api.Errorf(api.Conflict, "job %s is there already, with other hosts or ports; remove or replace it", request.Name)
		}
	}
	for _, clash := range state.Clashes(request.Name, machines) {
		if rivals = append(rivals, clash.Job); !request.Replace {
			return nil, api.Errorf(api.Conflict, "host %q is in job %s, and a host belongs to one job; remove or replace that one", h.name(machines[clash.Rank]), clash.Job)
		}
	}
	return rivals, nil
}

// RemoveJob implements api.Backend.
func (b *Backend) RemoveJob(ctx context.Context, name string) (api.Job, error) {
	a, err := b.applied()
	if err != nil {
		return api.Job{}, err
	}
	var was intent.Job
	// The hosts are free whether or not every switch has taken their old routes back.
	c := change{revokes: true, inForce: func(*subnet.View) error { return nil }}
	c.edit = func(state intent.State) (intent.State, error) {
		var found bool
		if was, found = state.Jobs[name]; !found {
			return state, api.Errorf(api.NotFound, "there is no job %.80q", name)
		}
		return state.EndJobs(name), nil
	}
	c.event = func() api.Event { return api.Event{Kind: "job", Text: fmt.Sprintf("job %s is removed", name)} }
	if err := b.change(ctx, c); err != nil {
		return api.Job{}, err
	}
	return b.hostsOf(a).describe(name, was), nil
}
