package sm

import "time"

const (
	// sweepGap is the least pause between sweeps, in which a burst of traps becomes one.
	sweepGap = 10 * time.Millisecond
	// joinBatch is how long joins are gathered before the first of them is written.
	joinBatch = 2 * time.Millisecond
	// A sweep that left work undone is repeated after a pause that doubles between these.
	firstRetry, lastRetry = 50 * time.Millisecond, 10 * time.Second
	// maxDelay is how long a task that is due may be put off for more urgent ones.
	maxDelay = time.Second
)

// role is the manager's part in the subnet. Only a sweep changes it, but for a standby that finds its master dead.
//
//	discovering ──► standby ◄──► master ◄──► holding
//	     ▲             │            │
//	     └─────────────┴────────────┴── unlinked, inactive, unfit
type role uint8

const (
	// discovering has yet to hold an election.
	discovering role = iota
	// unlinked waits for its own link.
	unlinked
	// inactive waits for a command.
	inactive
	// unfit has refused a fabric with planes.
	unfit
	// standby follows another manager.
	standby
	// holding writes nothing until a second master has handed over.
	holding
	// watching only observes, and never takes another role.
	watching
	// master runs a term: nobody else is known to have written since it began.
	master
)

// task is something that the loop does. They are in order of urgency.
type task uint8

const (
	// taskSweep is a full sweep. Any other task may end in one, or in a partial one.
	taskSweep task = iota
	taskTraps
	taskIntent
	taskJoins
	// taskPeers follows the exchange of state with other managers.
	taskPeers
	// taskSight shows what a standby has observed.
	taskSight
	// taskWatch looks at the manager's own port, and at the other managers.
	taskWatch
	taskLightSweep
	numTasks
	noTask = numTasks
)

// cadence is how often the periodic tasks come round. Zero is never.
type cadence struct{ watch, lightSweep time.Duration }

// scheduler decides what the loop does next. It has no I/O and no clock, and holds every deadline.
type scheduler struct {
	role    role
	cadence cadence
	// due is when each task has to be done, or zero. Only doing a task, or a sweep that covers it, clears its entry.
	due [numTasks]time.Time
	// rested is the end of the pause after the last sweep.
	rested time.Time
	// retry is the pause after the last sweep, or zero if that left nothing undone.
	retry time.Duration
}

// ask makes a task due, unless it is so sooner.
func (s *scheduler) ask(t task, now time.Time) {
	if t == taskJoins {
		now = now.Add(joinBatch)
	}
	if s.due[t].IsZero() || now.Before(s.due[t]) {
		s.due[t] = now
	}
}

// sweeping comes before each full sweep, which serves whoever has asked for one so far.
func (s *scheduler) sweeping() { s.due[taskSweep] = time.Time{} }

// swept follows each sweep. One that is not final is repeated.
func (s *scheduler) swept(final bool, c cadence, now time.Time) {
	// One that was asked for is due by now, and a partial sweep has not served it.
	if s.rested = now.Add(sweepGap); s.due[taskSweep].After(now) {
		s.due[taskSweep] = time.Time{}
	}
	if s.retry = min(max(2*s.retry, firstRetry), lastRetry); final {
		s.retry = 0
	} else {
		s.ask(taskSweep, now.Add(s.retry))
	}
	// A master's deadlines stand, so that sweeps in quick succession put nothing off.
	if s.role != master || c.watch != s.cadence.watch {
		s.due[taskWatch] = now.Add(c.watch)
	}
	if c.lightSweep != s.cadence.lightSweep {
		s.due[taskLightSweep] = after(now, c.lightSweep)
	}
	s.cadence = c
}

// isBackingOff reports whether a sweep waits to be repeated.
func (s *scheduler) isBackingOff() bool { return s.retry != 0 }

// next takes the task to do now. With noTask, it says when to come back. The watch always has a deadline.
func (s *scheduler) next(now time.Time) (task, time.Time) {
	chosen, wake := noTask, time.Time{}
	for t := range numTasks {
		at := s.due[t]
		// The fabric's changes are the master's business.
		if at.IsZero() || t == taskTraps && s.role == standby {
			continue
		}
		if at.Before(s.rested) {
			at = s.rested
		}
		switch {
		case at.After(now):
			if wake.IsZero() || at.Before(wake) {
				wake = at
			}
		case chosen == noTask || now.Sub(s.due[t]) > maxDelay && s.due[t].Before(s.due[chosen]):
			chosen = t
		}
	}
	if chosen != noTask {
		s.due[chosen] = time.Time{}
	}
	return chosen, wake
}

// done follows each task that next has given, before any sweep that it ends in.
func (s *scheduler) done(t task, now time.Time) {
	switch {
	case t == taskWatch:
		s.due[t] = after(now, s.cadence.watch)
	case t == taskLightSweep && s.due[t].IsZero():
		s.due[t] = after(now, s.cadence.lightSweep)
	default:
	}
}

func after(now time.Time, period time.Duration) time.Time {
	if period == 0 {
		return time.Time{}
	}
	return now.Add(period)
}
