package sm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"weft/internal/apply"
	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/health"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/smp"
)

const (
	// watchInterval is how often a master looks at its own port, and at the other managers.
	watchInterval = time.Second
	// overdueWatch is how long sweeps may put that off.
	overdueWatch = 5 * time.Second
	// idlePollInterval stands in for the sweep interval, when that is off, while a device is silent.
	idlePollInterval = 10 * time.Second
	// A sweep that left work undone is repeated after a pause that doubles between these.
	firstRetry, lastRetry = 50 * time.Millisecond, 10 * time.Second
	// sweepGap is the least pause between sweeps, in which a burst of traps becomes one.
	sweepGap = 10 * time.Millisecond
	// joinBatch is how long joins are gathered before the first of them is written.
	joinBatch = 2 * time.Millisecond
	// onceAttempts is how many failed sweeps a manager that runs once puts up with.
	onceAttempts = 8
)

// loop is the state of the one goroutine that talks to the devices.
type loop struct {
	*Manager
	client *smp.Client
	writer *apply.Writer
	faults *fault.Log
	role
	// config is what the last sweep began with.
	config *config.Config

	// fabric is the last one seen, with whatever devices have confirmed since.
	fabric *fabric.Fabric
	// doubts are the faults of the last discovery.
	doubts map[fault.Fault]bool
	// unacknowledged says that the last discovery left a PortStateChange set.
	unacknowledged bool
	// published says that the SA's view was taken of fabric.
	published bool

	book plan.Book
	// bookSaved is false while the store is behind the book.
	bookSaved bool
	// bookUnread is why the stored book could not be loaded, or nil.
	bookUnread error
	// lostRegistrations says that those to be restored were damaged, so hosts must register again whatever is configured.
	lostRegistrations bool
	// reassign is true until LIDs have been given out anew, if that was asked for.
	reassign bool
	// look is what has been asked since the last sweep, or nil. If it suffices, the next asks only about new links.
	look         *discover.Look
	lookSuffices bool
	counting
	intents
	adaptive adaptive
	planes   discover.Planes
	// routes is the last plan of this term, or nil. reviewDue says that it has not been reviewed.
	routes *plan.Routes
	// paths are the lanes and service levels of those routes.
	paths     *plan.Paths
	reviewDue bool
	// multicast is nil while there are no routes to hang trees on.
	multicast *plan.Multicast
	aliasState
	// dumpDue says that registrations may have changed since they were stored.
	dumpDue, dumpFailed bool
	dumps               dumper
	// up is whether the last sweep left the subnet up.
	up bool
	announced
	polls   int
	watched time.Time
	// serving counts the calls of Sweep that the last full one has served.
	serving uint64
	// dropped gathers the next Status's.
	dropped []health.Port
	// yields counts the turns in a row that news has cut short.
	yields int
}

func newLoop(m *Manager, client *smp.Client) *loop {
	return &loop{
		Manager: m, client: client, writer: apply.NewWriter(client), faults: fault.NewLog(m.Log),
		config: m.latest.Load(), reassign: m.Config.ReassignLIDs, bookSaved: true, watched: time.Now(),
		announced: announced{state: ib.SMDiscovering},
	}
}

func (l *loop) run(ctx context.Context) error {
	if err := l.start(ctx); err != nil {
		return err
	}
	l.announceStart()
	defer l.faults.Flush()
	defer func() {
		l.dumpDue = true
		l.dumpRegistry()
	}()
	defer l.dumps.stop(ctx)
	failures, retry := 0, firstRetry
	for {
		report, err := l.sweep(ctx)
		if err != nil {
			return err
		}
		l.publishApplied(&report)
		l.announce(&report)
		l.dumpRoutes(&report.Routes)
		pause := time.Duration(0)
		switch {
		case report.Up && l.Once:
			l.congestion.Settle(ctx)
			return nil
		case l.follows() && l.Once:
			return errors.New("another manager is master of this subnet, so nothing was configured")
		case l.machine.IsUnfit() && l.Once:
			return errors.New(l.planes.Refusal)
		case l.machine.State() == ib.SMNotActive && l.Once:
			return errors.New("this manager is inactive, so nothing was configured")
		case report.OutOfLIDs && l.Once:
			l.congestion.Settle(ctx)
			return errors.New("the subnet is up but for the ports that found no LID; the log names them")
		case report.isFinal():
			failures, retry = 0, firstRetry
		default:
			if l.fabric == nil || !l.writer.Training(l.fabric) {
				failures++
			}
			if l.Once && failures == onceAttempts {
				return fmt.Errorf("the subnet did not come up in %d sweeps; the log says why", failures)
			}
			pause, retry = retry, min(2*retry, lastRetry)
		}
		if err := l.await(ctx, pause); err != nil {
			return err
		}
	}
}
