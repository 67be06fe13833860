package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/api/server"
	"weft/internal/api/web"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/logfile"
	"weft/internal/metrics"
	"weft/internal/operate"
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

State is kept in $OSM_CACHE_DIR (default ` + store.DefaultDir + `).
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
	cfg, warnings, err := flags.config.load()
	if err != nil {
		return err
	}
	out, err := logfile.Open(cfg.LogFile, cmd.OutOrStdout(), cmd.ErrOrStderr())
	if err != nil {
		return fmt.Errorf("cannot open the log: %w; name another with -f", err)
	}
	defer out.Close()
	log := slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: &flags.listen.level}))
	fault.NewLog(log).Update(warnings)

	err = flags.manage(cmd.Context(), &cfg, out, log)
	if err != nil && out.IsFile() {
		log.Error(err.Error())
	}
	return err
}

func (flags *runFlags) manage(ctx context.Context, cfg *config.Config, out *logfile.File, log *slog.Logger) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR1)
	defer close(signals)
	defer signal.Stop(signals)

	port, err := flags.openPort(cfg)
	if err != nil {
		return err
	}
	guid := portGUID(port)
	if port, err = flags.capture.wrap(port, log); err != nil {
		return err
	}
	common := store.Dir(cacheFolder())
	state, release := common.Claim(cfg.GUID)
	defer release()
	if state != common {
		// The log file may be shared too.
		log = log.With("guid", cfg.GUID)
		log.Info("this host has a manager on another port, so this one has a folder of its own", "folder", state)
	}
	options := sm.Options{Port: port, Config: *cfg, Log: log, Once: flags.once, Store: state}
	closeStore, err := flags.store.open(ctx, state, &options)
	if err != nil {
		return errors.Join(err, port.Close())
	}
	defer closeStore()
	manager := sm.New(options)
	flags.capture.manager.Store(manager)
	backend := operate.New(operate.Options{Manager: manager, Load: flags.config.load})
	mounts := map[string]http.Handler{"GET /metrics": metrics.New(manager, backend), "/": web.Handler(web.Options{})}
	stop, err := flags.serve(server.Options{Backend: backend, Log: log, Mounts: mounts}, state, guid)
	if err != nil {
		return errors.Join(err, port.Close())
	}
	defer stop()
	go func() {
		for received := range signals {
			if received == syscall.SIGHUP {
				manager.Reload(flags.config.load)
			} else if err := out.Reopen(); err != nil {
				log.Error("cannot reopen the log: " + err.Error())
			}
		}
	}()
	return manager.Run(ctx)
}

func (flags *runFlags) openPort(cfg *config.Config) (transport.Port, error) {
	if flags.ibsim {
		return ibsim.Open(ibsim.Options{SocketName: os.Getenv("IBSIM_SOCKNAME"), Host: os.Getenv("SIM_HOST"), Role: transport.Manager})
	}
	return umad.Open(umad.Options{GUID: cfg.GUID, Role: transport.Manager})
}
