package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"weft/internal/api/roster"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/transport"
)

// ErrUnfit is wrapped by the error for opening a port that can never have a manager. Of all ports, such a one is passed over.
var ErrUnfit = errors.New("the port cannot have a manager")

// Port is one of the host's.
type Port struct {
	// GUID is zero for the one port that the configuration chooses.
	GUID    ib.GUID
	Name    string
	HasLink bool
}

// Host is what the managers of a process share.
type Host struct {
	Roster *roster.Roster
	Level  *slog.LevelVar
}

// port belongs to the goroutine that attends, which hears from the manager's by reports.
type port struct {
	Port
	log *slog.Logger
	// stop is nil while no manager is starting or running.
	stop context.CancelFunc
	// manager is nil until it has started.
	manager *sm.Manager
	// missedReload says that one came while the manager was starting.
	missedReload bool
	// isListed says that the last look found it. isDropped says that it is to be forgotten when its manager has ended.
	isListed, isDropped, isUnfit bool

	began   time.Time
	retryAt time.Time
	backoff time.Duration
	// failure is the last that was logged.
	failure string
}

// report says that a port's manager has started, or if there is none, that it has ended.
type report struct {
	port    *port
	manager *sm.Manager
	err     error
}

// opener gives a port's configuration, and the port itself.
type opener func() (config.Config, transport.Port, error)

// launch runs a manager on a goroutine of its own. Only p.stop ends it, so that it can hand its subnet over first.
func (d *daemon) launch(ctx context.Context, p *port, open opener) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stop, p.began = stop, time.Now()
	local := p.Port
	go func() {
		defer stop()
		err := d.manage(life, local, p.log, open, func(manager *sm.Manager) { d.reports <- report{port: p, manager: manager} })
		d.reports <- report{port: p, err: err}
	}()
}

func (d *daemon) manage(ctx context.Context, local Port, log *slog.Logger, open opener, onStart func(*sm.Manager)) error {
	cfg, opened, err := open()
	if err != nil {
		return err
	}
	heart, remove := d.loops.Add()
	defer remove()
	life, end := context.WithCancel(ctx)
	defer end()
	var manager *sm.Manager
	manager, release, err := d.Assemble(life, d.host, local, sm.Options{
		Port: opened, Config: cfg, Log: log, Heartbeat: heart, ListLinks: true,
		OnReload: func(next *config.Config) { d.log.Apply(next.Process.Log) },
		OnStart:  sync.OnceFunc(func() { onStart(manager) }),
	})
	if err != nil {
		return err
	}
	defer release()
	go d.followStatus(life, manager)
	go manager.Heartbeat.KeepAsking(life)
	return manager.Run(life)
}

// followStatus is no watcher, as those are called before Status has changed.
func (d *daemon) followStatus(ctx context.Context, manager *sm.Manager) {
	for ctx.Err() == nil {
		superseded := manager.Status().Superseded()
		poke(d.changed)
		select {
		case <-superseded:
		case <-ctx.Done():
		}
	}
}

// openerOf reads the files anew at each start, as a new process would.
func (d *daemon) openerOf(p *port) opener {
	guid, log := p.GUID, p.log
	return func() (config.Config, transport.Port, error) {
		cfg, warnings, err := d.Load(guid)
		if err != nil {
			return cfg, nil, err
		}
		opened, err := d.OpenPort(&cfg)
		if err == nil {
			fault.NewLog(log).Update(warnings)
		}
		return cfg, opened, err
	}
}

// poke never blocks, as one wake-up stands for any number.
func poke(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
