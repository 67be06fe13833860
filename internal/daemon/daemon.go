// Package daemon runs the manager as OpenSM's replacement on a host: its log, pid file, signals, background and systemd.
package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"weft/internal/api/roster"
	"weft/internal/config"
	"weft/internal/cores"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/logging"
	"weft/internal/proc"
	"weft/internal/sm"
	"weft/internal/transport"
)

// These are below Go's 100, as the heap is a few large slices, which cost little to scan. Bringing a subnet up makes far more garbage than keeping it so.
const gcPercentAtStart, gcPercentWhenUp = 40, 20

// largeSubnet is in end ports. In a smaller one, gcPercentWhenUp would leave too little room for one change, which then waits for fresh pages.
const largeSubnet = 8000

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// reportBacklog keeps managers from waiting to report while a look at the ports waits for an adapter's firmware.
const reportBacklog = 256

// Options are what the command line gives.
type Options struct {
	// Load reads a port's configuration, as its manager starts and again on SIGHUP. For zero it reads that of the process.
	Load           func(port ib.GUID) (config.Config, fault.List, error)
	Stdout, Stderr io.Writer
	// Watching says that the process manages nothing, so that its log must not read like a manager's.
	Watching bool
	// Simulated says that the ports are no adapter's.
	Simulated bool
	// ListPorts is nil for a process that manages one port, and ends with it. It may give ports as well as an error.
	ListPorts func() ([]Port, error)
	// Listen goes with ListPorts. It starts the listeners that outlast any manager.
	Listen   func(Host, *slog.Logger) (stop func(), err error)
	OpenPort func(*config.Config) (transport.Port, error)
	// Assemble completes the options, makes the manager and its listeners, and puts it on the roster. If it fails, it closes
	// the port. life ends with the manager.
	Assemble func(life context.Context, host Host, port Port, options sm.Options) (manager *sm.Manager, release func(), err error)
}

type daemon struct {
	Options
	out   *logging.File
	log   *logging.Log
	host  Host
	loops *proc.Loops

	// The rest is for the goroutine that attends.
	ports   []*port
	faults  *fault.Log
	signals chan os.Signal
	reports chan report
	// changed is poked when a manager has a new status, and reloaded when a request has reloaded them all.
	changed, reloaded chan struct{}
}

// Run manages the subnets until ctx ends, which is no error. If that is to happen in the background, it returns once it has begun.
func Run(ctx context.Context, options Options) error {
	d := &daemon{
		Options: options, signals: make(chan os.Signal, 8), reports: make(chan report, reportBacklog),
		changed: make(chan struct{}, 1), reloaded: make(chan struct{}, 1),
	}
	// These come first and stay, as SIGHUP would otherwise end a daemon that is starting or stopping.
	signal.Notify(d.signals, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGCONT)
	// A subnet must not lose its manager because the reader of its log has gone.
	signal.Ignore(syscall.SIGPIPE)

	setGCPercent(gcPercentAtStart)
	cores.KeepSpare()

	cfg, warnings, err := d.Load(0)
	if err != nil {
		return err
	}
	// systemd would take the parent's exit for the end of the service.
	if cfg.Process.Background && !proc.IsDetached() && !proc.IsSupervised() {
		return proc.Detach()
	}
	// Before the log, which a second daemon must not erase.
	if cfg.Process.PIDFile != "" {
		release, err := proc.HoldPIDFile(cfg.Process.PIDFile)
		if err != nil {
			return fmt.Errorf("cannot take the pid file: %w", err)
		}
		defer release()
	}
	if err := d.openLog(&cfg); err != nil {
		return fmt.Errorf("cannot open the log: %w; name another with -f", err)
	}
	defer d.out.Close()

	var only transport.Port
	if d.ListPorts == nil {
		only, err = d.OpenPort(&cfg)
	}
	if socket := syslogSocket(cfg.Process.Syslog, d.out.IsFile() && !d.Simulated && !d.Watching); socket != "" && err == nil {
		defer d.log.StartSyslog(socket, syslogTag(os.Args[0]))()
	}
	if fault.NewLog(d.log.Logger).Update(warnings); err == nil {
		err = d.run(ctx, &cfg, only)
	}
	if err != nil {
		return d.fail(err)
	}
	if !d.Watching {
		d.log.InfoContext(logging.Milestone(), "Exiting SM")
	}
	return nil
}

// fail logs the error that ends the daemon, unless the log is where the caller will print it.
func (d *daemon) fail(err error) error {
	if d.out.IsFile() || d.log.IsJSON() {
		d.log.Error(err.Error(), fault.Fatal.Attr())
	}
	return err
}

// run takes the only port, or nil for all.
func (d *daemon) run(ctx context.Context, cfg *config.Config, only transport.Port) (err error) {
	d.faults = fault.NewLog(d.log.Logger)
	d.host = Host{Roster: &roster.Roster{OnReload: func() { poke(d.reloaded) }}, Level: &d.log.Level}
	if d.loops, err = proc.NewLoops(); err != nil {
		if only != nil {
			_ = only.Close()
		}
		return err
	}
	// The watchdog is fed while the managers stop, too.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	go d.loops.Feed(life)
	if only != nil {
		d.ports = []*port{{log: d.log.Logger}}
		d.launch(ctx, d.ports[0], func() (config.Config, transport.Port, error) { return *cfg, only, nil })
		return d.attend(ctx)
	}
	stop, err := d.Listen(d.host, d.log.Logger)
	if err != nil {
		return err
	}
	defer stop()
	return d.attend(ctx)
}
