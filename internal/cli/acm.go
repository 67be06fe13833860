package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"weft/internal/acm/daemon"
	"weft/internal/acm/files"
	"weft/internal/acm/host"
	"weft/internal/proc"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
)

type acmFlags struct {
	options, addresses, socket             string
	background, foreground, systemd, ibsim bool
}

func newACMCommand() *cobra.Command {
	var flags acmFlags
	cmd := &cobra.Command{
		Use:   "acm",
		Short: "Cache addresses and paths on a host, in place of ibacm",
		Long: `Cache addresses and paths for librdmacm, ib_acme and the kernel. The flags and files are ibacm's.

It stays in the foreground unless -D is given. SIGHUP reads the address and hosts files
again, and SIGUSR1 reopens the log.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	f := cmd.Flags()
	f.StringVarP(&flags.options, "options", "O", "", "read options from `FILE` (default "+files.DefaultOptions+", if it exists)")
	f.StringVarP(&flags.addresses, "addresses", "A", "", "read this host's names from `FILE` (default "+files.DefaultAddresses+", if it exists)")
	f.BoolVarP(&flags.background, "daemon", "D", false, "go into the background once clients are served")
	f.BoolVarP(&flags.foreground, "foreground", "P", false, "stay in the foreground, even with -D")
	f.BoolVar(&flags.systemd, "systemd", false, "the same as -P; sockets that systemd passes are always used")
	f.StringVar(&flags.socket, "socket", "", "serve the Unix socket at `PATH` (default /run/ibacm-unix.sock)")
	f.BoolVar(&flags.ibsim, "ibsim", false, "attach to the simulator $IBSIM_SOCKNAME, at node $SIM_HOST, instead of to the adapters")
	return cmd
}

func (flags *acmFlags) run(cmd *cobra.Command) error {
	config := daemon.Config{
		Options:   files.Source{Path: cmp.Or(flags.options, files.DefaultOptions), Named: flags.options != ""},
		Addresses: files.Source{Path: cmp.Or(flags.addresses, files.DefaultAddresses), Named: flags.addresses != ""},
		Socket:    flags.socket, RunDir: "/run", Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	}
	if flags.background && !flags.foreground && !flags.systemd {
		if !proc.IsDetached() {
			return proc.Detach()
		}
		config.DefaultLog, config.Ready = "/var/log/ibacm.log", proc.ReleaseParent
	}
	if flags.ibsim {
		node, err := host.NewSimulated(func() (transport.Port, bool, error) {
			// Simulators give Reports to managers only.
			port, err := ibsim.Open(ibsim.Options{SocketName: os.Getenv("IBSIM_SOCKNAME"), Host: os.Getenv("SIM_HOST")})
			return port, false, err
		})
		if err != nil {
			return err
		}
		defer node.Close()
		config.Simulated = node
	}
	return daemon.Run(cmd.Context(), config)
}
