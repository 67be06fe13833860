package daemon

import (
	"context"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/sm"
)

// retirePatience bounds a handover before a stop. It is well within systemd's 90 s.
const retirePatience = 40 * time.Second

// stop ends the standbys before the masters, so that no subnet is handed to a manager that is about to end too.
func (d *daemon) stop(ctx context.Context) {
	isMaster := func(p *port) bool { return p.manager != nil && p.manager.State() == ib.SMMaster }
	d.stopEach(ctx, slices.DeleteFunc(slices.Clone(d.ports), isMaster))
	d.stopEach(ctx, d.ports)
}

func (d *daemon) stopEach(ctx context.Context, ports []*port) {
	isRunning := func(p *port) bool { return p.stop != nil }
	for _, p := range ports {
		if isRunning(p) {
			go retire(context.WithoutCancel(ctx), p.manager, p.stop)
		}
	}
	for slices.ContainsFunc(ports, isRunning) {
		(<-d.reports).note()
	}
}

// retire is the last that is done with a manager on SIGTERM or SIGINT, while it still runs. It is nil if it has not started.
func retire(ctx context.Context, manager *sm.Manager, stop context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, retirePatience)
	defer cancel()
	if manager != nil && !manager.Watching {
		manager.Retire(ctx)
	}
	stop()
}
