package daemon

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/proc"
)

// attend follows the ports, obeys signals and keeps systemd's status line true, until ctx ends or the only manager does.
func (d *daemon) attend(ctx context.Context) error {
	defer d.stop(ctx)
	defer proc.NotifyStopping()
	var look <-chan time.Time
	if d.ListPorts != nil {
		look = time.Tick(lookInterval)
		d.follow(ctx)
	}
	// signals is nil until each of the first ports has a manager, or has failed.
	var signals <-chan os.Signal
	for shown, wasUp := "", false; ; {
		if !wasUp && slices.ContainsFunc(d.ports, (*port).isUpAndLarge) {
			setGCPercent(gcPercentWhenUp)
			wasUp = true
		}
		if signals == nil && !slices.ContainsFunc(d.ports, (*port).isStarting) {
			signals = d.signals
			announceReady()
		}
		if line := d.statusLine(); signals != nil && line != shown {
			proc.NotifyStatus(line)
			shown = line
		}
		select {
		case <-ctx.Done():
			return nil
		case <-d.changed:
		case <-look:
			d.follow(ctx)
		case <-d.reloaded:
			d.review(ctx)
		case received := <-signals:
			d.obey(ctx, received)
		case r := <-d.reports:
			switch r.note(); {
			case r.manager != nil && r.port.missedReload:
				d.reload(r.port)
			case r.manager != nil:
			case d.ListPorts == nil:
				return r.err
			default:
				d.ended(r.port, r.err)
			}
		}
	}
}

func (r report) note() {
	if r.port.manager = r.manager; r.manager == nil {
		r.port.stop, r.port.missedReload = nil, false
	}
}

func (p *port) isStarting() bool { return p.stop != nil && p.manager == nil }

func (p *port) isUpAndLarge() bool {
	if p.manager == nil {
		return false
	}
	status := p.manager.Status()
	return status.Up && len(status.Seen.Ends) >= largeSubnet
}

func announceReady() {
	proc.NotifyReady()
	if proc.IsDetached() {
		proc.ReleaseParent()
	}
}

func (d *daemon) obey(ctx context.Context, received os.Signal) {
	switch received {
	case syscall.SIGHUP:
		proc.NotifyReload(func() {
			for _, p := range d.ports {
				d.reload(p)
			}
			d.review(ctx)
		})
	case syscall.SIGCONT:
		// Traps may have been lost while the process stood still.
		for _, p := range d.ports {
			if p.manager != nil {
				p.manager.RequestSweep()
			}
		}
	default:
		if err := d.out.Reopen(); err != nil {
			d.log.Error("cannot reopen the log: "+err.Error(), fault.LogFile.Attr())
		}
	}
}

func (d *daemon) reload(p *port) {
	if p.missedReload = p.isStarting(); p.manager != nil {
		p.manager.Reload(func() (config.Config, fault.List, error) { return d.Load(p.GUID) })
	}
}
