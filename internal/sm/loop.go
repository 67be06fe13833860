package sm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"weft/internal/apply"
	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/dump"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/smp"
)

// onceAttempts is how many failed sweeps a manager that runs once puts up with.
const onceAttempts = 8

// loop is the state of the one goroutine that talks to the devices.
type loop struct {
	m      *Manager
	client *smp.Client
	writer *apply.Writer
	faults *fault.Log

	schedule scheduler
	election electionState
	// config is what the last sweep began with.
	config *config.Config
	// fabric is the last one seen, with whatever devices have confirmed since.
	fabric *fabric.InForce
	// snapshot is the last that was published, and published says that fabric is still so, but for its switches' tables.
	snapshot  *fabric.Snapshot
	published bool

	discovery discoveryState
	wanted    intents
	lids      lidMap
	copying   copying
	routing   routingState
	adaptive  adaptive
	registry  registryState
	vports    vportState
	counting  counting
	announced announced
}

func newLoop(m *Manager, client *smp.Client) *loop {
	return &loop{
		m: m, client: client, writer: apply.NewWriter(client), faults: fault.NewLog(m.Log), config: m.latest.Load(),
		lids:      lidMap{store: m.Store, reassign: m.Config.ReassignLIDs, saved: true, guests: plan.NewGuestHistory(nil)},
		announced: announced{state: ib.SMDiscovering, waiting: fabric.PortSet{}, dumps: dump.Worker{Log: m.Log}, vportsDump: dump.Worker{Log: m.Log}},
	}
}

func (l *loop) run(ctx context.Context) error {
	if l.m.Watching {
		return l.watchOnly(ctx)
	}
	if err := l.start(ctx); err != nil {
		return err
	}
	l.announceStart()
	defer l.faults.Flush()
	defer func() {
		l.registry.dumpDue = true
		l.dumpRegistry()
	}()
	defer l.announced.dumps.Stop(ctx)
	defer l.announced.vportsDump.Stop(ctx)
	for failures := 0; ; {
		report, err := l.sweep(ctx)
		if err != nil {
			return err
		}
		l.announce(&report)
		l.dumpView()
		if !report.isFinal() && (l.fabric == nil || !l.writer.Training(l.fabric.Fabric)) {
			failures++
		} else if report.isFinal() {
			failures = 0
		}
		if l.m.Once {
			if over, err := l.endOnce(ctx, &report, failures); over {
				return err
			}
		}
		l.schedule.swept(report.isFinal(), l.cadence(), time.Now())
		if report.Up && report.scope.IsEverything() && l.config.SweepOnTrap && l.cadence().lightSweep != 0 && discover.HasNewSwitch(l.fabric.Fabric) {
			l.schedule.ask(taskLightSweep, time.Now())
		}
		if err := l.workUntilSweep(ctx); err != nil {
			return err
		}
	}
}

// endOnce reports whether a manager that runs once has done what it can.
func (l *loop) endOnce(ctx context.Context, report *Report, failures int) (over bool, err error) {
	switch role := l.schedule.role; {
	case role == standby:
		return true, errors.New("another manager is master of this subnet, so nothing was configured")
	case role == unfit:
		return true, errors.New(l.discovery.planes.Refusal)
	case role == inactive:
		return true, errors.New("this manager is inactive, so nothing was configured")
	case report.isFinal() && l.isMaster() && l.vports.isBusy():
		return false, nil
	case report.OutOfLIDs:
		l.m.services.congestion.Settle(ctx)
		return true, errors.New("the subnet is up but for the ports that found no LID; the log names them")
	case report.Up:
		l.m.services.congestion.Settle(ctx)
		return true, nil
	default:
		return failures == onceAttempts, fmt.Errorf("the subnet did not come up in %d sweeps; the log says why", failures)
	}
}

// workUntilSweep does the scheduler's tasks until one of them calls for a sweep.
func (l *loop) workUntilSweep(ctx context.Context) error {
	l.m.requester.WaitForSlowAgents(l.isMaster())
	for {
		t, err := l.awaitTask(ctx)
		if err != nil {
			return err
		}
		sweep, err := l.perform(ctx, t)
		if l.schedule.done(t, time.Now()); sweep || err != nil {
			return err
		}
	}
}

// awaitTask tells the scheduler what other goroutines have asked for, and waits until it has a task.
func (l *loop) awaitTask(ctx context.Context) (task, error) {
	signals := [...]<-chan struct{}{
		taskSweep: l.m.pending.commanded, taskTraps: l.m.pending.wake, taskIntent: l.m.state.Changed, taskJoins: l.m.sa.Changed(),
		taskPeers: l.m.exchange.Changed, taskSight: l.m.observing.sighted(),
	}
	for {
		for t, signal := range signals {
			select {
			case <-signal:
				l.schedule.ask(task(t), time.Now())
			default:
			}
		}
		t, wake := l.schedule.next(time.Now())
		if t != noTask {
			l.m.pending.atWork.Store(true)
			return t, ctx.Err()
		}
		l.m.pending.atWork.Store(false)
		select {
		case <-ctx.Done():
			return noTask, ctx.Err()
		case <-l.m.Heartbeat.Asked():
		case <-time.After(time.Until(wake)):
		case <-signals[taskSweep]:
			t = taskSweep
		case <-signals[taskTraps]:
			t = taskTraps
		case <-signals[taskIntent]:
			t = taskIntent
		case <-signals[taskJoins]:
			t = taskJoins
		case <-signals[taskPeers]:
			t = taskPeers
		case <-signals[taskSight]:
			t = taskSight
		}
		if t != noTask {
			l.schedule.ask(t, time.Now())
		}
	}
}

// perform reports whether a sweep is to follow at once.
func (l *loop) perform(ctx context.Context, t task) (sweep bool, err error) {
	switch t {
	case taskTraps:
		sweep, err = l.followTraps(ctx)
		return sweep || err == nil && l.sweepVPorts(), err
	case taskIntent:
		return l.followIntent(), nil
	case taskJoins:
		sweep, err = l.followRegistry(ctx)
		return sweep && !l.schedule.isBackingOff(), err
	case taskPeers:
		return l.followPeers(ctx)
	case taskSight:
		l.followSight()
		return false, nil
	case taskWatch:
		l.faults.Tick()
		l.dumpRegistry()
		l.dumpView()
		return l.watch(ctx)
	case taskLightSweep:
		return l.lightSweep(ctx)
	default:
		return true, nil
	}
}

func (l *loop) isMaster() bool { return l.schedule.role == master }
