package sm

import (
	"context"
	"time"

	"weft/internal/discover"
	"weft/internal/ib"
)

// await returns when a sweep is due: after pause, unless that is zero, on
// request, or when a look at the fabric shows a change.
func (l *loop) await(ctx context.Context, pause time.Duration) error {
	if err := sleep(ctx, sweepGap); err != nil {
		return err
	}
	var retry, poll <-chan time.Time
	if pause > 0 {
		retry = time.After(pause)
	}
	wake, interval := l.wake, watchInterval
	if l.follows() {
		// The fabric's changes are the master's business.
		wake, interval = nil, l.config.Election.Interval()
	} else if l.fabric != nil {
		poll = time.Tick(l.pollInterval())
	}
	// Sweeps in quick succession must not put the watch off for ever.
	watch := time.NewTimer(interval)
	defer watch.Stop()
	if !l.follows() && time.Since(l.watched) > overdueWatch {
		watch.Reset(0)
		wake = nil
	}
	l.requester.BePatient(l.leading)
	for {
		var due bool
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
			due, err = l.followNews(ctx)
		case <-l.commanded:
			return nil
		case <-l.Pulse.Asked():
		case <-l.keeper.changed:
			due, err = l.followIntent(ctx)
		case <-retry:
			return nil
		case <-l.sa.Changed():
			if err = sleep(ctx, joinBatch); err == nil {
				due, err = l.followRegistry(ctx)
				// Joins must not hurry a sweep that is backing off.
				due = due && retry == nil
			}
		case <-watch.C:
			if l.watched = time.Now(); !l.follows() {
				wake = l.wake
			}
			watch.Reset(interval)
			l.faults.Tick()
			l.dumpRegistry()
			l.dumpView()
			due, err = l.watch(ctx)
		case <-poll:
			due, err = l.poll(ctx)
		}
		if due || err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pollInterval is zero for never.
func (l *loop) pollInterval() time.Duration {
	if l.config.SweepInterval == 0 && len(l.fabric.Unanswered) > 0 {
		return idlePollInterval
	}
	return l.config.SweepInterval
}

func (l *loop) poll(ctx context.Context) (due bool, err error) {
	l.polls++
	if due, err = discover.Poll(ctx, l.client, l.fabric, l.polls); due || err != nil || l.config.AlwaysSweepFully {
		return true, err
	}
	due, err = l.watchPeers(ctx, true)
	return due || !l.bookSaved && l.saveBook() == nil, err
}

func (l *loop) watch(ctx context.Context) (due bool, err error) {
	switch {
	case l.follows():
		newKeys := l.adoptKeys()
		due, err = l.watchMaster(ctx)
		return due || newKeys || l.latest.Load() != l.config, err
	case l.machine.IsUnfit():
		return time.Since(l.elected) >= planesInterval, nil
	case l.machine.State() == ib.SMNotActive:
		return false, nil
	case l.fabric == nil:
		return true, nil
	}
	if due, err = l.renewLeases(ctx); due || err != nil || l.healthChanged() {
		return true, err
	}
	if due, err = l.watchPeers(ctx, false); due || err != nil {
		return due, err
	}
	return discover.LocalChanged(ctx, l.client, l.fabric)
}
