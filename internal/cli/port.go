package cli

import (
	"io"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
	"weft/internal/ib"
)

func newPortCommand() *cobra.Command {
	cmd := managerCommand(&cobra.Command{
		Use:   "port",
		Short: "Disable, enable or reset a port of the fabric, or list the disabled ones",
		Args:  takes(0, 0),
	}, func(c call) error {
		_, err := ask(c, "disabled", nil, show.DisabledPorts)
		return err
	})
	const careful = `Routes leave a link between switches first. It is refused for the link of a manager, and for the last
way to a switch. Either end may be named; the one that is written is the switch's that is nearer to the manager.`
	const waits = "\nIt waits up to a minute for the link to be active, and the exit status is 2 if it is not."
	cmd.AddCommand(
		newPortAction(api.Disable, "Take a link down, and keep it down over restarts, reboots and failovers", careful, completeNodes(1)),
		newPortAction(api.Enable, "Let a disabled port have its link again", "That is also for one that something else has disabled."+waits, completeDisabled()),
		newPortAction(api.Reset, "Have a link train again", careful+waits, completeNodes(1)),
	)
	return cmd
}

func newPortAction(action, short, long string, complete cobra.CompletionFunc) *cobra.Command {
	request := api.PortRequest{Action: action}
	cmd := &cobra.Command{Use: action + " NODE:PORT", Short: short, Long: short + ".\n" + long + "\n\n" + naming, Args: takes(1, 1), ValidArgsFunction: complete}
	if action == api.Disable {
		cmd.Flags().StringVar(&request.Reason, "reason", "", "keep this `TEXT` with the port")
		cmd.Example = "  weft port disable leaf7:12 --reason 'symbol errors, ticket 4711'"
	}
	dryRun := dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error {
		if request.Name = c.arg(); *dryRun {
			return c.preview(api.Change{Port: &request})
		}
		outcome, err := client.Post[api.PortOutcome](c.ctx, c.manager, "port", request)
		err = report(c, outcome, err, func(w io.Writer, o api.PortOutcome) { show.Port(w, o, action) })
		if err == nil && action != api.Disable && outcome.Peer != nil && outcome.State != "active" {
			return badNews
		}
		return err
	})
}

func completeDisabled() cobra.CompletionFunc {
	return completeFrom("disabled", 1, func(ports []api.SwitchPort) (words []string) {
		for _, port := range ports {
			if !isInert(port.Name) {
				port.Name = port.Node
			}
			words = append(words, ib.Printable(show.End(port.End)))
		}
		return words
	})
}
