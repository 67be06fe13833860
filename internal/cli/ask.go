package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/internal/api/show"
	"weft/internal/ib"
	"weft/internal/store"
)

const (
	// badNews is for a command that worked, and found that the fabric is not as it should be.
	badNews exitStatus = 2
	// noManager is for a command that found none to ask.
	noManager exitStatus = 3
)

func addManagerCommands(root *cobra.Command) {
	groups := []struct {
		cobra.Group
		commands []*cobra.Command
	}{
		{cobra.Group{ID: "see", Title: "Ask the running manager:"}, []*cobra.Command{
			newStatusCommand(), newDoctorCommand(), newVerifyCommand(), newPortsCommand(), newNodesCommand(), newHostCommand(), newLinksCommand(), newTopCommand(), newPathCommand(), newPartitionsCommand(),
			newGroupsCommand(), newCountersCommand(), newInventoryCommand(), newEventsCommand(), newTopologyCommand(),
		}},
		{cobra.Group{ID: "steer", Title: "Steer the running manager:"}, []*cobra.Command{
			newSweepCommand(), newReloadCommand(), newDrainCommand(), newUndrainCommand(), newPortCommand(), newJobsCommand(),
			newAcceptCommand(), newForgetCommand(), newPriorityCommand(), newSettleCommand(), newLogLevelCommand(),
		}},
	}
	root.AddGroup(&cobra.Group{ID: "run", Title: "Run and plan:"})
	for _, cmd := range root.Commands() {
		cmd.GroupID = "run"
	}
	for _, group := range groups {
		root.AddGroup(&group.Group)
		for _, cmd := range group.commands {
			cmd.GroupID = group.ID
			root.AddCommand(cmd)
		}
	}
}

// call is one use of a command that talks to a running manager.
type call struct {
	ctx     context.Context
	manager client.Client
	args    []string
	json    bool
	out     *bufio.Writer
	stderr  io.Writer
}

// managerCommand gives a command the flags that choose a manager, and --json.
func managerCommand(cmd *cobra.Command, run func(call) error) *cobra.Command {
	return commandOf(cmd, run, func(cmd *cobra.Command) (client.Client, func(), error) {
		manager, err := findManager(cmd)
		return manager, func() {}, err
	})
}

// commandOf has find say whom to ask.
func commandOf(cmd *cobra.Command, run func(call) error, find func(*cobra.Command) (manager client.Client, release func(), err error)) *cobra.Command {
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print JSON")
	flags.StringP("guid", "g", "", "the manager on the port with this `GUID`, if several run here")
	flags.String("socket", "", "the manager on the control socket at `PATH` (default: the one in "+stateFolderHelp+")")
	completeFlag(cmd, "guid", completeManagers)
	if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manager, release, err := find(cmd)
		if err != nil {
			return err
		}
		defer release()
		out := bufio.NewWriter(cmd.OutOrStdout())
		err = run(call{ctx: cmd.Context(), manager: manager, args: args, json: *asJSON, out: out, stderr: cmd.ErrOrStderr()})
		return cmp.Or(out.Flush(), err)
	}
	return cmd
}

// socketFolders are where commands look for a manager.
func socketFolders() []string {
	folders := store.FoldersFrom(os.Getenv)
	return slices.Compact([]string{string(folders.State), string(folders.Mirror)})
}

func findManager(cmd *cobra.Command) (manager client.Client, err error) {
	if guid := cmd.Flag("guid"); guid.Changed {
		if manager.Port, err = ib.ParseGUID(guid.Value.String()); err != nil {
			return manager, fmt.Errorf("--guid: %w", err)
		}
	}
	if socket := cmd.Flag("socket"); socket.Changed {
		manager.Socket = socket.Value.String()
		return manager, nil
	}
	// A port's own socket needs no telling, and an earlier release's would not understand.
	if manager.Socket, err = control.Find(socketFolders(), manager.Port); !control.ServesAll(manager.Socket) {
		manager.Port = 0
	} else if manager.Port != 0 {
		err = checkListed(cmd.Context(), manager)
	}
	return manager, err
}

// checkListed makes a port that the process of all ports lacks one on which no manager is running.
func checkListed(ctx context.Context, manager client.Client) error {
	_, err := client.Get[api.Status](ctx, manager, "status", nil)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Kind == api.NotFound {
		return fmt.Errorf("%w on port %s; weft ports lists them", control.ErrNoManager, manager.Port)
	}
	return err
}

// arg is the first argument, or "".
func (c call) arg() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.args[0]
}

// report prints an answer for a person or for a script, unless err says that there is none.
func report[Answer any](c call, answer Answer, err error, forPeople func(io.Writer, Answer)) error {
	if err != nil {
		return err
	}
	if c.json {
		return show.JSON(c.out, answer, "  ")
	}
	forPeople(c.out, answer)
	return nil
}

// ask prints the answer to a question.
func ask[Answer any](c call, route string, query url.Values, forPeople func(io.Writer, Answer)) (Answer, error) {
	answer, err := client.Get[Answer](c.ctx, c.manager, route, query)
	return answer, report(c, answer, err, forPeople)
}

// dryRunFlag gives a command that changes something --dry-run.
func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "say who would lose or gain a key or a link, and how the routes would change, and change nothing")
}

func (c call) preview(change api.Change) error {
	preview, err := client.Post[api.Preview](c.ctx, c.manager, "dry-run", change)
	return report(c, preview, err, show.Preview)
}

// say is for an answer that holds nothing.
func say(format string, args ...any) func(io.Writer, api.Done) {
	return func(w io.Writer, _ api.Done) { show.Line(w, format, args...) }
}

// takes checks the number of arguments. An empty one, as from a variable that is not set, must not come to mean "all".
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("did not expect %q; usage: %s", args[most], cmd.UseLine())
		case slices.Contains(args, ""):
			return fmt.Errorf("an argument is empty; usage: %s", cmd.UseLine())
		}
		return nil
	}
}
