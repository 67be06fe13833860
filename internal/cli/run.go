package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"weft/internal/api/metrics"
	"weft/internal/api/operate"
	"weft/internal/api/server"
	"weft/internal/api/web"
	"weft/internal/config"
	"weft/internal/daemon"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/umad"
)

type runFlags struct {
	config configFlags
	listen serveFlags
	store  storeFlag
	ibsim  bool
	once   bool

	capture captureFlags
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Manage the subnet on a local port",
		Long: `Manage the subnet on a local port. The flags are OpenSM's.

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
	cmd.Flags().BoolVar(&flags.ibsim, "ibsim", false, "attach to the simulator $IBSIM_SOCKNAME, at node $SIM_HOST, instead of to an adapter")
	flags.config.takeOpenSMFlags(cmd)
	return cmd
}

func (flags *runFlags) run(cmd *cobra.Command) error {
	if err := flags.listen.check(); err != nil {
		return err
	}
	return daemon.Run(cmd.Context(), daemon.Options{
		Load: flags.config.load, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		Simulated: flags.ibsim, OpenPort: flags.openPort, Assemble: flags.assemble,
	})
}

// assemble joins a manager to its capture, stores and listeners.
func (flags *runFlags) assemble(ctx context.Context, options sm.Options, level *slog.LevelVar) (*sm.Manager, func(), error) {
	options.Once = flags.once
	guid := portGUID(options.Port)
	var err error
	if options.Port, err = flags.capture.wrap(options.Port, options.Log); err != nil {
		return nil, nil, err
	}
	state, err := daemon.OpenState(store.FoldersFrom(os.Getenv), &options)
	if err != nil {
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	closeStore, err := flags.store.open(ctx, state.Dir(), &options)
	if err != nil {
		state.Close()
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	manager := sm.New(options)
	flags.capture.manager.Store(manager)
	backend := operate.New(operate.Options{Manager: manager, Load: flags.config.load})
	mounts := map[string]http.Handler{"GET /metrics": metrics.New(manager, backend), "/": web.Handler(web.Options{})}
	stopServing, err := flags.serve(server.Options{Backend: backend, Log: options.Log, Level: level, Mounts: mounts}, state, guid)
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

func (flags *runFlags) openPort(cfg *config.Config) (transport.Port, error) {
	if flags.ibsim {
		return ibsim.Open(ibsim.Options{SocketName: os.Getenv("IBSIM_SOCKNAME"), Host: os.Getenv("SIM_HOST"), Role: transport.Manager})
	}
	return umad.Open(umad.Options{GUID: cfg.GUID, Role: transport.Manager})
}
