package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain [SWITCH | NODE:PORT]",
		Short: "Move routes off a switch or a link before maintenance, or list the drains",
		Long: `Move routes off a switch or a link before maintenance. It returns when they have moved.
It is refused if hosts elsewhere would have no way around the drains. A host's own switch or cable is drained
of all other routes, and the exit status is then 2. Without a name, it lists the drains.

` + naming,
		Example: "  weft drain spine07 --reason 'new fan' && echo 'safe to power off'",
		Args:    takes(0, 1), ValidArgsFunction: completeNodes(1),
	}
	reason := cmd.Flags().String("reason", "", "keep this `TEXT` with the drain")
	dryRun := dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error {
		if c.arg() == "" && (*reason != "" || *dryRun) {
			return errors.New("expected the switch or port to drain")
		}
		if c.arg() == "" {
			_, err := ask(c, "drains", nil, show.Drains)
			return err
		}
		request := api.DrainRequest{Name: c.arg(), Reason: *reason}
		if *dryRun {
			return c.preview(api.Change{Drain: &request})
		}
		drain, err := client.Post[api.Drain](c.ctx, c.manager, "drains", request)
		if err = report(c, drain, err, show.Drain); err == nil && drain.Carrying {
			return badNews
		}
		return err
	})
}

func newUndrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undrain {SWITCH | NODE:PORT}",
		Short: "Put a drained switch or link back in service",
		Args:  takes(1, 1), ValidArgsFunction: completeDrains(),
	}
	dryRun := dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error {
		if *dryRun {
			return c.preview(api.Change{Undrain: c.arg()})
		}
		ended, err := client.Delete[api.Drain](c.ctx, c.manager, "drains/"+client.Segment(c.arg()))
		return report(c, ended, err, show.Undrain)
	})
}
