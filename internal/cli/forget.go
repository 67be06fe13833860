package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NODE[:PORT] | --all",
		Short: "Stop missing a node or cable that is gone for good",
		Long: `Stop missing a node that has gone, with what was behind it, or the links that are down at a node or port.
That ends their alarms. Their events stay. 'weft nodes --missing' and 'weft links --down' list what is missed.

` + naming,
		Args: takes(0, 1),
		ValidArgsFunction: completeFrom("missing", 1, func(nodes []api.Missing) (words []string) {
			for _, node := range nodes {
				words = append(words, node.GUID)
			}
			return words
		}),
	}
	all := cmd.Flags().Bool("all", false, "forget every missing node, and every link that is down")
	return managerCommand(cmd, func(c call) error {
		route := "missing"
		if *all == (c.arg() != "") {
			return errors.New("give a node, NODE:PORT or --all; usage: " + cmd.UseLine())
		} else if !*all {
			route += "/" + client.Segment(c.arg())
		}
		forgotten, err := client.Delete[api.Forgotten](c.ctx, c.manager, route)
		return report(c, forgotten, err, show.Forgotten)
	})
}
