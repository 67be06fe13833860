package subnet

import (
	"errors"
	"slices"

	"weft/internal/plan"
	"weft/internal/route/audit"
	"weft/internal/route/jobroute"
)

var errNoRoutes = errors.New("there are no sound routes; the alarms say why")

// WhyNoJobs is nil if a job would get routes of its own.
func (v *View) WhyNoJobs() error {
	if v.Routes == nil || !v.Routes.AreFor(v.Fabric) {
		return errNoRoutes
	}
	return v.Routes.WhyNoJobs()
}

// CheckJob fails unless the switches have confirmed a job's routes, or it has ended.
func (v *View) CheckJob(name string) error {
	job, found := v.Intent.Jobs[name]
	if err := v.WhyNoJobs(); err != nil || !found {
		return err
	}
	return v.Routes.CheckJobs(v.Fabric, []jobroute.Job{{Name: name, Machines: job.Machines}})[0]
}

// JobState is how a job fares.
type JobState struct {
	Name string
	// Fault says why its routes are not in force.
	Fault error
	// Scores is nil if there is nothing to score.
	Scores *audit.Collectives
}

// Jobs has the oldest first.
func (v *View) Jobs() []JobState {
	jobs := plan.JobsOf(v.Intent)
	faults, scores := slices.Repeat([]error{errNoRoutes}, len(jobs)), make([]*audit.Collectives, len(jobs))
	if f := v.Fabric; len(jobs) > 0 && v.Routes != nil && v.Routes.AreFor(f) {
		faults, scores = v.Routes.CheckJobs(f, jobs), v.Routes.ScoreJobs(f, jobs)
	}
	states := make([]JobState, len(jobs))
	for i, job := range jobs {
		states[i] = JobState{job.Name, faults[i], scores[i]}
	}
	return states
}
