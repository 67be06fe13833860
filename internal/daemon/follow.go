package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"weft/internal/fault"
)

const (
	lookInterval = time.Second
	// A manager that fails is started again after firstRetry, then at doubling intervals. One that has run for lastRetry starts them anew.
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

var errGone = errors.New("the port has gone")

// follow starts a manager on each port that has a link and lacks one. A manager that loses its link waits for it, as it would alone.
func (d *daemon) follow(ctx context.Context) {
	listed, err := d.ListPorts()
	for _, local := range listed {
		if local.HasLink && !slices.ContainsFunc(d.ports, func(p *port) bool { return p.GUID == local.GUID }) {
			d.ports = append(d.ports, &port{Port: local, log: d.log.With("guid", local.GUID)})
		}
	}
	for _, p := range d.ports {
		at, wasListed := slices.IndexFunc(listed, func(local Port) bool { return local.GUID == p.GUID }), p.isListed
		if p.isListed = at >= 0; p.isListed {
			p.Port = listed[at]
		}
		switch {
		case p.stop != nil || p.isUnfit:
		case !p.isListed:
			d.showFailure(p, errGone)
		case !wasListed || !time.Now().Before(p.retryAt):
			d.launch(ctx, p, d.openerOf(p))
		}
	}
	d.showVacancy(err)
}

func (d *daemon) showVacancy(err error) {
	var faults fault.List
	if err != nil {
		faults.Add(fault.NoPort, "%v", err)
	} else if !slices.ContainsFunc(d.ports, func(p *port) bool { return !p.isUnfit }) {
		faults.Add(fault.NoPort, "no InfiniBand port that may have a manager has a link; waiting for one")
	}
	if d.faults.Update(faults); faults != nil {
		d.host.Roster.SetVacancy(faults[0].Text)
	}
}

// ended deals with the end of one manager among several.
func (d *daemon) ended(p *port, err error) {
	switch {
	case p.isDropped:
		d.forget(p)
	case errors.Is(err, ErrUnfit):
		p.isUnfit = true
		p.log.Info("passing over "+p.Name, "reason", err)
		d.host.Roster.Forget(p.GUID)
	case err != nil:
		if time.Since(p.began) > lastRetry {
			p.backoff, p.failure = 0, ""
		}
		p.backoff = min(max(2*p.backoff, firstRetry), lastRetry)
		p.retryAt = time.Now().Add(p.backoff)
		d.showFailure(p, err)
	}
}

func (d *daemon) showFailure(p *port, err error) {
	d.host.Roster.Fail(p.GUID, p.Name, err)
	if err.Error() != p.failure {
		p.failure = err.Error()
		p.log.Error(p.Name+" has no manager, and will be tried again: "+p.failure, fault.PortFailed.Attr())
	}
}

// review is a reload's part in following: ports that are gone or have no link are forgotten, and others that failed are tried at once.
func (d *daemon) review(ctx context.Context) {
	if d.ListPorts == nil {
		return
	}
	for _, p := range d.ports {
		p.retryAt, p.backoff = time.Time{}, 0
	}
	d.follow(ctx)
	for _, p := range slices.Clone(d.ports) {
		switch {
		case p.isListed && p.HasLink:
		case p.stop != nil:
			p.isDropped = true
			p.stop()
		default:
			d.forget(p)
		}
	}
}

func (d *daemon) forget(p *port) {
	p.log.Info("no longer managing " + p.Name + ", until it has a link again")
	d.ports = slices.DeleteFunc(d.ports, func(other *port) bool { return other == p })
	d.host.Roster.Forget(p.GUID)
}
