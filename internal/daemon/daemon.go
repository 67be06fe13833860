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
	"sync"
	"syscall"

	"weft/internal/config"
	"weft/internal/cores"
	"weft/internal/fault"
	"weft/internal/logging"
	"weft/internal/proc"
	"weft/internal/sm"
	"weft/internal/transport"
)

// gcPercent is below Go's 100, as the heap is a few large slices, which cost little to scan.
const gcPercent = 40

// Options are what the command line gives.
type Options struct {
	// Load reads the configuration, at start and again on SIGHUP.
	Load           func() (config.Config, fault.List, error)
	Stdout, Stderr io.Writer
	// Simulated says that the port is no adapter's.
	Simulated bool
	OpenPort  func(*config.Config) (transport.Port, error)
	// Assemble completes the options, and makes the manager and its listeners. If it fails, it closes the port.
	Assemble func(ctx context.Context, options sm.Options, level *slog.LevelVar) (manager *sm.Manager, release func(), err error)
}

type daemon struct {
	Options
	out     *logging.File
	log     *logging.Log
	signals chan os.Signal
}

// Run manages the subnet until ctx ends, which is no error. If that is to happen in the background, it returns once it has begun.
func Run(ctx context.Context, options Options) error {
	d := &daemon{Options: options, signals: make(chan os.Signal, 8)}
	// These come first and stay, as SIGHUP would otherwise end a daemon that is starting or stopping.
	signal.Notify(d.signals, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGCONT)
	// A subnet must not lose its manager because the reader of its log has gone.
	signal.Ignore(syscall.SIGPIPE)

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	cores.KeepSpare()

	cfg, warnings, err := d.Load()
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

	port, err := d.OpenPort(&cfg)
	if socket := syslogSocket(cfg.Process.Syslog, d.out.IsFile() && !d.Simulated); socket != "" && err == nil {
		defer d.log.StartSyslog(socket, syslogTag(os.Args[0]))()
	}
	if fault.NewLog(d.log.Logger).Update(warnings); err == nil {
		err = d.manage(ctx, &cfg, port)
	}
	if err != nil {
		return d.fail(err)
	}
	d.log.InfoContext(logging.Milestone(), "Exiting SM")
	return nil
}

// fail logs the error that ends the daemon, unless the log is where the caller will print it.
func (d *daemon) fail(err error) error {
	if d.out.IsFile() || d.log.IsJSON() {
		d.log.Error(err.Error(), fault.Fatal.Attr())
	}
	return err
}

func (d *daemon) manage(ctx context.Context, cfg *config.Config, port transport.Port) error {
	life, end := context.WithCancel(ctx)
	defer end()
	heart, err := proc.Watchdog(life)
	if err != nil {
		_ = port.Close()
		return err
	}
	started := make(chan struct{})
	manager, release, err := d.Assemble(ctx, sm.Options{
		Port: port, Config: *cfg, Log: d.log.Logger, Heartbeat: heart, ListLinks: true,
		OnReload: func(next *config.Config) { d.log.Apply(next.Process.Log) },
		OnStart: sync.OnceFunc(func() {
			proc.NotifyReady()
			if proc.IsDetached() {
				proc.ReleaseParent()
			}
			close(started)
		}),
	}, &d.log.Level)
	if err != nil {
		return err
	}
	defer release()

	var attendant sync.WaitGroup
	attendant.Go(func() {
		defer proc.NotifyStopping()
		select {
		case <-started:
			d.attend(life, manager)
		case <-life.Done():
		}
	})
	defer attendant.Wait()
	defer end()
	return manager.Run(ctx)
}
