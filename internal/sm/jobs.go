package sm

import (
	"context"
	"time"

	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/state"
	"weft/internal/subnet"
)

// routingPolicy is the configuration's, with the jobs that the last sweep has taken from the store.
func (l *loop) routingPolicy() *plan.Policy {
	policy := l.config.Policy
	if policy.Predecessor = l.copying.takeover.routes; l.wanted.taken != nil {
		policy.Jobs = plan.JobsOf(l.wanted.taken.State)
	}
	return &policy
}

// endJobs takes jobs out of the store when their time is up. Routes are planned from the store alone, and so need no clock.
func (m *Manager) endJobs(ctx context.Context) error {
	for {
		status := m.Status()
		var due <-chan time.Time
		if first, found := firstEnd(m.Intent()); found && status.Applied != nil {
			due = time.After(time.Until(first))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-status.next:
			continue
		case <-due:
		}
		if m.endOverdueJobs(ctx) {
			continue
		}
		// A store that fails has its own alarm.
		select {
		case <-ctx.Done():
		case <-time.After(state.Poll):
		}
	}
}

func firstEnd(stored intent.State) (first time.Time, found bool) {
	for _, job := range stored.Jobs {
		if !found || job.Until.Before(first) {
			first, found = job.Until, true
		}
	}
	return first, found
}

// endOverdueJobs reports whether it has ended any.
func (m *Manager) endOverdueJobs(ctx context.Context) bool {
	var ended []string
	err := m.store(ctx, &state.Request{Edit: func(stored intent.State) (intent.State, error) {
		ended = stored.OverdueJobs(time.Now())
		return stored.EndJobs(ended...), nil
	}})
	if err != nil {
		return false
	}
	for _, name := range ended {
		m.Log.Info("a job has reached its time limit, and is removed", "job", name)
		m.post(subnet.JobOverdue{Name: name})
	}
	return len(ended) > 0
}
