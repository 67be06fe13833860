package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"

	"weft/internal/api/metrics"
	"weft/internal/api/operate"
	"weft/internal/api/roster"
	"weft/internal/config"
	"weft/internal/daemon"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/watch"
)

type runFlags struct {
	config configFlags
	listen serveFlags
	store  storeFlag
	ports  portFlags
	once   bool
	dry    dryRunFlags

	capture captureFlags
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Manage the subnet on a local port, or on each",
		Long: `Manage the subnet on a local port. The flags are OpenSM's.
With --all-ports, each InfiniBand port that has a link gets a manager of its own.
With --dry-run, it only says what a takeover would do; the exit status is then 2 if weft would refuse.

State is kept in ` + store.DefaultState + `, and OpenSM's files are mirrored in
` + store.DefaultMirror + `. If $OSM_CACHE_DIR is set, everything is kept there.
SIGHUP reloads the configuration and sweeps, and SIGUSR1 reopens the log.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.config.register(cmd.Flags())
	flags.listen.register(cmd.Flags())
	flags.capture.register(cmd.Flags())
	flags.store.register(cmd.Flags())
	cmd.Flags().BoolVarP(&flags.once, "once", "o", false, "bring the subnet up, then exit")
	flags.ports.register(cmd.Flags())
	flags.dry.register(cmd.Flags())
	flags.config.takeOpenSMFlags(cmd)
	return cmd
}

func (flags *runFlags) run(cmd *cobra.Command) error {
	if err := cmp.Or(flags.listen.check(), flags.ports.check(), flags.capture.check(), flags.checkAllPorts(), flags.checkDryRun(cmd)); err != nil {
		return err
	}
	if flags.dry.on {
		return flags.dryRun(cmd)
	}
	options := daemon.Options{
		Load: flags.load, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		Simulated: flags.ports.ibsim, OpenPort: flags.ports.open, Assemble: flags.assemble,
	}
	if flags.ports.all {
		options.ListPorts, options.Listen = flags.ports.list, flags.serveAll
	}
	return daemon.Run(cmd.Context(), options)
}

func (flags *runFlags) checkAllPorts() error {
	switch {
	case !flags.ports.all:
		return nil
	case flags.once:
		return errors.New("--all-ports waits for ports that come later, so it cannot go with --once; run --once with -g for each subnet")
	case flags.store != "":
		return errors.New("--store holds the state of one subnet, so it cannot go with --all-ports; run a manager with -g and a PREFIX for each subnet")
	default:
		return nil
	}
}

// load takes zero for the process, and for its only port.
func (flags *runFlags) load(port ib.GUID) (config.Config, fault.List, error) {
	switch {
	case port != 0:
		return config.LoadPort(flags.config.file, flags.config.settings, port)
	case flags.ports.all:
		cfg, err := config.LoadCommon(flags.config.file, flags.config.settings)
		return cfg, nil, err
	default:
		return flags.config.load()
	}
}

// assemble joins a manager to its capture, stores and listeners.
func (flags *runFlags) assemble(life context.Context, host daemon.Host, port daemon.Port, options sm.Options) (*sm.Manager, func(), error) {
	options.Once = flags.once
	guid := portGUID(options.Port)
	options.PortGUID = guid
	var made atomic.Pointer[sm.Manager]
	var err error
	if options.Port, err = flags.capture.wrap(options.Port, port.GUID, &made, options.Log); err != nil {
		return nil, nil, err
	}
	state, err := daemon.OpenState(store.FoldersFrom(os.Getenv), guid, flags.ports.all, &options)
	if err != nil {
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	closeStore, err := flags.store.open(life, state.Dir(), &options)
	if err != nil {
		state.Close()
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	options.Observing = &watch.Rules{Budget: watch.DefaultBudget, KeyFiles: []string{state.Dir().KeyFile()}}
	manager := sm.New(options)
	made.Store(manager)
	load := func() (config.Config, fault.List, error) { return flags.load(port.GUID) }
	backend := host.Roster.WithAlarms(guid, operate.New(operate.Options{
		Manager: manager, Load: load, Simulator: simulatorName(flags.ports.ibsim), History: filepath.Join(string(state.Dir()), "history"),
	}))
	host.Roster.Run(guid, port.Name, roster.Running{Manager: manager, Backend: backend, Metrics: metrics.New(manager, backend), Log: options.Log, Life: life})
	stopServing, err := flags.servePort(host, options.Log, state, guid)
	if err != nil {
		closeStore()
		state.Close()
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	return manager, func() {
		stopServing()
		closeStore()
		state.Close()
	}, nil
}
