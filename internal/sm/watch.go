package sm

import (
	"context"
	"time"

	"weft/internal/discover"
	"weft/internal/ib"
)

const (
	// watchInterval is how often a master looks at its own port, and at the other managers.
	watchInterval = time.Second
	// idleSweepInterval stands in for the sweep interval, when that is off, while a device is silent.
	idleSweepInterval = 10 * time.Second
	// maxCutShort is how many light sweeps may give way to traps that have come, before one has to reach every switch or end in a full sweep.
	maxCutShort = 3
)

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *loop) cadence() cadence {
	switch {
	case l.schedule.role == standby:
		return cadence{watch: l.config.Election.Interval()}
	case l.fabric == nil:
		return cadence{watch: watchInterval}
	case l.config.SweepInterval == 0 && len(l.fabric.Unanswered) > 0:
		return cadence{watchInterval, idleSweepInterval}
	default:
		return cadence{watchInterval, l.config.SweepInterval}
	}
}

// lightSweep reports whether a sweep is due. A flag mostly means that a trap is on its way, so it counts as one.
// Another light sweep then follows at once, and if that finds more whose traps have not come either, they are being lost, and the sweep is a full one.
func (l *loop) lightSweep(ctx context.Context) (due bool, err error) {
	d := &l.discovery
	d.lightSweeps++
	flagged, other, err := discover.LightSweep(ctx, l.client, l.fabric.Fabric, d.lightSweeps)
	again := d.wasFlagged
	if len(flagged) > 0 && !other && err == nil && d.cutShort < maxCutShort && l.m.pending.hasLinks(flagged) {
		// Hosts come and go all day on a large fabric. What this light sweep did not get to is left to the next.
		d.wasFlagged, d.cutShort = false, d.cutShort+1
		return false, nil
	}
	if d.wasFlagged = false; other || err != nil || l.config.AlwaysSweepFully || len(flagged) > 0 && (again || !l.config.SweepOnTrap) {
		d.cutShort = 0
		return true, err
	}
	if len(flagged) > 0 {
		d.wasFlagged = true
		l.schedule.ask(taskLightSweep, time.Now())
		return l.followLinks(ctx, flagged, nil, false)
	}
	d.cutShort = 0
	if due, err = l.watchPeers(ctx, true); due || err != nil || !l.lids.saved && l.lids.save() == nil {
		return true, err
	}
	err = l.lightSweepVPorts(ctx)
	return err == nil && l.sweepVPorts(), err
}

func (l *loop) watch(ctx context.Context) (due bool, err error) {
	switch role := l.schedule.role; {
	case role == standby:
		newKeys := l.adoptKeys()
		due, err = l.watchMaster(ctx)
		return due || newKeys || l.m.latest.Load() != l.config, err
	case role == unfit:
		return time.Since(l.election.elected) >= planesInterval, nil
	case l.m.machine.State() == ib.SMNotActive:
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
	due, err = discover.LocalChanged(ctx, l.client, l.fabric.Fabric)
	return due || err == nil && l.sweepVPorts(), err
}
