package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/internal/api/operate"
	"weft/internal/api/roster"
	"weft/internal/api/server"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/umad"
	"weft/internal/watch"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// lookFlags say where to observe, and with which keys.
type lookFlags struct {
	config   configFlags
	ibsim    bool
	keyFiles []string
	capture  captureFlags
	// snapshot is the file to look at in place of a fabric, or empty.
	snapshot string
	// portGUID is that of lookOnce's port, or zero.
	portGUID ib.GUID
	// around, if not nil, wraps the port of lookOnce.
	around func(transport.Port) transport.Port
}

// register leaves out --guid, which commands that may ask a manager have already.
func (f *lookFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.config.file, "config", "F", "", "take the port and its M_Key from the options in `FILE` (default: opensm.conf in /etc/opensm or /etc/rdma)")
	f.config.registerOptions(flags, config.OptionsWithFlags("node-name-map", "timeout", "retries"))
	flags.BoolVar(&f.ibsim, "ibsim", false, ibsimHelp)
	flags.StringArrayVar(&f.keyFiles, "guid2mkey", nil, "take M_Keys from `FILE` (default: guid2mkey in $OSM_CACHE_DIR, or else in "+store.DefaultMirror+" and "+store.DefaultState+")")
	f.capture.register(flags)
}

func (f *lookFlags) check() error {
	for _, path := range f.keyFiles {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("--guid2mkey: %w", err)
		}
	}
	return f.capture.check()
}

func (f *lookFlags) load() (config.Config, fault.List, error) {
	return config.LoadWatch(f.config.file, f.config.settings)
}

// open takes no IsSM.
func (f *lookFlags) open(cfg *config.Config) (transport.Port, error) {
	if f.snapshot != "" {
		return openSnapshot(f.snapshot, cfg.GUID)
	}
	if f.ibsim {
		options := simulatorAt("")
		options.Role = transport.Client
		return ibsim.Open(options)
	}
	port, err := umad.Open(umad.Options{GUID: cfg.GUID, Role: transport.Client})
	if err != nil {
		return nil, fmt.Errorf("nothing of the fabric can be seen: %w", err)
	}
	return port, nil
}

// identify asks a simulator, whose port knows its GUID only as a manager's.
func (f *lookFlags) identify(port transport.Port) (ib.GUID, error) {
	if f.ibsim && f.snapshot == "" {
		return ibsim.Identify(simulatorAt(""))
	}
	return portGUID(port), nil
}

// newWatcher closes the port if it fails. history is a folder, or empty for a single look.
func (f *lookFlags) newWatcher(options sm.Options, rules watch.Rules, history string, load func() (config.Config, fault.List, error)) (*sm.Manager, *operate.Backend, error) {
	var made atomic.Pointer[sm.Manager]
	var err error
	if options.Port, err = f.capture.wrap(options.Port, 0, &made, options.Log); err != nil {
		return nil, nil, err
	}
	if rules.KeyFiles = f.keyFiles; f.keyFiles == nil {
		folders := store.FoldersFrom(os.Getenv)
		rules.KeyFiles = slices.Compact([]string{folders.Mirror.KeyFile(), folders.State.KeyFile()})
	}
	options.Watching, options.Observing = true, &rules
	manager := sm.New(options)
	made.Store(manager)
	return manager, operate.New(operate.Options{Manager: manager, Load: load, Simulator: simulatorName(f.ibsim), History: history}), nil
}

// looker is a watcher inside a command, which has looked once.
type looker struct {
	manager *sm.Manager
	backend *operate.Backend
	// client asks it as it would ask a daemon.
	client client.Client
	stop   func()
}

