package cli

import (
	"github.com/spf13/cobra"

	"weft/internal/api/show"
)

const naming = "A node is named by its name in the node name map, its description, its host's or switch's name within that, a GUID, a GID or lid:N, and a port by NODE:PORT."

func newNodesCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "nodes [NODE | TEXT]",
		Short: "List the nodes, or show one with its ports",
		Long:  "List all nodes, or show the one that is named with its ports, or else list those that have TEXT in their names.\n\n" + naming,
		Args:  takes(0, 1), ValidArgsFunction: completeNodes(1),
	}, func(c call) error {
		nodes, err := c.manager.Nodes(c.ctx, c.arg())
		return report(c, nodes, err, show.Nodes)
	})
}
