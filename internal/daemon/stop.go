package daemon

import (
	"context"
	"slices"

	"weft/internal/ib"
	"weft/internal/sm"
)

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
func retire(_ context.Context, _ *sm.Manager, stop context.CancelFunc) {
	stop()
}
