package sm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"weft/internal/dump"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/logging"
	"weft/internal/plan"
	"weft/internal/sm/failover"
	"weft/internal/smp"
	"weft/internal/watch"
)

// Report is the outcome of one sweep, and of the repair that came before it.
type Report struct {
	// Up says that every reachable port is Active and routed.
	Up bool
	// OutOfLIDs says that it would be up but for the ports that found no LID, which no further sweep can help.
	OutOfLIDs bool
	// Waiting says that there is nothing to do until the link comes up or the master goes.
	Waiting bool
	Faults  fault.List
	// WaitingLinks counts the Active links whose next training will change their MTU or VLs.
	WaitingLinks int
	// VPortsPending says that more sweeps follow, for vports or to switch virtualization over.
	VPortsPending bool
	// Routes is the zero value if there was nothing to route.
	Routes   plan.Routes
	Requests smp.Counts
	Took     time.Duration
	// RepairedIn is how long after the first Get the broken routes were written, or zero.
	RepairedIn time.Duration

	// scope is what the sweep planned and applied.
	scope fabric.Scope
	// partial says that what it observed was less than everything, and rediscovered that it asked every device.
	partial, rediscovered bool
	// rerouted says that it planned the routes and every tree.
	rerouted bool
}

// isFinal reports whether the next sweep can wait for something to change.
func (r *Report) isFinal() bool { return r.Up || r.OutOfLIDs || r.Waiting }

// counting gathers a Report's figures.
type counting struct {
	began  time.Time
	before smp.Counts
	// origin is the furthest that the routes have come from those of the last report.
	origin     plan.Origin
	repairedIn time.Duration
}

// beginCounting does nothing if counting has begun.
func (l *loop) beginCounting() {
	if l.counting.began.IsZero() {
		l.counting.began, l.counting.before = time.Now(), l.client.Counts()
	}
}

func (l *loop) endCounting(report *Report) {
	report.Took, report.Requests, report.RepairedIn = time.Since(l.counting.began), l.client.Counts().Since(l.counting.before), l.counting.repairedIn
	if report.Routes.Graph != nil {
		report.Routes.Origin = l.counting.origin
	}
	l.counting = counting{}
}

// announced is what the log, the status and the dump files last said of this manager.
type announced struct {
	// up is whether the last sweep left the subnet up.
	up bool
	// serving counts the calls of Sweep that the last full one has served.
	serving uint64
	// waiting has one end of each Active link whose next training will change its MTU or VLs.
	waiting fabric.PortSet
	// dropped gathers the next Status's.
	dropped []ib.NodePort
	// sight is the observer's last, or nil.
	sight *watch.Sight
	state ib.SMState
	// upInState says that the subnet has been called up since.
	upInState         bool
	dumps, vportsDump dump.Worker
}

func (l *loop) announceStart() {
	if l.m.OnStart != nil {
		l.m.OnStart()
	}
}

// announceState uses the words that sites' scripts look for.
func (l *loop) announceState() {
	if state := l.m.machine.State(); state != l.announced.state {
		l.announced.state, l.announced.upInState = state, false
		l.m.Log.InfoContext(logging.Milestone(), "Entering "+strings.ToUpper(strings.ReplaceAll(state.String(), " ", ""))+" state")
	}
}

// isOutside reports whether a sweep has not looked at what a fault is about.
func (l *loop) isOutside(report *Report, f fault.Fault) bool {
	switch {
	case failover.IsAlarm(f):
		return false
	case f.Code == fault.AddressingKept && report.partial:
		return true
	case report.scope.IsEverything():
		return false
	case f.At != ib.NodePort{}:
		id := l.fabric.FindPort(f.At.Node, f.At.Port)
		return id != fabric.NoPort && !report.scope.Has(id)
	default:
		return !report.rerouted && (f.Code == fault.MLIDsExhausted || f.Code == fault.MulticastLoop)
	}
}

// announce logs what is new. A sweep that finds all well and changes nothing logs nothing.
func (l *loop) announce(report *Report) {
	l.announceState()
	wasUp := l.announced.up
	l.announced.up = report.Up
	l.offerCopy(report)
	// A sweep may have changed what the peers are owed.
	l.m.exchange.Wake()
	l.copying.alarms = l.copyAlarms()
	l.m.observing.Want(l.schedule.role == standby)
	var observed fault.List
	if l.announced.sight = l.m.observing.Sight(); l.announced.sight != nil {
		observed = l.announced.sight.Faults
	}
	l.faults.UpdateSome(slices.Concat(report.Faults, l.copying.alarms, observed), func(f fault.Fault) bool { return l.isOutside(report, f) })
	l.m.Log.Debug("swept", "up", report.Up, "faults", len(report.Faults),
		"gets", report.Requests.Gets, "sets", report.Requests.Sets, "took", report.Took.Round(time.Millisecond))
	if report.Up && (!wasUp || report.Requests.Sets > 0) {
		view := l.m.sa.View()
		log := l.m.Log
		if report.RepairedIn > 0 {
			log = log.With("mended_in", report.RepairedIn.Round(100*time.Microsecond))
		}
		ctx := context.Background()
		if !l.announced.upInState {
			ctx, l.announced.upInState = logging.Milestone(), true
		}
		log.InfoContext(ctx, "SUBNET UP",
			"switches", len(view.Switches), "endpoints", len(view.Ends)-len(view.Switches), "routes", cmp.Or(string(report.Routes.Origin), "none"),
			"gets", report.Requests.Gets, "sets", report.Requests.Sets, "took", report.Took.Round(time.Millisecond))
	}
	l.postStatus(report, time.Now())
	l.m.services.perf.Notify()
	l.m.services.congestion.Notify()
	if l.m.OnSweep != nil {
		told := *report
		told.VPortsPending = l.vports.isBusy()
		l.m.OnSweep(told)
	}
}