// start takes the port over, and returns when everything has been read. It keeps to no budget, as the stock tools keep to none.
func (f *lookFlags) start(ctx context.Context, port transport.Port, cfg config.Config, rules watch.Rules) (*looker, error) {
	log := slog.New(slog.DiscardHandler)
	manager, backend, err := f.newWatcher(sm.Options{Port: port, PortGUID: f.portGUID, Config: cfg, Log: log}, rules, "", nil)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	ports := new(roster.Roster)
	ports.Run(0, "", roster.Running{Manager: manager, Backend: backend, Log: log, Life: life})
	l := &looker{manager: manager, backend: backend, stop: func() { end(nil); running.Wait() }}
	l.client.Handler = server.New(server.Options{Ports: ports, Log: log, Level: new(slog.LevelVar)})
	running.Go(func() { end(manager.Run(life)) })
	for status := manager.Status(); status.Look.Ended.IsZero(); status = manager.Status() {
		select {
		case <-status.Superseded():
		case <-life.Done():
			l.stop()
			return nil, context.Cause(life)
		}
	}
	if _, err := backend.Links(api.LinkFilter{Down: true}); err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// lookOnce opens the port that the flags and the options name, and starts on it.
func (f *lookFlags) lookOnce(cmd *cobra.Command, rules watch.Rules) (*looker, error) {
	cfg, warnings, err := f.load()
	if err = cmp.Or(f.check(), err); err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "weft:", ib.Printable(warning.Text))
	}
	if f.snapshot != "" {
		// The options name a port of this host.
		cfg.GUID = 0
	}
	if guid := cmd.Flag("guid"); guid != nil && guid.Changed {
		if cfg.GUID, err = ib.ParseGUID(guid.Value.String()); err != nil {
			return nil, fmt.Errorf("--guid: %w", err)
		}
	}
	port, err := f.open(&cfg)
	if err != nil {
		return nil, err
	}
	// Without it, the port's M_Key is found by trying.
	f.portGUID, _ = f.identify(port)
	if f.around != nil {
		port = f.around(port)
	}
	return f.start(cmd.Context(), port, cfg, rules)
}

// lookingCommand is managerCommand for a question that needs no manager: with none running, the command looks by itself.
func lookingCommand(cmd *cobra.Command, run func(call) error) *cobra.Command {
	return lookingCommandBy(watch.Rules{Brief: true}, cmd, run)
}

func lookingCommandBy(rules watch.Rules, cmd *cobra.Command, run func(call) error) *cobra.Command {
	var flags lookFlags
	flags.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.snapshot, "snapshot", "", "look at the snapshot in `FILE` instead of the fabric")
	defer cmd.MarkFlagsMutuallyExclusive("snapshot", "socket")
	return commandOf(cmd, run, func(cmd *cobra.Command) (client.Client, func(), error) {
		if !cmd.Flag("snapshot").Changed {
			manager, err := findManager(cmd)
			if cmd.Flag("socket").Changed || err == nil && flags.mayAsk(cmd, manager) || err != nil && !errors.Is(err, control.ErrNoManager) {
				return manager, func() {}, err
			}
		} else if flags.snapshot == "" {
			return client.Client{}, nil, errors.New("--snapshot needs a name")
		}
		l, err := flags.lookOnce(cmd, rules)
		if err != nil {
			return client.Client{}, nil, err
		}
		return l.client, l.stop, nil
	})
}

// mayAsk is false for a weft that cannot give what the flags ask for: another fabric, other names, a capture, or what only their keys open.
func (f *lookFlags) mayAsk(cmd *cobra.Command, manager client.Client) bool {
	if f.capture.path != "" || cmd.Flag("node-name-map").Changed {
		return false
	}
	hasKeys := f.keyFiles != nil || f.config.file != ""
	if !f.ibsim && !hasKeys {
		return true
	}
	status, err := client.Get[api.Status](cmd.Context(), manager, "status", nil)
	isLockedOut := slices.ContainsFunc(status.Alarms, func(alarm api.Alarm) bool { return alarm.Code == string(fault.LockedPort) })
	return err != nil || (!f.ibsim || status.Simulator == simulatorName(true)) && (!hasKeys || !isLockedOut)
}

// refresh has a running watcher or standby look anew. A command that looks by itself has just done so.
func (c call) refresh() error {
	if c.manager.Handler != nil {
		return nil
	}
	_, err := client.Post[api.Sweep](c.ctx, c.manager, "look", api.Done{})
	return err
}
