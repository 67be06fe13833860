package operate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/sm"
	"weft/internal/subnet"
)

// dryRuns take turns, as each may route the whole fabric. No partition has this key.
var dryRuns = entry{key: ib.DefaultPKey}

// DryRun implements api.Backend.
func (b *Backend) DryRun(ctx context.Context, asked api.Change) (api.Preview, error) {
	given := []bool{asked.Reload, asked.Drain != nil, asked.Undrain != "", asked.Port != nil, asked.Partition != nil}
	if len(slices.DeleteFunc(given, func(is bool) bool { return !is })) != 1 {
		return api.Preview{}, api.Errorf(api.Invalid, "expected just one of reload, drain, undrain, port and partition")
	}
	release, err := b.turns.take(ctx, []entry{dryRuns})
	if err != nil {
		return api.Preview{}, err
	}
	defer release()
	if asked.Reload {
		return b.tryReload()
	}
	c, err := b.changeOf(&asked)
	if err != nil {
		return api.Preview{}, err
	}
	return b.try(&c)
}

// changeOf is the very change that the real request makes, so that both meet the same refusals.
func (b *Backend) changeOf(asked *api.Change) (change, error) {
	switch {
	case asked.Drain != nil:
		return b.drainChange(asked.Drain.Name, asked.Drain.Reason, new(api.Drain))
	case asked.Partition != nil:
		c, _, err := b.partitionChange(asked.Partition)
		return c, err
	case asked.Port != nil:
		c, err := b.portChange(*asked.Port)
		if err != nil {
			return change{}, err
		}
		return c.change, nil
	default:
		return b.undrainChange(asked.Undrain, new(api.Drain))
	}
}

func (b *Backend) try(c *change) (api.Preview, error) {
	if err := b.mayChange(); err != nil {
		return api.Preview{}, err
	}
	before, err := b.applied()
	if err == nil {
		err = b.Manager.CheckChange()
	}
	if err != nil {
		return api.Preview{}, b.explain(err)
	}
	next, err := c.edit(b.Manager.Intent())
	if err != nil {
		return api.Preview{}, b.explain(err)
	}
	trial := sm.TrialOf(before, b.Manager.Settings(), next)
	if trial.Reset = c.reset; c.enables != nil {
		place := placeOfEnd(c.enables.near)
		was := before.Intent.Disabled[place]
		if c.enables.far != nil {
			was.Peer = placeOfEnd(*c.enables.far)
		}
		trial.Enabled = map[intent.Place]intent.Disabled{place: was}
	}
	after, faults, err := before.Try(&trial)
	if err == nil {
		err = c.inForce(after)
	}
	if err != nil {
		return api.Preview{}, api.Errorf(api.Unavailable, "the change could not be put in force: %s", ib.Printable(err.Error()))
	}
	preview := b.compare(before, after, &trial, faults)
	if c.enables != nil {
		note := "Too little is known of the other end, so what a link there would change is left out"
		if _, linked := after.PeerOf(ib.NodePort(placeOfEnd(c.enables.near))); linked && c.enables.far != nil {
			preview.Links = append(preview.Links, api.LinkPreview{A: c.enables.near, B: *c.enables.far, Change: "gained"})
			note = "The link is taken to lead where it did, and to train as its neighbours have"
		}
		preview.Notes = append(preview.Notes, note)
	}
	if c.notes != nil {
		preview.Notes = append(preview.Notes, c.notes()...)
	}
	return preview, nil
}

func (b *Backend) tryReload() (api.Preview, error) {
	if b.Load == nil {
		return api.Preview{}, errNoConfiguration
	}
	next, warnings, err := b.Manager.CheckReload(b.Load)
	if err != nil {
		return api.Preview{}, refuseReload(err)
	}
	preview := emptyPreview()
	switch before, err := b.applied(); {
	case err != nil && b.Manager.State() == ib.SMMaster:
		return preview, err
	case err != nil:
		preview.Notes = append(preview.Notes, "This manager is not the master, so its reload writes nothing to the fabric")
	case before.Guessed:
		return preview, b.notKnown()
	default:
		trial := sm.TrialOf(before, next, before.Intent)
		after, faults, err := before.Try(&trial)
		if err != nil {
			return preview, fmt.Errorf("cannot plan the reload: %w", err)
		}
		preview = b.compare(before, after, &trial, faults)
		if note := b.noteOnVirtualMode(before, next.Virtual.Mode); note != "" {
			preview.Notes = append(preview.Notes, note)
		}
		preview.Notes = append(preview.Notes, "Only keys, partitions and routes are compared, and not the ports' other settings or the QoS tables")
	}
	preview.Warnings = append(alarmsOf(warnings), preview.Warnings...)
	return preview, nil
}

func emptyPreview() api.Preview {
	return api.Preview{Links: []api.LinkPreview{}, Keys: []api.KeyPreview{}, Partitions: []api.PartitionPreview{}, Warnings: []api.Alarm{}, Notes: []string{}}
}

func alarmsOf(faults fault.List) []api.Alarm {
	alarms := []api.Alarm{}
	for _, f := range faults {
		if isAlarm(f.Code) {
			alarms = append(alarms, alarmOf(f, time.Now()))
		}
	}
	return alarms
}

func (b *Backend) compare(before, after *subnet.View, trial *subnet.Trial, faults fault.List) api.Preview {
	standing := map[fault.Key]bool{}
	for _, alarm := range b.Manager.Status().Alarms {
		standing[alarm.Key()] = true
	}
	c := comparison{before: before, after: after, trial: trial, names: b.names(), Preview: emptyPreview()}
	c.Warnings = alarmsOf(slices.DeleteFunc(faults, func(f fault.Fault) bool { return standing[f.Key()] }))
	c.links()
	c.keys()
	c.partitions()
	c.routes()
	return c.Preview
}
