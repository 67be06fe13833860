package sm

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/sm/election"
	"weft/internal/subnet"
	"weft/internal/watch"
)

// Status is the manager as a sweep left it. It never changes.
type Status struct {
	Report
	// Ended is zero before the first sweep.
	Ended time.Time
	// Repeats says that the Status before had the same sweep.
	Repeats bool
	// View is nil unless this manager is the master.
	View *sa.View
	// Applied is the same, but nil unless this sweep got as far as to publish it.
	Applied *subnet.View
	// Seen is View, or else what a watcher or a standby has observed. Look is its last reading of everything.
	Seen *sa.View
	Look watch.Look
	// Managers starts with this one, unless it is a watcher, once it has seen its own port. Reason says why the master won, if there are others.
	Managers []Peer
	Reason   string
	Alarms   []fault.Standing
	// Changes are those of links and nodes since the Status before.
	Changes []subnet.Event

	// served counts the calls of Sweep that have had theirs.
	served uint64
	// edition is that of the stored state which Applied goes by.
	edition uint64
	// next is closed when there is a newer Status.
	next chan struct{}
}

// Superseded is closed when there is a newer Status.
func (s *Status) Superseded() <-chan struct{} { return s.next }

// Peer is a manager, and the port that it runs on.
type Peer struct {
	Node   fabric.Node
	Port   ib.PortNum
	Info   mad.SMInfo
	Silent bool
	IsSelf bool
}

// statusBoard is written by the loop.
type statusBoard struct {
	latest atomic.Pointer[Status]
	// asked counts the calls of Sweep.
	asked atomic.Uint64
	// mu guards watchers and listeners, and is held while they are called.
	mu        sync.Mutex
	watchers  []func(*Status)
	listeners []func(subnet.Event)
	// history is guarded by mu too. historyVersion is the last that was offered.
	history        History
	historyVersion atomic.Uint64
}

// Status is the latest.
func (m *Manager) Status() *Status { return m.board.latest.Load() }

// State is the manager's part in the election at this moment.
func (m *Manager) State() ib.SMState { return m.machine.State() }

// Listen calls listener, on any goroutine, with each event that comes from no sweep.
func (m *Manager) Listen(listener func(subnet.Event)) {
	m.board.mu.Lock()
	defer m.board.mu.Unlock()
	m.board.listeners = append(m.board.listeners, listener)
}

func (m *Manager) post(event subnet.Event) {
	m.board.mu.Lock()
	defer m.board.mu.Unlock()
	for _, listener := range m.board.listeners {
		listener(event)
	}
}

// Settings is the last good configuration.
func (m *Manager) Settings() *config.Config { return m.latest.Load() }

// SA is the subnet administrator.
func (m *Manager) SA() *sa.Server { return m.sa }

// Watch calls watcher with the latest Status, and then on the loop's goroutine with each new one, before anyone else sees it.
func (m *Manager) Watch(watcher func(*Status)) {
	m.board.mu.Lock()
	defer m.board.mu.Unlock()
	m.board.watchers = append(m.board.watchers, watcher)
	watcher(m.Status())
}

// Sweep waits for a full sweep that begins after the call, or until this manager is not the master. With reroute, the routes are made anew.
func (m *Manager) Sweep(ctx context.Context, reroute bool) (*Status, error) {
	if reroute {
		m.reviewer.spent.Store(true)
	}
	if m.Watching {
		return m.Look(ctx)
	}
	ticket := m.board.asked.Add(1)
	m.RequestSweep()
	return m.awaitStatus(ctx, func(status *Status) bool {
		return status.served >= ticket || status.View == nil && !status.Ended.IsZero()
	})
}

func (m *Manager) awaitStatus(ctx context.Context, isWanted func(*Status) bool) (*Status, error) {
	for {
		status := m.Status()
		if isWanted(status) {
			return status, nil
		}
		select {
		case <-status.next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// SetPriority lasts until the next reload.
func (m *Manager) SetPriority(priority uint8) {
	defer m.requestElection()
	m.reloading.Lock()
	defer m.reloading.Unlock()
	next := *m.latest.Load()
	next.Priority = priority
	m.latest.Store(&next)
	m.Log.Info("changed the priority until the next reload", "priority", priority)
}

// AwaitElection waits until the best of the managers that trust each other is the master, and this one's status says so.
// After a handover to another weft, it also waits until that has told the ports.
func (m *Manager) AwaitElection(ctx context.Context) error {
	if _, err := m.awaitStatus(ctx, m.isElected); err != nil {
		return err
	}
	if successor := m.retiring.successor.Load(); successor != nil {
		m.awaitTold(ctx, *successor)
	}
	return ctx.Err()
}

func (m *Manager) isElected(status *Status) bool {
	// A manager without a link, or an inactive one, has no election to wait for.
	if len(status.Managers) == 0 || status.Waiting && len(status.Managers) == 1 {
		return !status.Ended.IsZero()
	}
	best := &status.Managers[0].Info
	for i := range status.Managers[1:] {
		p := &status.Managers[1+i]
		_, trusted := m.exchange.State(p.Info.GUID)
		if trusted && !p.Silent && p.Info.State != ib.SMNotActive && election.Outranks(&p.Info, best) {
			best = &p.Info
		} else if !trusted && p.Info.State == ib.SMMaster && status.Waiting {
			return true
		}
	}
	// A handover makes this manager the master at once, while its last sweep is still a standby's.
	if best == &status.Managers[0].Info && status.Waiting {
		return false
	}
	return status.Managers[0].Info.Priority == m.latest.Load().Priority && best.State == ib.SMMaster
}

// repostStatus is for a change between sweeps.
func (l *loop) repostStatus() {
	last := l.m.Status()
	l.postStatus(&last.Report, last.Ended)
}

// postStatus is called after each sweep.
func (l *loop) postStatus(report *Report, ended time.Time) {
	status := &Status{
		Report: *report, Ended: ended, Repeats: report == &l.m.Status().Report, View: l.m.sa.View(), Reason: l.election.electedFor, Alarms: l.faults.Standing(),
		served: l.announced.serving, next: make(chan struct{}),
	}
	if f := l.fabric; f != nil {
		status.Managers = []Peer{{Node: *f.NodeOf(f.Local), Port: f.Port(f.Local).Num, Info: l.m.describeSelf(), IsSelf: true}}
		for _, p := range l.election.peers {
			status.Managers = append(status.Managers, Peer{Node: *f.NodeOf(p.Port), Port: f.Port(p.Port).Num, Info: p.Info, Silent: p.Silent})
		}
	}
	if l.isMaster() && l.published {
		status.Applied, status.edition = &status.View.View, l.wanted.taken.Edition
	}
	if status.Seen = status.View; status.Seen == nil && l.announced.sight != nil {
		status.Seen, status.Look = seenIn(l.announced.sight), l.announced.sight.Look
	}
	if l.m.Watching && status.Seen != nil {
		status.Managers = observedManagers(status.Seen)
	}
	if before := l.m.Status().Seen; before != nil && status.Seen != nil {
		status.Changes = status.Seen.Since(&before.View, l.announced.dropped)
		l.markAsked(status.Changes)
	}
	l.announced.dropped = nil
	l.m.board.mu.Lock()
	defer l.m.board.mu.Unlock()
	for _, watcher := range l.m.board.watchers {
		watcher(status)
	}
	close(l.m.board.latest.Swap(status).next)
}
