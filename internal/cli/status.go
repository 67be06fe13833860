package cli

import (
	"github.com/spf13/cobra"

	"weft/internal/api/show"
)

func newStatusCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "status",
		Short: "Show the state, the managers, the last sweep and the alarms",
		Long: `Show the state, the managers, the last sweep and the alarms.

The exit status is 0 for a master or a watcher whose subnet is up and for a standby, 2 for any other
state, and 3 if no manager is running.`,
		Args: takes(0, 0),
	}, func(c call) error {
		status, err := ask(c, "status", nil, show.Status)
		if err == nil && !status.Up && status.State != "standby" {
			return badNews
		}
		return err
	})
}
