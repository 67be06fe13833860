// Package sm is the subnet manager: the loop that observes, plans, verifies,
// applies and publishes, and the agents that answer for it meanwhile.
package sm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"weft/internal/config"
	"weft/internal/congestion"
	"weft/internal/fault"
	"weft/internal/heartbeat"
	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/plan"
	"weft/internal/replica"
	"weft/internal/sa"
	"weft/internal/sm/election"
	"weft/internal/sm/failover"
	"weft/internal/smp"
	"weft/internal/state"
	"weft/internal/subnet"
	"weft/internal/transport"
	"weft/internal/watch"
)

// Store keeps LIDs, keys, partitions and aliases across restarts.
type Store interface {
	KeyStore
	state.Folder
	LoadLIDs() (map[ib.GUID]ib.LIDRange, fault.List, error)
	SaveLIDs(map[ib.GUID]ib.LIDRange) error
	// These keep which of the LIDs are guests', by physical port, so that those of former ones can be given away after a restart.
	LoadGuests() (map[ib.GUID][]ib.GUID, fault.List)
	SaveGuests(map[ib.GUID][]ib.GUID) error
	// These keep the text of the partitions that were last in force, for a start without their file.
	LoadPartitions() (path, text string, err error)
	SavePartitions(text, replaced string) error
	// These keep the GUID tables of ports with aliases, so that none is free for the taking after a restart.
	LoadAliases() (map[ib.GUID][]ib.GUID, fault.List)
	SaveAliases(map[ib.GUID][]ib.GUID) error
}

// Options are what a Manager is made of.
type Options struct {
	// Port is open in the Manager role. Run closes it.
	Port transport.Port
	// PortGUID is Port's, if that is known without asking.
	PortGUID ib.GUID
	// Config is the one to start with.
	Config config.Config
	// Store may be nil, for a manager that remembers nothing.
	Store Store
	// Intents may be nil, for one that takes no partitions or drains at run time.
	Intents state.IntentStore
	// SharedKeys is nil unless other managers write to the stores.
	SharedKeys state.SharedKeyStore
	Log        *slog.Logger
	// Once makes Run return when the subnet is up, or fail if it will not come up.
	Once bool
	// OnSweep, if set, is called on the loop's goroutine after each sweep.
	OnSweep func(Report)
	// OnStart, if set, is called there, at least once, when nothing but waiting is left of the start.
	OnStart func()
	// OnReload, if set, is called with each configuration that a reload accepts.
	OnReload func(*config.Config)
	// Heartbeat is the watchdog's, or nil for one of the manager's own.
	Heartbeat *heartbeat.Heartbeat
	// ListLinks keeps the dump of the links unasked, where its folder can be written to.
	ListLinks bool
	// Watching makes a manager that takes no part in the subnet, and can send only Gets. Its Port is open in the Client role.
	Watching bool
	// Observing is how it looks at the fabric then, and as a standby. Without it a standby shows none.
	Observing *watch.Rules
}

// Manager manages the subnet on one port.
type Manager struct {
	Options
	mux *transport.Mux
	// requester is the loop's. Other goroutines only Urge it.
	requester *transport.Requester
	sa        *sa.Server
	services  services
	observing observing
	// latest is the last good configuration. The loop takes it up when a sweep begins.
	latest atomic.Pointer[config.Config]
	// reloading is held by whoever replaces latest.
	reloading sync.Mutex
	board     statusBoard
	// guid is nil until the loop has learnt whose port this is.
	guid    atomic.Pointer[ib.GUID]
	machine *election.Machine
	// activity is SMInfo's count, which rises with each answer to it.
	activity atomic.Uint32
	keys     portKeys
	health   linkHealth
	pending  pending
	reviewer reviewer
	state    *state.Worker
	// exchange copies state to and from the other managers, and copier makes a master's sections for it.
	exchange *replica.Exchange
	copier   *failover.Copier
	retiring retiring
}

// services read the View beside the SA, each on goroutines of its own.
type services struct {
	perf       *perf.Manager
	congestion *congestion.Manager
	inventory  *inventory.Reader
	// basicCounters is set during ProbeBasicCounters.
	basicCounters atomic.Bool
}

// retiring is a master's orderly end.
type retiring struct {
	// asked has the loop hand over and end. lingering has the goroutines that answer hosts after a handover.
	asked     atomic.Bool
	lingering sync.WaitGroup
	// successor is the weft that has taken a handover and has yet to tell the ports, or nil.
	successor atomic.Pointer[ib.GUID]
}

