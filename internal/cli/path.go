package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"weft/internal/api/show"
)

func newPathCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "path FROM TO",
		Short: "Show the path between two ports, or why there is none",
		Long:  "Show the path between two ports hop by hop, with the rules that chose its P_Key, SL, MTU and rate.\nThe exit status is 2 if there is none.\n\n" + naming,
		Args:  takes(2, 2), ValidArgsFunction: completeNodes(2),
	}
	key := cmd.Flags().String("pkey", "", "use the partition with this `P_KEY`, such as 0x0005")
	return managerCommand(cmd, func(c call) error {
		path, err := ask(c, "path", url.Values{"from": {c.args[0]}, "to": {c.args[1]}, "pkey": {*key}}, show.Path)
		if err == nil && !path.Reachable {
			return badNews
		}
		return err
	})
}
