package cli

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newCountersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "counters [NODE[:PORT]]",
		Short: "Show the ports' traffic and errors",
		Long:  "Show the ports' traffic and errors, as they were last read.\n\n" + naming,
		Args:  takes(0, 1), ValidArgsFunction: completeNodes(1),
	}
	onlyErrors := cmd.Flags().Bool("errors", false, "only the ports that have errors, the worst first")
	read := cmd.Flags().Bool("read", false, "read the counters now")
	reset := cmd.Flags().Bool("clear", false, "start the totals again from zero")
	cmd.MarkFlagsMutuallyExclusive("errors", "clear")
	return managerCommand(cmd, func(c call) error {
		cleared := "all ports"
		if *reset && c.arg() != "" {
			node, err := client.Get[api.Node](c.ctx, c.manager, "nodes/"+client.Segment(c.arg()), nil)
			if err != nil {
				return err
			}
			cleared = c.arg() + ", on " + node.Name + " (" + node.GUID + ")"
		}
		if *read || *reset {
			done, err := client.Post[api.Done](c.ctx, c.manager, "counters/read", api.CountersRequest{Node: c.arg(), Clear: *reset})
			if err != nil || *reset {
				return report(c, done, err, say("Cleared the totals of %s.", cleared))
			}
		}
		ports, err := client.Get[[]api.Counters](c.ctx, c.manager, "counters", url.Values{"node": {c.arg()}})
		// With nothing read, it is too early to say that there are no errors.
		if !*onlyErrors || len(ports) == 0 {
			return report(c, ports, err, show.Counters)
		}
		ports = slices.DeleteFunc(ports, func(port api.Counters) bool { return port.Errors == 0 })
		slices.SortStableFunc(ports, func(a, b api.Counters) int { return cmp.Compare(b.Errors, a.Errors) })
		return report(c, ports, nil, show.Errors)
	})
}
