package dryrun

import (
	"context"
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/sm"
	"weft/internal/transport"
)

// maxSweeps is how many a takeover of the copy gets. Nothing changes there by itself, so more would not help.
const maxSweeps = 6

// rehearse runs the manager on the copy until the subnet is up and a sweep finds nothing to write, or that is not going to happen.
func (r *run) rehearse(ctx context.Context) error {
	r.elect()
	port, err := r.copy.Attach(r.localID, r.local.Port, transport.Manager)
	if err != nil {
		return err
	}
	// Silence then costs no time.
	port.ReportUndelivered(true)
	life, stop := context.WithCancel(ctx)
	defer stop()
	t := &takeover{run: r, stop: stop}
	options := r.state.options
	options.Port, options.OnSweep = port, t.swept
	options.OnStart = func() {
		if r.log.has(fault.LockedPort) {
			t.end(Refuses, "its own port answers to no M_Key that it knows, and it would wait for one")
		}
	}
	t.manager = sm.New(options)
	if err := t.manager.Run(life); err != nil {
		t.end(Refuses, r.state.realPaths(err.Error()))
	}
	return ctx.Err()
}

// takeover belongs to the manager's loop while that runs.
type takeover struct {
	*run
	manager             *sm.Manager
	stop                func()
	sweeps, vportSweeps int
}

func (t *takeover) end(outcome Outcome, reason string) {
	t.report.Outcome, t.report.Reason = outcome, reason
	t.stop()
}

func (t *takeover) swept(sweep sm.Report) {
	// Those for vports take some ports at a time, and each port only a few times.
	awaitsVPorts := sweep.VPortsPending && (sweep.Up || sweep.OutOfLIDs) && t.vportSweeps < maxSweeps*t.report.Endpoints
	if awaitsVPorts {
		t.vportSweeps++
	} else {
		t.sweeps++
	}
	t.report.Sets += sweep.Requests.Sets
	t.report.WaitingLinks = sweep.WaitingLinks
	if sweep.Routes.Graph != nil {
		t.report.Routes.Engine = sweep.Routes.Engine
		t.lanes = sweep.Routes.VLs
	}
	isLast, done := t.sweeps >= maxSweeps, sweep.Up || sweep.OutOfLIDs
	switch blocker := firstBlocker(sweep.Faults); {
	case awaitsVPorts:
	case blocker.Code == fault.OtherMaster && t.Once:
		t.stoodBy()
		t.end(Refuses, "another manager is master, and with --once weft waits for no handover; --alone shows what it does once that one is stopped")
	case blocker.Code == fault.OtherMaster && !isLast:
		// A handover and a master's death both find weft as a standby, which keeps the ports' LIDs.
		t.stoodBy()
		t.copy.DismissManagers()
		t.manager.SetPriority(t.Config.Priority)
	case done && sweep.Requests.Sets > 0 && !isLast:
		t.manager.RequestSweep()
	case sweep.Up:
		t.end(Up, "")
	case sweep.Waiting || isLast && (blocker.Code == fault.UnsoundRoutes || t.report.Sets == 0):
		t.end(Refuses, t.state.realPaths(blocker.Text))
	case done || isLast:
		t.end(Incomplete, t.state.realPaths(blocker.Text))
	}
}

func firstBlocker(faults fault.List) fault.Fault {
	if i := slices.IndexFunc(faults, func(f fault.Fault) bool { return f.Code == fault.UnsoundRoutes }); i >= 0 {
		return faults[i]
	}
	if i := slices.IndexFunc(faults, func(f fault.Fault) bool { return f.Code.Blocks() }); i >= 0 {
		return faults[i]
	}
	return fault.Fault{Text: fmt.Sprintf("the subnet is not up after %d sweeps", maxSweeps)}
}
