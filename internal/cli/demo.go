package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/cli/demo"
	"weft/internal/topofile/shape"
)

func newDemoCommand() *cobra.Command {
	options := demo.Options{Name: demo.DefaultTopology}
	cmd := &cobra.Command{
		Use:   "demo [TOPOLOGY]",
		Short: "Bring a simulated cluster up, with no hardware",
		Long: `Run the simulator and the manager in one process, and serve a live map of the fabric.

TOPOLOGY is a file from ibnetdiscover, or a generated shape (default ` + demo.DefaultTopology + `).`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				options.Name = args[0]
			}
			if options.Topology, err = shape.Load(options.Name); err != nil {
				return err
			}
			options.In, options.Out = cmd.InOrStdin(), cmd.OutOrStdout()
			options.SocketName = cmp.Or(os.Getenv("IBSIM_SOCKNAME"), fmt.Sprintf("weft-demo-%d", os.Getpid()))
			// Reading the terminal from the background must end the console, not suspend the demo.
			signal.Ignore(syscall.SIGTTIN)
			return demo.Run(cmd.Context(), options)
		},
	}
	cmd.Flags().BoolVar(&options.Once, "once", false, "print the summary and exit")
	cmd.Flags().StringVar(&options.Address, "web.listen-address", "", "serve the page at this `HOST:PORT` (default "+demo.DefaultAddress+", or else a free port)")
	return cmd
}
