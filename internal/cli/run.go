package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/umad"
)

type runFlags struct {
	config configFlags
	ibsim  bool
	once   bool
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Manage the subnet on a local port",
		Long: `Manage the subnet on a local port. The flags are OpenSM's.

State is kept in $OSM_CACHE_DIR (default ` + store.DefaultDir + `).
SIGHUP asks for a full sweep.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.config.register(cmd.Flags())
	cmd.Flags().BoolVarP(&flags.once, "once", "o", false, "bring the subnet up, then exit")
	cmd.Flags().BoolVar(&flags.ibsim, "ibsim", false, "attach to the simulator $IBSIM_SOCKNAME, at node $SIM_HOST, instead of to an adapter")
	return cmd
}

func (flags *runFlags) run(cmd *cobra.Command) error {
	cfg, warnings, err := flags.config.load()
	if err != nil {
		return err
	}
	out, closeLog, err := openLog(cmd, cfg.LogFile)
	if err != nil {
		return err
	}
	defer closeLog()
	log := slog.New(slog.NewTextHandler(out, nil))
	fault.NewLog(log).Update(warnings)

	err = flags.manage(cmd.Context(), &cfg, log)
	if err != nil && out != cmd.ErrOrStderr() {
		log.Error(err.Error())
	}
	return err
}

func (flags *runFlags) manage(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer close(hangups)
	defer signal.Stop(hangups)

	port, err := flags.openPort(cfg)
	if err != nil {
		return err
	}
	manager := sm.New(sm.Options{
		Port: port, Config: *cfg, Log: log, Once: flags.once,
		Store: store.Dir(cmp.Or(os.Getenv("OSM_CACHE_DIR"), store.DefaultDir)),
	})
	go func() {
		for range hangups {
			manager.RequestSweep()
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

// openLog returns an unbuffered writer, so that each line is out at once.
func openLog(cmd *cobra.Command, name string) (out io.Writer, closeLog func(), err error) {
	switch name {
	case "", "stderr":
		return cmd.ErrOrStderr(), func() {}, nil
	case "stdout", "-":
		return cmd.OutOrStdout(), func() {}, nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open the log: %w; name another with -f", err)
	}
	return file, func() { _ = file.Close() }, nil
}
