// Package daemon runs the address and path cache as ibacm's replacement: its files, sockets, signals and systemd.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"golang.org/x/sync/errgroup"

	"weft/internal/acm"
	"weft/internal/acm/files"
	"weft/internal/acm/host"
	"weft/internal/fault"
	"weft/internal/logging"
	"weft/internal/proc"
)

// kernelRetry is the pause between tries to reach the kernel, whose RDMA modules may come later.
const kernelRetry = 10 * time.Second

// Config is what the command line says.
type Config struct {
	Options, Addresses files.Source
	// Socket replaces the one in RunDir, which is /run.
	Socket, RunDir string
	// Simulated stands in for the machine, if it is not nil.
	Simulated acm.Host
	// DefaultLog is for options that name none.
	DefaultLog     string
	Stdout, Stderr io.Writer
	// Ready, if set, is called once clients are being served.
	Ready func()
}

type daemon struct {
	Config
	options   files.Options
	log       *slog.Logger
	listeners []net.Listener
	// kernel is the netlink socket that systemd has passed, or nil.
	kernel   *os.File
	cleanups []func()
}

// Run serves until ctx ends, which is no error.
func Run(ctx context.Context, config Config) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR1)
	defer signal.Stop(signals)

	if runtime.GOMAXPROCS(0) == 1 {
		// The goroutine that answers clients likes to keep one to itself.
		runtime.GOMAXPROCS(2)
	}

	options, warnings, err := files.ReadOptions(config.Options)
	if err != nil {
		return err
	}
	listed, more, err := files.ReadAddressList(config.Addresses, &options)
	if err != nil {
		return err
	}
	out, err := logging.Open(cmp.Or(options.LogFile, config.DefaultLog), config.Stdout, config.Stderr)
	if err != nil {
		return fmt.Errorf("cannot open the log: %w; name another with log_file", err)
	}
	defer out.Close()
	level := slog.LevelInfo
	if options.LogLevel > 0 {
		level = slog.LevelDebug
	}
	d := &daemon{Config: config, options: options, log: slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))}
	fault.NewLog(d.log).Add(append(warnings, more...))
	if err = d.run(ctx, listed, out, signals); err != nil && out.IsFile() {
		d.log.Error(err.Error(), fault.Fatal.Attr())
	}
	return err
}

func (d *daemon) run(ctx context.Context, listed files.AddressList, out *logging.File, signals <-chan os.Signal) (err error) {
	defer func() {
		for _, cleanup := range slices.Backward(d.cleanups) {
			cleanup()
		}
	}()
	if err = d.inherit(); err == nil {
		err = d.listen()
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks, ctx := errgroup.WithContext(ctx)
	machine := d.Simulated
	if machine == nil {
		if machine, err = host.Machine(ctx); err != nil {
			return err
		}
	}
	heart, err := proc.Watchdog(ctx)
	if err != nil {
		return err
	}
	hostname, _ := os.Hostname()
	service := acm.New(acm.Options{Options: d.options, AddressList: listed, Host: machine, Hostname: hostname, Log: d.log, Heartbeat: heart})
	tasks.Go(func() error { return service.Run(ctx, func() { d.start(ctx, tasks, service) }) })
	tasks.Go(func() error { return d.obey(ctx, signals, service, out) })
	return tasks.Wait()
}

// inherit takes the sockets that systemd passes.
func (d *daemon) inherit() error {
	for _, file := range activation.Files(true) {
		if host.IsNetlink(file) {
			d.kernel = file
			continue
		}
		listener, err := net.FileListener(file)
		if _ = file.Close(); err != nil {
			return fmt.Errorf("systemd has passed a socket that is neither a stream's listener nor netlink: %w", err)
		}
		d.serve(listener)
	}
	return nil
}

func (d *daemon) start(ctx context.Context, tasks *errgroup.Group, service *acm.Service) {
	for _, listener := range d.listeners {
		tasks.Go(func() error {
			service.Serve(ctx, listener)
			return nil
		})
	}
	if d.Simulated == nil {
		socket, err := host.OpenKernel(d.kernel)
		tasks.Go(func() error { return d.serveKernel(ctx, service, socket, err) })
	}
	d.log.Info("listening", "address", d.listeners[0].Addr().String())
	proc.NotifyReady()
	if d.Ready != nil {
		d.Ready()
	}
}

// serveKernel starts with the outcome of a first try, and says once if the kernel cannot be served.
func (d *daemon) serveKernel(ctx context.Context, service *acm.Service, socket io.ReadWriteCloser, err error) error {
	for warned := false; ; socket, err = host.OpenKernel(nil) {
		if err == nil {
			err = service.ServeKernel(ctx, socket)
		}
		if ctx.Err() == nil && !warned {
			warned = true
			d.warn(fault.ACMKernel, "the kernel's path queries go to the SA, as they cannot be served yet: %v", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(kernelRetry):
		}
	}
}

func (d *daemon) obey(ctx context.Context, signals <-chan os.Signal, service *acm.Service, out *logging.File) error {
	for {
		select {
		case <-ctx.Done():
			proc.NotifyStopping()
			return nil
		case received := <-signals:
			if err := out.Reopen(); err != nil {
				d.log.Error("cannot reopen the log: "+err.Error(), fault.LogFile.Attr())
			}
			if received == syscall.SIGHUP {
				proc.NotifyReload(func() { d.reload(service) })
			}
		}
	}
}

func (d *daemon) reload(service *acm.Service) {
	listed, warnings, err := files.ReadAddressList(d.Addresses, &d.options)
	if err != nil {
		d.warn(fault.ReloadRefused, "the last good addresses stay: %v", err)
		return
	}
	service.Reload(listed)
	d.log.Info("reloaded the address and hosts files")
	fault.NewLog(d.log).Add(warnings)
}

func (d *daemon) warn(code fault.Code, format string, cause error) {
	fault.NewLog(d.log).Add(fault.List{{Code: code, Text: fmt.Sprintf(format, cause)}})
}

func (d *daemon) atEnd(cleanup func()) { d.cleanups = append(d.cleanups, cleanup) }