// New returns a manager that has not started.
func New(options Options) *Manager {
	if options.Watching {
		options.Port = transport.GetsOnly(options.Port)
	}
	if options.Heartbeat == nil {
		options.Heartbeat = heartbeat.New()
	}
	m := &Manager{Options: options, mux: transport.NewMux(options.Port)}
	m.pending.wake, m.reviewer.routes = make(chan struct{}, 1), make(chan *plan.Routes, 1)
	m.pending.retrains = map[ib.NodePort]chan error{}
	m.machine, m.pending.commanded = election.NewMachine(options.Config.Inactive), make(chan struct{}, 1)
	m.latest.Store(&options.Config)
	m.board.latest.Store(&Status{next: make(chan struct{})})
	m.requester = m.mux.NewRequester(options.Config.Limits)
	m.requester.Probes = options.Heartbeat.Asked()
	m.exchange = m.newExchange()
	m.copier = failover.NewCopier(m.exchange)
	m.sa = sa.NewServer(sa.Options{
		Send: options.Port.Send, Reports: m.mux.NewRequester(options.Config.Limits), Self: m.describeSelf, Registered: m.copier.Registered, Log: options.Log,
		Refused: func(event subnet.JoinRefused) { m.post(event) },
	})
	m.state = state.NewWorker(state.Options{
		Intents: options.Intents, SharedKeys: options.SharedKeys, Folder: options.Store, Exchange: m.exchange, Log: options.Log,
		IsMaster: func() bool { return m.State() == ib.SMMaster }, Self: m.exchange.Self,
	})
	m.prepareToObserve()
	m.services.perf, m.services.congestion = m.newPerf(), m.newCongestion()
	m.services.inventory = m.newInventory()
	m.prepareOtherPorts()
	return m
}

// Reload takes up the configuration that load returns, whole or not at all,
// and asks for a sweep either way.
func (m *Manager) Reload(load func() (config.Config, fault.List, error)) { _, _ = m.TryReload(load) }

// TryReload is Reload for a caller that wants what it logs.
func (m *Manager) TryReload(load func() (config.Config, fault.List, error)) (fault.List, error) {
	defer m.RequestSweep()
	m.reloading.Lock()
	defer m.reloading.Unlock()
	next, warnings, err := m.CheckReload(load)
	if err != nil {
		fault.NewLog(m.Log).Update(fault.List{{Code: fault.ReloadRefused, Text: "the last good configuration stays: " + err.Error()}})
		m.post(subnet.Reloaded{Refusal: err})
		return nil, err
	}
	if m.OnReload != nil {
		m.OnReload(next)
	}
	m.Log.Info("reloaded the configuration")
	fault.NewLog(m.Log).Update(warnings)
	m.latest.Store(next)
	m.post(subnet.Reloaded{})
	return warnings, nil
}

// View is the subnet as last published, or nil while this manager is not its master.
func (m *Manager) View() *sa.View { return m.sa.View() }

// RequestSweep asks for a full sweep soon. It never blocks.
func (m *Manager) RequestSweep() { m.askLoop(pendingTraps{everywhere: true}) }

// requestElection is RequestSweep that a standby follows at once too.
func (m *Manager) requestElection() {
	select {
	case m.pending.commanded <- struct{}{}:
	default:
	}
}

// Run manages the subnet until ctx ends, which is no error, or the port fails.
func (m *Manager) Run(ctx context.Context) error {
	l := newLoop(m, smp.NewClient(m.requester))
	management := make(chan transport.Packet, managementBacklog)

	running, stop := context.WithCancel(ctx)
	defer m.retiring.lingering.Wait()
	defer stop()
	tasks, running := errgroup.WithContext(running)
	tasks.Go(func() error {
		if err := m.mux.Serve(func(h mad.Header, p transport.Packet) { m.dispatch(h, p, management) }); running.Err() == nil {
			return fmt.Errorf("lost the port: %w", err)
		}
		return nil
	})
	history := m.history()
	if history != nil {
		defer history.Close()
		m.exchange.Publish(func(s *replica.Summary, _ map[replica.Kind]*replica.Section) { s.KeepsHistory = true })
		tasks.Go(func() error { history.Run(running); return nil })
	}
	tasks.Go(func() error { m.services.perf.Run(running); return nil })
	tasks.Go(func() error { m.services.inventory.Run(running); return nil })
	if m.Observing != nil {
		tasks.Go(func() error { m.observing.Run(running); return nil })
	}
	if !m.Watching {
		m.serve(running, tasks, management, history)
	}
	tasks.Go(func() error {
		// The group cancels once it holds the error. Stopping first would let another task's Canceled hide it.
		err := l.run(running)
		if err == nil || errors.Is(err, errRetired) {
			stop()
			return nil
		}
		return err
	})
	tasks.Go(func() error {
		<-running.Done()
		// A port that has gone cannot be closed cleanly, and that has been reported.
		_ = m.Port.Close()
		return nil
	})
	if err := tasks.Wait(); !errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return err
	}
	return nil
}

// serve starts what a watcher has no use for.
func (m *Manager) serve(ctx context.Context, tasks *errgroup.Group, management <-chan transport.Packet, history History) {
	tasks.Go(func() error { return m.serveManagement(ctx, management) })
	tasks.Go(func() error { return m.sa.Run(ctx) })
	tasks.Go(func() error { m.services.congestion.Run(ctx); return nil })
	tasks.Go(func() error { return m.review(ctx) })
	tasks.Go(func() error { return m.state.Run(ctx) })
	tasks.Go(func() error { m.exchange.Run(ctx); return nil })
	tasks.Go(func() error { m.copier.Run(ctx, m.sa, history); return nil })
	tasks.Go(func() error { return m.endJobs(ctx) })
}
