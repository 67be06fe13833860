package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/show"
)

func newPortsCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "ports",
		Short: "List this host's managed ports, with their subnets and states",
		Long: `List this host's managed ports, with their subnets and states. 'weft run --all-ports' has several.

The exit status is 0 if each has a standby or a master whose subnet is up, 2 if not or if there
is no port, and 3 if no manager is running.`,
		Args: takes(0, 0),
	}, func(c call) error {
		ports, err := ask(c, "ports", nil, show.Ports)
		isUnwell := func(p api.LocalPort) bool { return p.Error != "" || !p.Up && p.State != "standby" }
		if err == nil && (len(ports) == 0 || slices.ContainsFunc(ports, isUnwell)) {
			return badNews
		}
		return err
	})
}
