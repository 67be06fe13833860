package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"weft/internal/api/show"
)

const naming = "A node is named by its name in the node name map, its description, its host's or switch's name within that, a GUID, a GID or lid:N, and a port by NODE:PORT.\nA virtual port is named by its GUID, its GID or its own LID."

func newNodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes [NODE | TEXT]",
		Short: "List the nodes, or show one with its ports",
		Long:  "List all nodes, or show the one that is named with its ports, or else list those that have TEXT in their names.\n\n" + naming,
		Args:  takes(0, 1), ValidArgsFunction: completeNodes(1),
	}
	missing := cmd.Flags().Bool("missing", false, "list the nodes that were on the fabric, and have gone")
	return managerCommand(cmd, func(c call) error {
		if *missing {
			_, err := ask(c, "missing", url.Values{"q": {c.arg()}}, show.Missing)
			return err
		}
		nodes, err := c.manager.Nodes(c.ctx, c.arg())
		return report(c, nodes, err, show.Nodes)
	})
}
