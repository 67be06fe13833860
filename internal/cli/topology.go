package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
)

func newTopologyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "topology",
		Short:   "Print the topology for ibsim, Graphviz or Slurm",
		Example: "  weft topology --format slurm > /etc/slurm/topology.conf",
		Args:    takes(0, 0),
	}
	format := cmd.Flags().String("format", "ibnetdiscover", strings.Join(api.TopologyFormats, ", "))
	completeFlag(cmd, "format", cobra.FixedCompletions(api.TopologyFormats, cobra.ShellCompDirectiveNoFileComp))
	managerCommand(cmd, func(c call) error {
		if !c.json {
			return c.manager.Topology(c.ctx, c.out, *format)
		}
		nodes, err := c.manager.Nodes(c.ctx, "")
		if err != nil {
			return err
		}
		links, err := client.Get[[]api.Link](c.ctx, c.manager, "links", nil)
		return report(c, struct {
			Nodes []api.Node `json:"nodes"`
			Links []api.Link `json:"links"`
		}{nodes, links}, err, nil)
	})
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}
