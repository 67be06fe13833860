package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newSweepCommand() *cobra.Command {
	var request api.SweepRequest
	cmd := &cobra.Command{Use: "sweep", Short: "Look at the whole fabric now, and wait for the result", Args: takes(0, 0)}
	cmd.Flags().BoolVar(&request.Reroute, "reroute", false, "route anew, which may move traffic")
	return managerCommand(cmd, func(c call) error {
		sweep, err := client.Post[api.Sweep](c.ctx, c.manager, "sweep", request)
		return report(c, sweep, err, show.Sweep)
	})
}

func newReloadCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reload", Short: "Read the configuration again, and say whether it was taken", Args: takes(0, 0)}
	dryRun := dryRunFlag(cmd)
	return managerCommand(cmd, func(c call) error {
		if *dryRun {
			return c.preview(api.Change{Reload: true})
		}
		warnings, err := client.Post[[]api.Alarm](c.ctx, c.manager, "reload", struct{}{})
		return report(c, warnings, err, show.Reload)
	})
}

func newPriorityCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "priority [0-15]",
		Short: "Show or set the manager's priority",
		Args:  takes(0, 1),
	}, func(c call) error {
		priority, err := c.priority()
		if err == nil && c.arg() != "" && !c.json {
			show.Line(c.stderr, "weft: a reload or a restart undoes this; to keep it, set sm_priority in the options file")
		}
		return report(c, api.PriorityRequest{Priority: &priority}, err, func(w io.Writer, _ api.PriorityRequest) { show.Line(w, "%d", priority) })
	})
}

// priority sets it if there is an argument, and returns what it is then.
func (c call) priority() (int, error) {
	if c.arg() != "" {
		priority, err := strconv.Atoi(c.arg())
		if err != nil {
			return 0, fmt.Errorf("expected a priority from 0 to 15, not %q", c.arg())
		}
		_, err = client.Post[api.Done](c.ctx, c.manager, "priority", api.PriorityRequest{Priority: &priority})
		return priority, err
	}
	status, err := client.Get[api.Status](c.ctx, c.manager, "status", nil)
	for _, manager := range status.Managers {
		if manager.IsSelf {
			return manager.Priority, nil
		}
	}
	return 0, cmp.Or(err, errors.New("the manager has not found its own port yet"))
}

func newSettleCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "settle [ports | stored]",
		Short: "Stop waiting for a manager that is gone, and clear the conflicts of a merge",
		Long: "Forget the managers that are gone, and clear the conflicts of a merge.\n\n" +
			"If a manager that is gone may have made changes (the alarm state-unsure), say whose keys count.\n" +
			"With ports, the keys that the ports in service hold become the stored ones. With stored, this\n" +
			"manager's state is put in force, which may give ports keys or take them away.",
		Args: takes(0, 1), ValidArgs: []string{"ports", "stored"},
	}, func(c call) error {
		done, err := client.Post[api.Done](c.ctx, c.manager, "settle", api.SettleRequest{Keep: c.arg()})
		return report(c, done, err, func(w io.Writer, _ api.Done) { show.Line(w, "Settled.") })
	})
}

func newLogLevelCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "log-level [debug | info | warn | error]",
		Short: "Show or set the least level that is logged",
		Args:  takes(0, 1), ValidArgs: []string{"debug", "info", "warn", "error"},
	}, func(c call) error {
		forPeople := func(w io.Writer, level api.LogLevel) { show.Line(w, "%s", level.Level) }
		if c.arg() == "" {
			_, err := ask(c, "log-level", nil, forPeople)
			return err
		}
		level, err := client.Post[api.LogLevel](c.ctx, c.manager, "log-level", api.LogLevel{Level: c.arg()})
		return report(c, level, err, forPeople)
	})
}
