package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"weft/internal/api/control"
	"weft/internal/api/metrics"
	"weft/internal/api/roster"
	"weft/internal/config"
	"weft/internal/daemon"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/watch"

	"github.com/spf13/cobra"
)

// leastBudget lets a small fabric be read before anyone gives up.
const leastBudget = 100

type watchFlags struct {
	look   lookFlags
	listen serveFlags
	budget int
}

func newWatchCommand() *cobra.Command {
	var flags watchFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Observe a subnet that another manager runs, with Gets only",
		Long: `Observe a subnet that another manager runs. Only Gets are sent, and nothing is written
to that manager's files. The commands that ask, the page, the API and the metrics work as
with 'weft run'. Of opensm.conf only the port, the M_Key, the node name map, the plan,
timeouts and the counters' options count. SIGHUP reads them again, and SIGUSR1 reopens the log.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.look.register(cmd.Flags())
	flags.look.config.registerOptions(cmd.Flags(), config.OptionsWithFlags("guid", "log_file", "log_json", "pidfile", "daemon", "verbose", "perfmgr_sweep_time_s", "plan"))
	flags.listen.register(cmd.Flags())
	cmd.Flag("socket").Usage = "take commands on the Unix socket at `PATH` (default: weft-watch-GUID.sock in " + stateFolderHelp + ")"
	cmd.Flags().IntVar(&flags.budget, "budget", watch.DefaultBudget, "send at most this many `REQUESTS` a second")
	return cmd
}

func (flags *watchFlags) run(cmd *cobra.Command) error {
	if flags.budget < leastBudget {
		return fmt.Errorf("--budget must be at least %d requests a second", leastBudget)
	}
	if err := cmp.Or(flags.listen.check(), flags.look.check()); err != nil {
		return err
	}
	return daemon.Run(cmd.Context(), daemon.Options{
		Load: func(ib.GUID) (config.Config, fault.List, error) { return flags.load() }, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		Watching: true, Simulated: flags.look.ibsim, OpenPort: flags.look.open, Assemble: flags.assemble,
	})
}

func (flags *watchFlags) load() (config.Config, fault.List, error) {
	cfg, warnings, err := flags.look.load()
	if cfg.Process.Background && cfg.LogFile == "" {
		err = cmp.Or(err, errors.New("--daemon needs -f FILE, as the usual log is the master's"))
	}
	return cfg, warnings, err
}

func (flags *watchFlags) assemble(life context.Context, host daemon.Host, port daemon.Port, options sm.Options) (*sm.Manager, func(), error) {
	guid, err := flags.look.identify(options.Port)
	if err != nil {
		return nil, nil, errors.Join(err, options.Port.Close())
	}
	options.PortGUID = guid
	history := filepath.Join(string(store.FoldersFrom(os.Getenv).State), "watch-"+guid.String())
	manager, backend, err := flags.look.newWatcher(options, watch.Rules{Budget: flags.budget}, history, flags.load)
	if err != nil {
		return nil, nil, err
	}
	host.Roster.Run(guid, port.Name, roster.Running{Manager: manager, Backend: backend, Metrics: metrics.New(manager, backend), Log: options.Log, Life: life})
	stop, err := flags.listen.serve(serverOptions(host, options.Log, 0), func() (net.Listener, error) {
		return control.ListenWatcher(string(store.FoldersFrom(os.Getenv).State), guid)
	})
	if err != nil {
		return nil, nil, errors.Join(err, manager.Port.Close())
	}
	return manager, stop, nil
}
